-- An event's key is its session's number times 2^24 plus its seq, so a session lies together and an append touches one tree.
-- `encoding` says what `data` is: 0 JSON, 1 JSON in zstd, 2 the hash of a row of `headers`.
CREATE TABLE events (key INTEGER PRIMARY KEY, time INTEGER NOT NULL, type TEXT NOT NULL, encoding INTEGER NOT NULL, data BLOB NOT NULL);
CREATE INDEX rare_events ON events (type) WHERE type NOT IN ('request/start', 'assistant/message', 'tool/call', 'tool/result');

CREATE TABLE headers (hash BLOB NOT NULL UNIQUE, data BLOB NOT NULL);

CREATE TABLE sessions (
  number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, parent TEXT, workspace TEXT NOT NULL, title TEXT NOT NULL,
  settings TEXT NOT NULL, created INTEGER NOT NULL, updated INTEGER NOT NULL, pinned INTEGER NOT NULL, archived INTEGER NOT NULL
);
CREATE INDEX sessions_by_workspace ON sessions (workspace, updated);
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;

-- The sessions that may have events which `grams` lacks: those after `indexed`.
CREATE TABLE backlog (number INTEGER PRIMARY KEY, indexed INTEGER NOT NULL);

-- Holds no text, only which events have which runs of up to four characters. Every character but a space belongs to a token.
CREATE VIRTUAL TABLE grams USING fts5 (
  tokens, content = '', detail = none, columnsize = 0,
  tokenize = "ascii tokenchars '!""#$%&''()*+,-./:;<=>?@[\]^_`{|}~'"
);
INSERT INTO grams (grams, rank) VALUES ('secure-delete', 1);

CREATE TABLE kept (space TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (space, key))
