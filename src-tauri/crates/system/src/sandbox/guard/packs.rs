//! Which objects a repository's packs hold, by their index files (version 2 in `gitformat-pack`).

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::mirror::read;

/// After the header comes a table of 256 counts, the last of which is the total, and then the sorted hashes.
const HASHES_AT: usize = 8 + 256 * 4;

/// The first 16 bytes of one, whichever algorithm made it.
type Hash = u128;

/// The sorted hashes of each whole pack, by its `objects` folder. They are read when first asked for.
#[derive(Default)]
pub(super) struct Packs(HashMap<PathBuf, Vec<Vec<Hash>>>);

impl Packs {
    /// Whether `original` has packed all that the file `path` of its twin at `place` holds.
    pub(super) fn hold(&mut self, original: &Path, place: &Path, path: &Path) -> bool {
        let Some(objects) = path.ancestors().nth(2).map(|objects| original.join(objects)) else { return false };
        let packs = self.0.entry(objects).or_insert_with_key(|objects| {
            let files = objects.join("pack").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            files
                .filter(|file| file.extension().is_some_and(|ending| ending == "pack"))
                .filter_map(|pack| hashes_in(&pack))
                .collect()
        });
        let wanted =
            if path.extension().is_some() { hashes_in(&place.join(path)) } else { loose_hash(path).map(|hash| vec![hash]) };
        wanted.is_some_and(|wanted| wanted.iter().all(|hash| packs.iter().any(|pack| pack.binary_search(hash).is_ok())))
    }
}

/// `file` is any of a pack's files. Its name ends in a hash, and so tells how long one is.
fn hashes_in(file: &Path) -> Option<Vec<Hash>> {
    let width = file.file_stem()?.to_str()?.rsplit('-').next()?.len() / 2;
    let index = read(&file.with_extension("idx"))?;
    let (head, rest) = index.split_at_checked(HASHES_AT).filter(|_| width > 0 && index.starts_with(b"\xfftOc\0\0\0\x02"))?;
    let count = u32::from_be_bytes(*head.last_chunk()?) as usize;
    rest.get(..count * width)?.chunks(width).map(|hash| hash.first_chunk().copied().map(Hash::from_be_bytes)).collect()
}

fn loose_hash(path: &Path) -> Option<Hash> {
    let digits = [path.parent()?.file_name()?.to_str()?, path.file_name()?.to_str()?].concat();
    Hash::from_str_radix(digits.get(..32)?, 16).ok()
}
