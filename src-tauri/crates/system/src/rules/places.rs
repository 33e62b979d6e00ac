//! The well-known places that the boundary treats specially. Paths are relative to the user's home.

use std::path::{Path, PathBuf};

use super::resolve::real_path;

const CREDENTIALS: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".vault-token",
    ".git-credentials",
    ".password-store",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/google-chrome",
    ".config/chromium",
    ".mozilla",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".dsh/.credentials.yaml",
    "Library/Keychains",
];

/// They matter when the workspace, or a granted folder, holds the user's home.
const RUN_LATER: &[&str] = &[
    ".profile",
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".zshenv",
    ".zprofile",
    ".zshrc",
    ".gitconfig",
    ".npmrc",
    ".cargo/bin",
    ".cargo/config.toml",
    ".cargo/env",
    ".config/autostart",
    ".config/fish",
    ".config/git",
    ".config/systemd",
    ".local/bin",
    "Library/LaunchAgents",
];

/// By the program that fills them. Cargo's `.package-cache` files are its locks.
pub(crate) const DOWNLOAD_CACHES: &[(&str, &[&str])] = &[
    ("cargo", &[".cargo/registry", ".cargo/git", ".cargo/.package-cache", ".cargo/.package-cache-mutate"]),
    ("npm", &[".npm/_cacache", ".npm/_logs", ".cache/node-gyp"]),
    ("pnpm", &[".local/share/pnpm/store", ".cache/pnpm"]),
    ("yarn", &[".cache/yarn", ".yarn/berry/cache"]),
    ("bun", &[".bun/install/cache"]),
    ("deno", &[".cache/deno"]),
    ("python3", &[".cache/pip"]),
    ("uv", &[".cache/uv"]),
    ("poetry", &[".cache/pypoetry/cache", ".cache/pypoetry/artifacts"]),
    ("go", &["go/pkg/mod", "go/pkg/sumdb", ".cache/go-build"]),
    ("mvn", &[".m2/repository"]),
    ("gradle", &[".gradle/caches"]),
    ("dotnet", &[".nuget/packages"]),
    ("composer", &[".cache/composer"]),
];

const SKILLS: &str = "skills";
/// The folders of Weft's home whose entries may each have skills.
const HOLD_SKILLS: [&str; 3] = ["generations", "presets", "plugins"];

pub(super) fn hidden(user_home: &Path, weft_home: &Path) -> Vec<PathBuf> {
    CREDENTIALS.iter().map(|name| in_home(user_home, name)).chain([weft_home.to_owned()]).collect()
}

pub(super) fn run_later(user_home: &Path) -> impl Iterator<Item = PathBuf> {
    RUN_LATER.iter().map(|name| in_home(user_home, name))
}

/// The real path of a place in the user's home, or of where the environment has moved it.
pub(crate) fn in_home(user_home: &Path, name: &str) -> PathBuf {
    let moved = [(".cargo/", "CARGO_HOME"), (".cache/", "XDG_CACHE_HOME"), (".config/", "XDG_CONFIG_HOME"), ("go/", "GOPATH")]
        .into_iter()
        .find_map(|(prefix, variable)| {
            name.strip_prefix(prefix).and_then(|rest| Some(PathBuf::from(std::env::var_os(variable)?).join(rest)))
        })
        .filter(|path| path.is_absolute());
    let usual = || match name.strip_prefix(".cache/") {
        Some(rest) if cfg!(target_os = "macos") && rest != "uv" => user_home.join("Library/Caches").join(rest),
        _ => user_home.join(name),
    };
    real_path(&moved.unwrap_or_else(usual))
}

/// Skills come with scripts and references that the model must reach: the user's own, and those of presets.
pub(super) fn is_skill(weft_home: &Path, real: &Path) -> bool {
    let Ok(inner) = real.strip_prefix(weft_home) else { return false };
    inner.starts_with(SKILLS)
        || HOLD_SKILLS.iter().any(|kind| inner.starts_with(kind)) && inner.iter().nth(2) == Some(SKILLS.as_ref())
}

pub(super) fn skill_folders(weft_home: &Path) -> Vec<PathBuf> {
    let holders =
        HOLD_SKILLS.iter().flat_map(|kind| weft_home.join(kind).read_dir()).flatten().flatten().map(|entry| entry.path());
    holders.chain([weft_home.to_owned()]).map(|folder| folder.join(SKILLS)).filter(|folder| folder.is_dir()).collect()
}

/// `/proc/<pid>` shows a process's environment, and so Weft's keys.
pub(super) fn is_process_folder(real: &Path) -> bool {
    let first = real.strip_prefix("/proc").ok().and_then(|inner| inner.iter().next()?.to_str());
    first.is_some_and(|name| name.parse::<u32>().is_ok())
}
