use std::io;
use std::path::Path;

use rusqlite::ErrorCode;
use weft_contracts::store::StoreError;

pub(crate) type Outcome<T> = Result<T, Fault>;

/// What went wrong inside a database, before it is known which file to name.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("{0}")]
    Damaged(String),
    /// Already in words for the user.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<rusqlite::types::FromSqlError> for Fault {
    fn from(error: rusqlite::types::FromSqlError) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl Fault {
    pub(crate) fn is_damage(&self) -> bool {
        match self {
            Self::Sql(error) => matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)),
            Self::Json(_) | Self::Damaged(_) => true,
            Self::Io(_) | Self::Store(_) => false,
        }
    }

    /// Names the file, the cause and the cure.
    pub(crate) fn explain(self, file: &Path) -> StoreError {
        let file = file.display();
        let code = if let Self::Sql(error) = &self { error.sqlite_error_code() } else { None };
        StoreError::Storage(match self {
            Self::Store(error) => return error,
            _ if self.is_damage() => {
                format!("{file} is damaged ({self}). `weft sessions rescue` sets it aside and saves what can be read.")
            }
            _ if code == Some(ErrorCode::DatabaseBusy) => {
                format!("Another program keeps {file} locked. Close that program, then try again.")
            }
            _ => format!(
                "Weft cannot use {file}: {self}. Check that its disk has free space and that you may write in its folder, then \
                 try again."
            ),
        })
    }
}
