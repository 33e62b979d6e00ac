//! A pseudo-terminal, from the side of whoever types into it.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sys::signal::{Signal, killpg};
use nix::sys::stat::Mode;
use nix::unistd::{read, tcgetpgrp, write};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

pub(super) const ROWS: u16 = 30;
pub(super) const COLUMNS: u16 = 120;

pub(super) struct Pty(AsyncFd<OwnedFd>);

impl Pty {
    /// Also gives the program's side. Not `openpty`, whose descriptors a child started meanwhile would inherit.
    pub(super) fn open() -> io::Result<(Self, OwnedFd)> {
        let flags = OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
        let master = nix::pty::posix_openpt(flags)?;
        nix::pty::grantpt(&master)?;
        nix::pty::unlockpt(&master)?;
        #[cfg(target_os = "linux")]
        let name = nix::pty::ptsname_r(&master)?;
        #[cfg(not(target_os = "linux"))]
        // SAFETY: macOS keeps the name in a buffer of the calling thread.
        let name = unsafe { nix::pty::ptsname(&master) }?;
        let theirs = open(name.as_str(), flags, Mode::empty())?;
        nix::fcntl::fcntl(&master, nix::fcntl::FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        // SAFETY: an `OwnedFd` keeps its one descriptor open for as long as it lives.
        let pty = Self(unsafe { AsyncFd::register(OwnedFd::from(master)) }?);
        pty.resize(ROWS, COLUMNS)?;
        Ok((pty, theirs))
    }

    /// Gives 0 once no program has the terminal open, which Linux reports as an error.
    pub(super) async fn read(&self, buffer: &mut [u8]) -> usize {
        self.0.async_io(Interest::READABLE, |master| Ok(read(master, buffer)?)).await.unwrap_or(0)
    }

    pub(super) async fn write(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            bytes = &bytes[self.0.async_io(Interest::WRITABLE, |master| Ok(write(master, bytes)?)).await?..];
        }
        Ok(())
    }

    pub(super) fn resize(&self, rows: u16, columns: u16) -> io::Result<()> {
        let size = libc::winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: this request reads that struct.
        Errno::result(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::TIOCSWINSZ, &size) })?;
        Ok(())
    }

    pub(super) fn signal_foreground(&self, signal: Signal) -> io::Result<()> {
        // Group 0 would be Weft's own.
        let group = Some(tcgetpgrp(&self.0)?).filter(|group| group.as_raw() > 1).ok_or(Errno::ESRCH)?;
        Ok(killpg(group, signal)?)
    }
}
