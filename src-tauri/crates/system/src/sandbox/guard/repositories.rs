//! Finding a workspace's repositories, and telling what in a new one could run a program.

use std::fs;
use std::path::{Path, PathBuf};

use super::content::{Content, Identity};
use crate::rules::{Access, Rules};

const DEPTH: usize = 2;
const MOST_FOLDERS: usize = 400;
const NEVER_REPOSITORIES: [&str; 4] = ["node_modules", "target", "dist", "__pycache__"];

/// What `git init`, `clone`, `remote add` and `push -u` write: by section, whatever the subsection.
const HARMLESS_SETTINGS: [(&str, &[&str]); 7] = [
    (
        "core",
        &[
            "repositoryformatversion",
            "filemode",
            "bare",
            "logallrefupdates",
            "ignorecase",
            "precomposeunicode",
            "symlinks",
            "autocrlf",
            "sparsecheckout",
        ],
    ),
    ("extensions", &["objectformat", "refstorage", "partialclone"]),
    ("user", &["name", "email"]),
    ("remote", &["url", "fetch", "tagopt", "promisor", "partialclonefilter"]),
    ("branch", &["remote", "merge", "rebase", "vscode-merge-base"]),
    ("submodule", &["url", "active"]),
    ("commit", &["gpgsign"]),
];

/// Each `.git` that commands could write to: the workspace's and, if `nested`, those of its submodules, of the folders near
/// its top and of granted folders.
pub(super) fn find(rules: &Rules, nested: bool) -> Vec<(PathBuf, Identity)> {
    let workspace = &rules.policy.workspace;
    let mut roots = vec![workspace.clone()];
    if nested {
        roots.extend(rules.granted_folders().cloned());
        let mut level = 0;
        for _ in 0..DEPTH {
            let may_be_one = |folder: &PathBuf| {
                folder
                    .file_name()
                    .and_then(|name| name.to_str())
                    .is_some_and(|name| !name.starts_with('.') && !NEVER_REPOSITORIES.contains(&name))
            };
            let deeper: Vec<PathBuf> =
                roots[level..].iter().flat_map(|root| subfolders(root)).filter(may_be_one).take(MOST_FOLDERS).collect();
            level = roots.len();
            roots.extend(deeper);
        }
        let modules = fs::read_to_string(workspace.join(".gitmodules")).unwrap_or_default();
        let paths = modules.lines().filter_map(|line| line.split_once('=')).filter(|(key, _)| key.trim() == "path");
        roots.extend(paths.flat_map(|(_, path)| workspace.join(path.trim()).canonicalize()));
    }
    let entry = |root: PathBuf| {
        Some((root.join(".git"), Identity::of(&root.join(".git")).filter(|_| rules.access(&root) == Access::Write)?))
    };
    roots.into_iter().filter_map(entry).collect()
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
}

/// A git folder, and those of its submodules and worktrees.
pub(super) fn with_inner_folders(folder: &Path) -> Vec<PathBuf> {
    let (mut found, mut pending) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(next) = pending.pop() {
        if next == folder || next.join("HEAD").is_file() {
            pending.extend(["modules", "worktrees"].iter().flat_map(|name| subfolders(&next.join(name))));
            found.push(next);
        } else {
            // A submodule's name may hold slashes.
            pending.extend(subfolders(&next));
        }
    }
    found
}

/// The paths in a new `.git` that could run a program, each with what it should hold instead. With `must_be_folder`, a `.git`
/// that points elsewhere is one of them: it would open that other repository to the next sandbox.
pub(super) fn disarm(entry: &Path, must_be_folder: bool) -> Vec<(PathBuf, Content)> {
    if !entry.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return must_be_folder.then(|| (entry.to_owned(), Content::Missing)).into_iter().collect();
    }
    let harmless = |name: &str| {
        let path = entry.join(name);
        let now = Content::read(&path).ok();
        let wanted = now.as_ref().map_or(Content::Missing, |now| without_programs(&path, &Content::Missing, now));
        (now.as_ref() != Some(&wanted)).then_some((path, wanted))
    };
    crate::rules::git::PROTECTED_NAMES.into_iter().filter_map(harmless).collect()
}

pub(super) fn is_harmless(path: &Path, before: &Content, now: &Content) -> bool {
    without_programs(path, before, now) == *now
}

/// `now`, less what is new since `before` and could name a program.
fn without_programs(path: &Path, before: &Content, now: &Content) -> Content {
    match (now, before) {
        (Content::Folder(hooks), _) if path.ends_with("hooks") => {
            let is_old = |name, hook| matches!(before, Content::Folder(old) if old.get(name) == Some(hook));
            let kept = hooks.iter().filter(|(name, hook)| name.as_encoded_bytes().ends_with(b".sample") || is_old(*name, *hook));
            Content::Folder(kept.map(|(name, hook)| (name.clone(), hook.clone())).collect())
        }
        (Content::File { bytes, mode }, _) if path.ends_with("config") => {
            let old = if let Content::File { bytes, .. } = before { String::from_utf8_lossy(bytes) } else { "".into() };
            let (old, text): (Vec<_>, _) = (settings(&old).collect(), String::from_utf8_lossy(bytes));
            let kept = settings(&text).filter(|setting| is_harmless_setting(setting.0, setting.1) || old.contains(setting));
            Content::File { bytes: kept.flat_map(|(_, line)| line.bytes()).collect(), mode: *mode }
        }
        _ => Content::Missing,
    }
}

/// Each line, with the heading that it is under.
fn settings(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_inclusive('\n').scan("", |heading, line| {
        if is_heading(line) {
            *heading = line.trim();
        }
        Some((*heading, line))
    })
}

/// A heading may be followed by a setting on the same line, and such a line is not taken for one.
fn is_heading(line: &str) -> bool {
    line.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).is_some_and(|inner| !inner.contains([']', '\\']))
}

fn is_harmless_setting(heading: &str, line: &str) -> bool {
    let section = heading.trim_matches(['[', ']']).split([' ', '.']).next().unwrap_or_default().to_ascii_lowercase();
    let (key, value) = line.split_once('=').unwrap_or((line, ""));
    let key = key.trim().to_ascii_lowercase();
    let is_listed = HARMLESS_SETTINGS.iter().any(|(listed, keys)| *listed == section && keys.contains(&key.as_str()));
    // `ext::` and other remote helpers are programs, and a backslash would join the next line to this one.
    is_heading(line) || line.trim().is_empty() || is_listed && !value.contains("::") && !value.contains('\\')
}
