//! Fuzzy matching over a workspace's paths, for `@` in the composer.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use weft_protocol::files::FoundFile;

use super::walk::Tree;

/// Past this many paths the walk stops: the workspace is a home folder or a disk, not a project.
const MAX_PATHS: usize = 500_000;
/// A walk that is quicker than this is simply done again for each query.
const QUICK: Duration = Duration::from_millis(15);
/// A slower one is renewed in the background, and takes at most one part in this many of the time.
const RENEWAL: u32 = 10;

struct Index {
    root: PathBuf,
    paths: Vec<Box<str>>,
    built: Instant,
    took: Duration,
    is_renewing: AtomicBool,
}

/// Holds the index of the workspace that was last asked about.
#[derive(Clone, Default)]
pub struct Mentions(Arc<Mutex<Option<Arc<Index>>>>);

impl Mentions {
    pub fn find(&self, tree: Tree, query: &str, limit: usize) -> Vec<FoundFile> {
        let index = self.index(tree);
        let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
        let mut score = |text: &str| pattern.score(Utf32Str::new(text, &mut buffer), &mut matcher);
        let mut ranked: Vec<_> = (index.paths.iter())
            .filter_map(|path| {
                let name = path.trim_end_matches('/').rsplit('/').next()?;
                // A match in the name itself counts twice; among equals, the shallow and the visible come first.
                let score = score(path)? + score(name).unwrap_or(0);
                Some((
                    Reverse(score),
                    path.trim_end_matches('/').matches('/').count(),
                    path.starts_with('.'),
                    path.len() * query.len().min(1),
                    path,
                ))
            })
            .collect();
        if ranked.len() > limit {
            ranked.select_nth_unstable(limit);
            ranked.truncate(limit);
        }
        ranked.sort_unstable();
        let found = ranked.into_iter().map(|(.., path)| {
            let (characters, mut matched) = (path.chars().collect::<Vec<_>>(), Vec::new());
            let text = if path.is_ascii() { Utf32Str::Ascii(path.as_bytes()) } else { Utf32Str::Unicode(&characters) };
            pattern.indices(text, &mut matcher, &mut matched);
            matched.sort_unstable();
            matched.dedup();
            FoundFile { path: path.to_string(), matched }
        });
        found.collect()
    }

    fn index(&self, tree: Tree) -> Arc<Index> {
        // Held during a first walk, so that the queries typed meanwhile wait for it and start none of their own.
        let mut slot = self.0.lock();
        let Some(index) = slot.clone().filter(|index| index.root == tree.root() && index.took > QUICK) else {
            return slot.insert(build(&tree)).clone();
        };
        if index.built.elapsed() > index.took * RENEWAL && !index.is_renewing.swap(true, Ordering::Relaxed) {
            let mentions = self.clone();
            tokio::task::spawn_blocking(move || {
                let renewed = build(&tree);
                mentions
                    .0
                    .lock()
                    .iter_mut()
                    .filter(|index| index.root == renewed.root)
                    .for_each(|index| *index = renewed.clone());
            });
        }
        index
    }
}

fn build(tree: &Tree) -> Arc<Index> {
    let (started, paths, full) = (Instant::now(), Mutex::new(Vec::new()), CancellationToken::new());
    tree.walk(&full, || {
        |entry: &ignore::DirEntry| {
            if let Some(path) = entry.path().strip_prefix(tree.root()).ok().and_then(Path::to_str).filter(|path| !path.is_empty())
            {
                let slash = if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" };
                let path = (path.replace(std::path::MAIN_SEPARATOR, "/") + slash).into_boxed_str();
                let mut paths = paths.lock();
                paths.push(path);
                if paths.len() >= MAX_PATHS {
                    full.cancel();
                }
            }
            Ok(())
        }
    });
    let (root, paths) = (tree.root().to_owned(), paths.into_inner());
    Arc::new(Index { root, paths, built: Instant::now(), took: started.elapsed(), is_renewing: AtomicBool::new(false) })
}
