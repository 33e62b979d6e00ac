//! Reading a plugin from where the user says it is.

use std::io::{self, Read};
use std::path::{Component, Path};
use std::process::Stdio;
use std::time::Duration;

use flate2::read::GzDecoder;

use super::fetch::{body_of, send};
use super::package::{Gatherer, Package, check_id, read_folder};
use super::runtime::Runtime;
use crate::engine::Files;

const TARBALLS: [&str; 2] = [".tgz", ".tar.gz"];
const MODULES: [&str; 4] = [".ts", ".mts", ".js", ".mjs"];
/// Counts the files that are skipped too.
const MOST_UNPACKED_BYTES: u64 = 256 << 20;
const TAR_BLOCK: u64 = 512;
const LONGEST_CLONE: Duration = Duration::from_secs(120);

pub async fn read(runtime: &Runtime, source: &str) -> Result<Package, String> {
    let source = source.trim();
    let is_remote = source.contains("://") || source.starts_with("git@");
    let last = source.split('#').next().unwrap_or_default().trim_end_matches(['/', '\\']).rsplit(['/', '\\', ':']).next();
    let name = last.unwrap_or_default();
    let stem = |endings: &[&str]| endings.iter().find_map(|ending| name.strip_suffix(ending));
    let failed = |error: io::Error| format!("Cannot read {source}: {error}.");
    let package = match (is_remote, stem(&TARBALLS), stem(&MODULES)) {
        (true, Some(stem), _) => Package::of_files(unpack(&*download(runtime, source).await?).map_err(failed)?, stem),
        (true, None, _) => Package::of_files(clone(runtime, source).await?, name.trim_end_matches(".git")),
        (false, ..) if Path::new(source).is_dir() => {
            let folder = Path::new(source).canonicalize().map_err(failed)?;
            let files = tokio::task::spawn_blocking({
                let folder = folder.clone();
                move || read_folder(&folder)
            });
            Package::of_files(
                files.await.map_err(|error| error.to_string())??,
                &folder.file_name().unwrap_or_default().to_string_lossy(),
            )
        }
        (false, Some(stem), _) => Package::of_files(std::fs::File::open(source).and_then(unpack).map_err(failed)?, stem),
        (false, None, Some(stem)) => {
            let mut gatherer = Gatherer::default();
            let entry = if name.ends_with("ts") { "index.ts" } else { "index.js" };
            std::fs::File::open(source).and_then(|file| gatherer.add(entry.to_owned(), file)).map_err(failed)?;
            Package::of_files(gatherer.files, stem)
        }
        (false, None, None) => return Err(format!("{source} is not a folder, a .ts, .js or .tgz file, or a git URL.")),
    };
    let package = package.map_err(|error| format!("{source} is no plugin. {error}"))?;
    check_id(&package.id).map(|()| package)
}

async fn download(runtime: &Runtime, url: &str) -> Result<Vec<u8>, String> {
    let response = send(runtime.http.client().map_err(|failure| failure.message)?.get(url)).await?;
    body_of(response.error_for_status().map_err(|error| error.to_string())?).await
}

/// As npm packs them, everything is in one top folder. Nothing is written to disk, and links are left out.
fn unpack(tarball: impl Read) -> io::Result<Files> {
    let mut gatherer = Gatherer::default();
    for entry in tar::Archive::new(GzDecoder::new(tarball).take(MOST_UNPACKED_BYTES)).entries()? {
        let entry = entry?;
        // The reader's own limit would pass for the end of the archive.
        if entry.raw_file_position().saturating_add(entry.size()) >= MOST_UNPACKED_BYTES - TAR_BLOCK {
            return Err(io::Error::other(format!("it unpacks to more than {} MB", MOST_UNPACKED_BYTES >> 20)));
        }
        let path = entry.path()?.into_owned();
        let parts: Vec<_> = path.components().filter(|part| *part != Component::CurDir).collect();
        if parts.iter().any(|part| !matches!(part, Component::Normal(_))) {
            return Err(io::Error::other(format!("it holds {}, which is outside its folder", path.display())));
        }
        if entry.header().entry_type().is_file() {
            gatherer.add(parts.iter().map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/"), entry)?;
        }
    }
    let top = gatherer.files.keys().next().and_then(|path| path.split_inclusive('/').next()).unwrap_or_default().to_owned();
    if !top.ends_with('/') || !gatherer.files.keys().all(|path| path.starts_with(&top)) {
        return Ok(gatherer.files);
    }
    Ok(gatherer.files.into_iter().map(|(path, text)| (path[top.len()..].to_owned(), text)).collect())
}

/// `URL#name` takes a branch or a tag.
async fn clone(runtime: &Runtime, source: &str) -> Result<Files, String> {
    let (url, branch) = source.split_once('#').map_or((source, None), |(url, branch)| (url, Some(branch)));
    let folder = tempfile::tempdir().map_err(|error| format!("Cannot make a temporary folder: {error}."))?;
    let mut git = tokio::process::Command::new("git");
    git.args(["-c", "protocol.ext.allow=never", "clone", "--quiet", "--depth=1"])
        .args(branch.map(|name| format!("--branch={name}")));
    git.arg("--").arg(url.strip_prefix("git+").unwrap_or(url)).arg(folder.path());
    for (name, value) in std::env::vars_os() {
        if runtime.secrets.hides_variable(&name.to_string_lossy(), &value.to_string_lossy()) {
            git.env_remove(name);
        }
    }
    let cloning = git.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null()).kill_on_drop(true).output();
    let cloned =
        tokio::time::timeout(LONGEST_CLONE, cloning).await.map_err(|_| format!("git took more than {LONGEST_CLONE:?}."))?;
    let output = cloned.map_err(|error| format!("Cannot run git: {error}. Install git, or install from a tarball."))?;
    if !output.status.success() {
        return Err(format!("git could not clone {url}: {}", String::from_utf8_lossy(&output.stderr).trim()));
    }
    read_folder(folder.path())
}
