CREATE TABLE workspaces (number INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL UNIQUE, used INTEGER NOT NULL, collected INTEGER NOT NULL);

-- Contents in zstd, by their BLAKE3 hash. A state is a tag, two bytes of mode and, for a file or a link, such a hash.
CREATE TABLE blobs (workspace INTEGER NOT NULL, hash BLOB NOT NULL, data BLOB NOT NULL, UNIQUE (workspace, hash));

-- A workspace as it was last seen, so that the next process reads only what has changed.
CREATE TABLE known (workspace INTEGER NOT NULL, path BLOB NOT NULL, stamp INTEGER NOT NULL, state BLOB NOT NULL, PRIMARY KEY (workspace, path)) WITHOUT ROWID;

-- Turns that have begun to write. Here and below, `session` is top-level and `turn` is the seq of a turn's start.
CREATE TABLE open_turns (session TEXT PRIMARY KEY, workspace INTEGER NOT NULL, turn INTEGER NOT NULL, since INTEGER NOT NULL, scanned INTEGER NOT NULL) WITHOUT ROWID;

-- `witness` is 0 for a file tool, 1 for a command, 2 for a turn that was killed, 3 for a job.
-- `rewind` is the one that took the change back.
CREATE TABLE changes (
  id INTEGER PRIMARY KEY, session TEXT NOT NULL, workspace INTEGER NOT NULL, turn INTEGER NOT NULL, path BLOB NOT NULL,
  before BLOB NOT NULL, after BLOB NOT NULL, started INTEGER NOT NULL, ended INTEGER NOT NULL, witness INTEGER NOT NULL, rewind INTEGER
);
CREATE INDEX changes_by_session ON changes (session, turn);
CREATE INDEX changes_by_path ON changes (workspace, path, ended);

-- `turn` is a turn's number here. `last` is the session's last seq before it, and `marked` whether it took the conversation back.
CREATE TABLE rewinds (id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL, time INTEGER NOT NULL, turn INTEGER, path TEXT, last INTEGER NOT NULL, marked INTEGER NOT NULL);
CREATE TABLE restores (rewind INTEGER NOT NULL, workspace INTEGER NOT NULL, path BLOB NOT NULL, before BLOB NOT NULL, after BLOB NOT NULL)
