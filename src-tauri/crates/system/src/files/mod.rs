//! The machine's files, as a policy lets a session see and change them.

pub(crate) mod pinned;
mod reading;
mod writing;

use std::path::Path;
use std::sync::Arc;

use weft_contracts::api::API;
use weft_contracts::files::{Destination, Entry, FILES, FileError, Files, OpenFile, Version};
use weft_contracts::policy::Policy;
use weft_contracts::search::SEARCH;
use weft_kernel::{Ctx, NoConfig, Plugin};

use crate::rules::{Place, RULES, RuleBook, real_path};
use crate::search::LocalSearch;
pub(crate) use reading::refuse_irregular;

pub(crate) fn plugin() -> Plugin {
    Plugin::new("files", "This machine's files and their search", |ctx: Ctx, _: NoConfig| async move {
        let book = ctx.get(RULES)?;
        let search = Arc::new(LocalSearch::new(book.clone()));
        ctx.get(API)?.handle(&ctx, &search, LocalSearch::find)?;
        ctx.provide(SEARCH, search)?;
        ctx.provide(FILES, Arc::new(LocalFiles(book)))?;
        Ok(())
    })
    .inject(API)
    .inject(RULES)
    .provides(FILES)
    .provides(SEARCH)
}

struct LocalFiles(Arc<RuleBook>);

impl LocalFiles {
    fn readable(&self, policy: Option<&Policy>, path: &Path) -> Result<Place, FileError> {
        let Some(policy) = policy else {
            let real = real_path(path);
            return Ok(Place { shown: real.clone(), real });
        };
        Ok(self.0.rules(policy).read(path)?)
    }
}

impl Files for LocalFiles {
    fn open(&self, policy: Option<&Policy>, path: &Path) -> Result<OpenFile, FileError> {
        let place = self.readable(policy, path)?;
        reading::open(&place.real, place.shown, path)
    }

    fn list(&self, policy: Option<&Policy>, path: &Path) -> Result<Vec<Entry>, FileError> {
        let failed = |cause| FileError::io(path, cause);
        let real = self.readable(policy, path)?.real;
        let rules = policy.map(|policy| self.0.rules(policy)).filter(|rules| rules.hides_under(&real));
        let folder = pinned::Folder::open(&real).map_err(failed)?;
        let mut entries = Vec::new();
        for entry in folder.path().read_dir().map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let (name, kind) = (entry.file_name(), entry.file_type().map_err(failed)?);
            if rules.as_ref().is_none_or(|rules| rules.can_read(&real.join(&name))) {
                let is_folder = kind.is_dir() || (kind.is_symlink() && entry.path().is_dir());
                entries.push(Entry { name: name.to_string_lossy().into_owned(), is_folder });
            }
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    fn destination(&self, policy: &Policy, path: &Path) -> Result<Destination, FileError> {
        let place = self.0.rules(policy).write(path)?;
        Ok(Destination { exists: place.real.symlink_metadata().is_ok(), path: place.shown })
    }

    fn write(&self, policy: &Policy, path: &Path, bytes: &[u8], expected: Option<Version>) -> Result<Version, FileError> {
        writing::write(&self.0.rules(policy).write(path)?.real, path, bytes, expected)
    }
}
