use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use weft_contracts::search::Found;

use super::walk::Tree;

/// The newest `limit` files of the tree; those of one age are in the order of their paths.
pub fn newest(tree: &Tree, limit: usize, cancel: &CancellationToken) -> Found<String> {
    let found = Mutex::new((BinaryHeap::new(), 0));
    let unreadable = tree.walk(cancel, || {
        |entry: &ignore::DirEntry| {
            if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                return Ok(());
            }
            let modified = entry.metadata().map_err(io::Error::other)?.modified()?;
            let (newest, total) = &mut *found.lock();
            *total += 1;
            newest.push((Reverse(modified), entry.path().to_owned()));
            if newest.len() > limit {
                newest.pop();
            }
            Ok(())
        }
    });
    let (newest, total) = found.into_inner();
    Found { items: newest.into_sorted_vec().iter().map(|(_, path)| tree.name_of(path)).collect(), total, unreadable }
}
