//! What Weft and a helper say to each other.
//!
//! Each request has a socket of its own, which Weft passes over the control socket together with a command's streams. The request
//! and its replies are lines of JSON. When Weft closes a command's socket the helper kills the command's tree, and the helper
//! closes it when that tree is gone.

use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::path::PathBuf;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// The first request. Answered with `()`.
    Confine(Confinement),
    /// Answered with `()` once the command runs, and then with `Exit`.
    Spawn(Spawn),
    /// Answered with the addresses that its processes listen on.
    Listeners,
    /// Local ports that commands may connect to besides their own, where the network is not a namespace. Answered with `()`.
    Reach(Vec<u16>),
    /// Answered with a descriptor: a TCP socket on the sandbox's network.
    Socket { v6: bool },
    /// Answered with a descriptor: the sandbox's mount namespace.
    Mounts,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Confinement {
    /// There is none, or what started the helper saw to it.
    Nothing,
    /// Keeps commands from the sockets of other programs, where the kernel can.
    Sockets {
        own: Vec<PathBuf>,
    },
    Landlock {
        readable: Vec<PathBuf>,
        writable: Vec<PathBuf>,
        network: bool,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Spawn {
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    pub env: Vec<(String, String)>,
    /// Whether its standard input is a terminal that it should control.
    pub terminal: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub errno: Option<i32>,
    pub text: String,
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self { errno: error.raw_os_error(), text: error.to_string() }
    }
}

impl From<Refusal> for io::Error {
    fn from(refusal: Refusal) -> Self {
        refusal.errno.map_or_else(|| Self::other(refusal.text), Self::from_raw_os_error)
    }
}

pub(crate) fn line(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

pub(crate) fn send_descriptors(socket: BorrowedFd, descriptors: &[BorrowedFd]) -> io::Result<()> {
    let raw: Vec<RawFd> = descriptors.iter().map(AsRawFd::as_raw_fd).collect();
    sendmsg::<()>(socket.as_raw_fd(), &[IoSlice::new(b"d")], &[ControlMessage::ScmRights(&raw)], MsgFlags::empty(), None)?;
    Ok(())
}

/// `None` at the socket's end.
pub(crate) fn receive_descriptors(socket: BorrowedFd) -> io::Result<Option<Vec<OwnedFd>>> {
    #[cfg(target_os = "linux")]
    let flags = MsgFlags::MSG_CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = MsgFlags::empty();
    let (mut byte, mut space) = ([0], nix::cmsg_space!([RawFd; 4]));
    let mut buffers = [IoSliceMut::new(&mut byte)];
    let message = recvmsg::<()>(socket.as_raw_fd(), &mut buffers, Some(&mut space), flags)?;
    let mut descriptors = Vec::new();
    for control in message.cmsgs()? {
        if let ControlMessageOwned::ScmRights(raw) = control {
            // SAFETY: the kernel has just made these descriptors for this process, and nothing else owns them.
            descriptors.extend(raw.into_iter().map(|raw| unsafe { OwnedFd::from_raw_fd(raw) }));
        }
    }
    if flags.is_empty() {
        for descriptor in &descriptors {
            fcntl(descriptor, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        }
    }
    Ok((message.bytes > 0).then_some(descriptors))
}
