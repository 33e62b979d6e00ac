//! Protects paths in a sandbox that already runs, such as a `.git` that was made after it started.
//!
//! The user who made a user namespace has every right in it from outside. Entering one needs a process of a single thread, so
//! this is a short-lived one, with the sandbox's mount namespace as its standard input.

use std::ffi::OsString;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use nix::NixPath;
use nix::errno::Errno;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, setns};

const NS_GET_USERNS: libc::Ioctl = 0xb701;

/// `arguments` are pairs: `ro` or `rw`, and a path.
pub(super) fn pin(arguments: Vec<OsString>) -> io::Result<()> {
    // SAFETY: this request takes no argument, and gives a new descriptor.
    let owner = unsafe { OwnedFd::from_raw_fd(Errno::result(libc::ioctl(0, NS_GET_USERNS))?) };
    match setns(owner, CloneFlags::CLONE_NEWUSER) {
        // Root's sandbox has no user namespace of its own.
        Ok(()) | Err(Errno::EINVAL) => {}
        Err(error) => return Err(error.into()),
    }
    setns(io::stdin(), CloneFlags::CLONE_NEWNS)?;
    for [mode, path] in arguments.as_chunks().0 {
        let path = path.as_os_str();
        mount(Some(path), path, None::<&str>, MsFlags::MS_BIND | MsFlags::MS_REC, None::<&str>)?;
        if mode == "ro" {
            let change = libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
            // SAFETY: the path and the struct outlive the call, and the size is the struct's.
            Errno::result(path.with_nix_path(|path| unsafe {
                libc::syscall(
                    libc::SYS_mount_setattr,
                    libc::AT_FDCWD,
                    path.as_ptr(),
                    libc::AT_RECURSIVE,
                    &change,
                    size_of_val(&change),
                )
            })?)?;
        }
    }
    Ok(())
}
