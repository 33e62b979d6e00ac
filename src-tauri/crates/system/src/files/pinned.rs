//! Opening a path that was resolved and checked. A running command could swap part of it for a link in between, so no link is
//! followed from then on.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
pub enum Access {
    Read,
    Update,
}

/// Never waits, as a plain open of a FIFO would.
#[cfg(unix)]
pub fn open(path: &Path, access: Access) -> io::Result<File> {
    use nix::fcntl::OFlag;
    let mode = if matches!(access, Access::Update) { OFlag::O_RDWR } else { OFlag::O_RDONLY };
    open_with(path, mode | OFlag::O_NONBLOCK | OFlag::O_NOCTTY)
}

#[cfg(not(unix))]
pub fn open(path: &Path, access: Access) -> io::Result<File> {
    File::options().read(true).write(matches!(access, Access::Update)).open(path)
}

/// Whether the kernel can tell, in one call, that no part of `path` is a link. The path need not exist.
pub fn is_free_of_links(path: &Path) -> bool {
    #[cfg(target_os = "linux")]
    return matches!(open_without_links(path, nix::fcntl::OFlag::O_PATH), Ok(_) | Err(nix::Error::ENOENT));
    #[cfg(not(target_os = "linux"))]
    return path.as_os_str().is_empty();
}

#[cfg(target_os = "linux")]
fn open_without_links(path: &Path, flags: nix::fcntl::OFlag) -> nix::Result<std::os::fd::OwnedFd> {
    use nix::fcntl::{AT_FDCWD, OFlag, OpenHow, ResolveFlag, openat2};
    openat2(AT_FDCWD, path, OpenHow::new().flags(flags | OFlag::O_CLOEXEC).resolve(ResolveFlag::RESOLVE_NO_SYMLINKS))
}

#[cfg(unix)]
fn open_with(path: &Path, flags: nix::fcntl::OFlag) -> io::Result<File> {
    use nix::fcntl::{self, OFlag};
    #[cfg(target_os = "linux")]
    match open_without_links(path, flags) {
        // Kernels before 5.6, and containers that filter the call, leave only the last part guarded.
        Err(nix::Error::ENOSYS | nix::Error::EPERM) => {}
        opened => return Ok(opened?.into()),
    }
    #[cfg(target_os = "macos")]
    let no_links = OFlag::from_bits_retain(libc::O_NOFOLLOW_ANY);
    #[cfg(not(target_os = "macos"))]
    let no_links = OFlag::O_NOFOLLOW;
    Ok(fcntl::open(path, flags | no_links | OFlag::O_CLOEXEC, nix::sys::stat::Mode::empty())?.into())
}

/// A folder that stays the same folder, whatever happens to its path.
pub struct Folder {
    path: PathBuf,
    _handle: Option<File>,
}

impl Folder {
    #[cfg(target_os = "linux")]
    pub fn open(path: &Path) -> io::Result<Self> {
        use std::os::fd::AsRawFd;

        use nix::fcntl::OFlag;
        let handle = open_with(path, OFlag::O_PATH | OFlag::O_DIRECTORY)?;
        Ok(Self { path: format!("/proc/self/fd/{}", handle.as_raw_fd()).into(), _handle: Some(handle) })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn open(path: &Path) -> io::Result<Self> {
        if path.canonicalize()? != path && cfg!(unix) {
            return Err(io::Error::other("the folder was replaced by a link"));
        }
        Ok(Self { path: path.to_owned(), _handle: None })
    }

    /// Makes the folder and those above it where they are missing.
    pub fn make(path: &Path) -> io::Result<Self> {
        match (Self::open(path), path.parent().zip(path.file_name())) {
            (Err(error), Some((parent, name))) if error.kind() == io::ErrorKind::NotFound => {
                let parent = Self::make(parent)?;
                match std::fs::create_dir(parent.join(name)) {
                    Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
                    _ => Self::open(path),
                }
            }
            (opened, _) => opened,
        }
    }

    /// Good for as long as `self` lives.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, name: &OsStr) -> PathBuf {
        self.path.join(name)
    }
}
