//! Search by name and by content, in process, with the libraries that ripgrep is made of.

mod glob;
mod grep;
mod mentions;
mod walk;

use std::sync::Arc;

use weft_contracts::files::FileError;
use weft_contracts::policy::Policy;
use weft_contracts::search::{FileHits, Found, GrepQuery, Search, SearchError, SearchScope};
use weft_protocol::CommandError;
use weft_protocol::files::{FindFiles, FoundFile};
use weft_protocol::permission::Permission;

use crate::rules::RuleBook;
use mentions::Mentions;
use walk::Tree;

pub(crate) struct LocalSearch {
    book: Arc<RuleBook>,
    mentions: Mentions,
}

impl LocalSearch {
    pub(crate) fn new(book: Arc<RuleBook>) -> Self {
        Self { book, mentions: Mentions::default() }
    }

    pub(crate) async fn find(self: Arc<Self>, find: FindFiles) -> Result<Vec<FoundFile>, CommandError> {
        tokio::task::spawn_blocking(move || {
            let workspace = find.workspace.canonicalize().map_err(|cause| FileError::io(&find.workspace, cause))?;
            // Only what a session could read is worth mentioning to it.
            let policy = Policy { root: "mentions".to_owned(), workspace, permission: Permission::ReadOnly, grants: Vec::new() };
            let tree = Tree::new(self.book.rules(&policy), &policy.workspace, None, false)?;
            Ok(self.mentions.find(tree, &find.query, find.limit))
        })
        .await?
    }

    fn tree(&self, scope: &SearchScope) -> Result<Tree, SearchError> {
        Tree::new(self.book.rules(&scope.policy), &scope.path, scope.pattern.as_deref(), scope.ignored)
    }
}

impl Search for LocalSearch {
    fn glob(&self, scope: &SearchScope) -> Result<Found<String>, SearchError> {
        Ok(glob::newest(&self.tree(scope)?, scope.limit, &scope.cancel))
    }

    fn grep(&self, scope: &SearchScope, query: &GrepQuery) -> Result<Found<FileHits>, SearchError> {
        grep::grep(&self.tree(scope)?, query, scope.limit, &scope.cancel)
    }
}
