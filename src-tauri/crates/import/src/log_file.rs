//! A DSH session's file: a header and then events, one a line, plain or as zstd frames one after another.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use weft_protocol::CommandError;
use weft_protocol::event::Millis;

const MAX_BYTES: u64 = 1 << 30;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Header {
    #[serde(default)]
    version: u32,
    pub(crate) id: String,
    pub(crate) created_at: Millis,
    pub(crate) cwd: PathBuf,
    pub(crate) agent_preset: Option<String>,
    parent_session: Option<String>,
    #[serde(default)]
    pub(crate) delegation_depth: u32,
    origin: Option<String>,
}

impl Header {
    /// A user's fork names a parent too, but stands on its own.
    pub(crate) fn parent(&self) -> Option<&str> {
        self.parent_session.as_deref().filter(|_| self.delegation_depth > 0 || self.origin.as_deref() == Some("subagent"))
    }
}

/// Packed runs of deltas have no seq, and `time0` for a time.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Line {
    pub(crate) r#type: String,
    pub(crate) seq: Option<u64>,
    #[serde(alias = "time0")]
    pub(crate) time: Millis,
    #[serde(default)]
    pub(crate) data: Value,
    #[serde(default)]
    pub(crate) surface_op: Value,
}

pub(crate) struct LogFile {
    pub(crate) header: Header,
    lines: std::io::Take<BufReader<Box<dyn Read>>>,
}

impl LogFile {
    pub(crate) fn open(folder: &Path) -> Result<Self, CommandError> {
        let compressed = folder.join("session.jsonl.zstd");
        let path = if compressed.is_file() { compressed.clone() } else { folder.join("session.jsonl") };
        let unreadable = |error: CommandError| CommandError::new(format!("{} cannot be read: {error}.", path.display()));
        let open = || -> Result<Self, CommandError> {
            let file = File::open(&path)?;
            let bytes: Box<dyn Read> = if path == compressed { Box::new(zstd::Decoder::new(file)?) } else { Box::new(file) };
            let (mut lines, mut first) = (BufReader::new(bytes).take(MAX_BYTES), String::new());
            while first.trim().is_empty() && lines.read_line(&mut first)? > 0 {}
            let header: Header = serde_json::from_str(first.trim_start_matches('\u{feff}'))?;
            match header.version {
                0 => Ok(Self { header, lines }),
                later => Err(CommandError::new(format!("its format is version {later}, and only 0 is known"))),
            }
        };
        open().map_err(unreadable)
    }

    /// Gives each line that can be read, and then a note on what could not, if anything.
    pub(crate) fn read(&mut self, mut each: impl FnMut(Line)) -> Option<String> {
        let (mut bytes, mut read, mut bad) = (Vec::new(), 0, 0);
        let is_torn = loop {
            bytes.clear();
            match self.lines.read_until(b'\n', &mut bytes) {
                Ok(0) => break self.lines.limit() == 0,
                Ok(_) if bytes.trim_ascii().is_empty() => {}
                Ok(_) => match serde_json::from_slice(&bytes) {
                    Ok(line) => {
                        read += 1;
                        each(line);
                    }
                    Err(_) => bad += 1,
                },
                Err(_) => break true,
            }
        };
        match (is_torn, bad) {
            (true, _) => Some(format!("The file is torn. Its first {read} records were read.")),
            (false, 0) => None,
            (false, _) => Some(format!("The file is torn or damaged. Records read: {read}; unreadable: {bad}.")),
        }
    }
}
