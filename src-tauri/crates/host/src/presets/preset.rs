use std::path::{Path, PathBuf};

use serde::Deserialize;
use weft_kernel::RowError;
use weft_protocol::settings::Problem;

use super::folder::Folder;
use super::{ABOUT_FILE, ROWS_FILE};
use crate::yaml::{self, Node, YamlError};
use crate::{rows, text_file};

/// `preset.yml`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct About {
    pub name: Option<String>,
    pub description: String,
    pub order: Option<f64>,
    pub copied_from: Option<String>,
}

/// A preset's content at one moment.
pub(super) struct Preset {
    pub id: String,
    /// Its folder; a built-in has none.
    pub path: Option<PathBuf>,
    pub files: Folder,
}

impl Preset {
    pub fn file(&self, name: &str) -> PathBuf {
        self.path.as_deref().unwrap_or(Path::new(&self.id)).join(name)
    }

    pub fn text(&self, name: &str) -> Result<Option<&str>, Problem> {
        self.files.0.get(name).map(|file| text_file::decode(&self.file(name), &file.bytes)).transpose()
    }

    pub fn about(&self) -> Result<About, Problem> {
        let about = yaml::parse(self.text(ABOUT_FILE)?.unwrap_or_default()).and_then(|document| document.read());
        about.map_err(|error| error.in_file(self.file(ABOUT_FILE).display()))
    }

    pub fn problem(&self, error: YamlError) -> Problem {
        error.in_file(self.file(ROWS_FILE).display())
    }

    pub fn document(&self) -> Result<Node, Problem> {
        let document = yaml::parse(self.text(ROWS_FILE)?.unwrap_or_default()).map_err(|error| self.problem(error))?;
        if document.is_null() {
            return Err(text_file::problem(
                &self.file(ROWS_FILE),
                "the file is missing or empty. List the rows there, or `[]` for none.",
            ));
        }
        Ok(document)
    }

    pub fn locate(&self, document: &Node, error: &RowError) -> Problem {
        self.problem(rows::locate(document, error))
    }
}
