//! The diagnostic log: what Weft's own crates report through `log`. Other crates' records are left out, since they may
//! quote headers and bodies.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use log::{LevelFilter, Log, Metadata, Record};
use parking_lot::Mutex;
use weft_contracts::secrets::without_quoted_secrets;

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_LINE_CHARS: usize = 1000;

static LOGGER: OnceLock<Logger> = OnceLock::new();

struct Logger {
    path: Mutex<PathBuf>,
}

/// Nothing is created until the first record. `WEFT_LOG` sets the level, which is `warn` otherwise.
pub(crate) fn log_to(home: &Path) {
    let logger = LOGGER.get_or_init(|| Logger { path: Mutex::new(home.join("logs").join("weft.log")) });
    if log::set_logger(logger).is_ok() {
        log::set_max_level(std::env::var("WEFT_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::Warn));
    }
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("weft")
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let message: String =
            without_quoted_secrets(&record.args().to_string().replace(['\n', '\r'], " ")).chars().take(MAX_LINE_CHARS).collect();
        let line =
            format!("{:.3} {} {} {}: {message}\n", jiff::Timestamp::now(), std::process::id(), record.level(), record.target());
        if append(&self.path.lock(), &line).is_err() {
            // With stderr closed too, there is nowhere left to tell.
            io::stderr().write_all(line.as_bytes()).ok();
        }
    }

    fn flush(&self) {}
}

/// Opens the file for each record: they are rare, and another process may have rotated it.
fn append(path: &Path, line: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    if fs::metadata(path).is_ok_and(|file| file.len() >= MAX_FILE_BYTES) {
        fs::rename(path, path.with_extension("log.1"))?;
    }
    OpenOptions::new().create(true).append(true).open(path)?.write_all(line.as_bytes())
}
