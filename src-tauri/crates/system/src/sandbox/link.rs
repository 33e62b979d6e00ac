//! Weft's end of a helper.

use std::io;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream as BlockingStream;
use std::path::PathBuf;
use std::process::Stdio;

use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::net::UnixStream;
use tokio::process::Command;

use crate::helper::wire::{self, Confinement, Refusal, Request};
use crate::process::detach_from_terminal;

/// The helper, and all that it started, ends when this is dropped.
pub(super) struct Link {
    control: BlockingStream,
}

/// The replies to one request.
pub(super) struct Channel {
    stream: BufReader<UnixStream>,
    line: Vec<u8>,
}

/// The `weft` beside this program if there is one, as the desktop binary takes a tenth of a second to load.
pub(super) fn helper_program() -> io::Result<PathBuf> {
    let own = std::env::current_exe()?;
    // Cargo puts test binaries one folder deeper.
    let folder = own.parent().map(|folder| if folder.ends_with("deps") { folder.parent().unwrap_or(folder) } else { folder });
    Ok(folder.map(|folder| folder.join("weft")).filter(|beside| beside.is_file()).unwrap_or(own))
}

impl Link {
    pub(super) async fn start(mut command: Command, confinement: Confinement) -> io::Result<Self> {
        let (control, theirs) = BlockingStream::pair()?;
        command.env_clear().current_dir("/").stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::piped());
        detach_from_terminal(&mut command);
        let child = command.spawn()?;
        // It holds the other end of the socket, whose closing tells that the helper is gone.
        drop(command);
        let link = Self { control };
        match link.ask(&Request::Confine(confinement)).await {
            Ok(()) => Ok(link),
            Err(error) => {
                drop(link);
                let complaint = String::from_utf8_lossy(&child.wait_with_output().await?.stderr).trim().to_owned();
                let cause = if complaint.is_empty() { error.to_string() } else { complaint };
                Err(io::Error::other(format!("the sandbox did not start: {cause}. `weft doctor` checks it")))
            }
        }
    }

    pub(super) async fn open(&self, request: &Request, streams: &[OwnedFd]) -> io::Result<Channel> {
        let (ours, theirs) = BlockingStream::pair()?;
        let descriptors: Vec<BorrowedFd> = [theirs.as_fd()].into_iter().chain(streams.iter().map(AsFd::as_fd)).collect();
        wire::send_descriptors(self.control.as_fd(), &descriptors)?;
        drop(theirs);
        ours.set_nonblocking(true)?;
        let mut stream = UnixStream::from_std(ours)?;
        stream.write_all(&wire::line(request)?).await?;
        Ok(Channel::new(stream))
    }

    pub(super) async fn ask<T: DeserializeOwned>(&self, request: &Request) -> io::Result<T> {
        self.open(request, &[]).await?.reply().await
    }

    pub(super) async fn descriptor(&self, request: &Request) -> io::Result<OwnedFd> {
        let stream = self.open(request, &[]).await?.stream.into_inner();
        let given = stream.async_io(Interest::READABLE, || wire::receive_descriptors(stream.as_fd())).await?;
        given.and_then(|mut descriptors| descriptors.pop()).ok_or_else(|| io::Error::other("the sandbox gave no descriptor"))
    }

    pub(super) fn is_closed(&self) -> bool {
        use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
        // The helper never writes here, so anything to read is the end.
        poll(&mut [PollFd::new(self.control.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1)
    }

    /// Asks the helper to end. `is_closed` tells when it has.
    pub(super) fn close(&self) {
        if let Err(error) = self.control.shutdown(Shutdown::Write) {
            log::debug!("the sandbox's helper had already ended: {error}");
        }
    }
}

impl Channel {
    fn new(stream: UnixStream) -> Self {
        Self { stream: BufReader::with_capacity(512, stream), line: Vec::new() }
    }

    /// Safe to cancel.
    pub(super) async fn reply<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        if self.stream.read_until(b'\n', &mut self.line).await? == 0 {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the sandbox has ended"));
        }
        Ok(serde_json::from_slice::<Result<T, Refusal>>(&std::mem::take(&mut self.line))??)
    }

    /// Waits until the helper has closed it. Safe to cancel.
    pub(super) async fn closed(&mut self) {
        while self.stream.read_until(b'\n', &mut self.line).await.is_ok_and(|read| read > 0) {}
    }

    pub(super) fn duplicate(&self) -> io::Result<Self> {
        Ok(Self::new(UnixStream::from_std(self.stream.get_ref().as_fd().try_clone_to_owned()?.into())?))
    }

    pub(super) async fn hang_up(&mut self) {
        if self.stream.get_mut().shutdown().await.is_ok() {
            self.closed().await;
        }
    }
}
