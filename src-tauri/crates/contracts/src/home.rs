//! Where Weft keeps its files, and how it was started. The host provides it.

use std::path::PathBuf;

use weft_kernel::Key;

pub const HOME: Key<Home> = Key::new("home");

#[derive(Debug, Clone)]
pub struct Home {
    /// `$WEFT_HOME`, absolute. It may not exist yet.
    pub root: PathBuf,
    /// The user's own home folder.
    pub user: PathBuf,
    /// Whether someone can answer an ask. Where no one can, the answer is no.
    pub attended: bool,
    /// The process ends with its one job, so nothing is started for later.
    pub one_shot: bool,
}
