//! The helper's loop.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::unistd::{AccessFlags, Pid, access};
use parking_lot::Mutex;
use serde::Serialize;

use super::tree::{self, Tree};
use super::wire::{self, Confinement, Refusal, Request, Spawn};
use crate::process::Exit;

/// Where the handler of SIGCHLD writes, to wake the loop.
static WAKER: AtomicI32 = AtomicI32::new(-1);

struct Started {
    tree: Tree,
    channel: UnixStream,
    has_exited: bool,
}

#[derive(Default)]
struct Helper {
    commands: Vec<Started>,
    count: u64,
    reachable_ports: Arc<Mutex<Vec<u16>>>,
}

pub(super) fn run() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        nix::sys::prctl::set_child_subreaper(true)?;
        // Commands run as the same user, and must not be able to take over the socket to Weft.
        nix::sys::prctl::set_dumpable(false)?;
    }
    let mut helper = Helper::default();
    let outcome = helper.serve(io::stdin().as_fd(), &watch_children()?);
    // The kernel kills the rest of a namespace with its first process.
    if std::process::id() != 1 {
        tree::kill(|| helper.commands.iter().map(|command| command.tree.group()).chain(tree::descendants()).collect());
    }
    outcome
}

fn watch_children() -> io::Result<UnixStream> {
    extern "C" fn wake(_: libc::c_int) {
        let errno = Errno::last_raw();
        // SAFETY: `write` may be called in a handler, and the buffer holds the one byte.
        unsafe { libc::write(WAKER.load(Ordering::Relaxed), b"c".as_ptr().cast(), 1) };
        Errno::set_raw(errno);
    }
    let (woken, waker) = UnixStream::pair()?;
    waker.set_nonblocking(true)?;
    WAKER.store(waker.into_raw_fd(), Ordering::Relaxed);
    let action = SigAction::new(SigHandler::Handler(wake), SaFlags::SA_RESTART | SaFlags::SA_NOCLDSTOP, SigSet::empty());
    // SAFETY: the handler only writes to a socket.
    unsafe { sigaction(Signal::SIGCHLD, &action) }?;
    Ok(woken)
}

impl Helper {
    fn serve(&mut self, control: BorrowedFd, mut woken: &UnixStream) -> io::Result<()> {
        loop {
            let sockets = [control, woken.as_fd()].into_iter().chain(self.commands.iter().map(|command| command.channel.as_fd()));
            let mut polled: Vec<PollFd> = sockets.map(|socket| PollFd::new(socket, PollFlags::POLLIN)).collect();
            match poll(&mut polled, PollTimeout::NONE) {
                Err(Errno::EINTR) => continue,
                outcome => outcome?,
            };
            let ready: Vec<bool> = polled.iter().map(|socket| socket.any().unwrap_or(true)).collect();
            for index in (0..self.commands.len()).rev().filter(|index| ready[index + 2]) {
                let command = self.commands.swap_remove(index);
                tree::kill(|| command.tree.members());
            }
            if ready[1] && woken.read(&mut [0; 256])? > 0 {
                self.reap();
            }
            if ready[0] {
                let Some(descriptors) = wire::receive_descriptors(control)? else { return Ok(()) };
                // A request that fails here was given up by Weft, or its socket's end tells Weft so.
                drop(self.answer(descriptors));
            }
        }
    }

    fn reap(&mut self) {
        let (ended, has_children) = tree::reap();
        let may_linger = has_children || !cfg!(target_os = "linux");
        self.commands.retain_mut(|command| {
            let code = ended.iter().find(|(pid, _)| *pid == command.tree.leader).map(|(_, code)| *code);
            if code.is_none() && !command.has_exited {
                return true;
            }
            let lingers = may_linger && !command.tree.members().is_empty();
            if let Some(code) = code.filter(|_| !command.has_exited) {
                command.has_exited = true;
                // If Weft has hung up, the next poll says so.
                drop(reply(&command.channel, Ok(Exit { code, lingers })));
            }
            lingers
        });
    }

    fn answer(&mut self, descriptors: Vec<OwnedFd>) -> io::Result<()> {
        let mut descriptors = descriptors.into_iter();
        let channel = UnixStream::from(descriptors.next().ok_or(io::ErrorKind::InvalidData)?);
        let mut line = Vec::new();
        BufReader::new(&channel).read_until(b'\n', &mut line)?;
        let give = |descriptor: OwnedFd| wire::send_descriptors(channel.as_fd(), &[descriptor.as_fd()]);
        match serde_json::from_slice(&line)? {
            Request::Confine(confinement) => reply(&channel, self.confine(confinement)),
            Request::Spawn(spawn) => match self.spawn(spawn, descriptors.collect()) {
                Ok(tree) => {
                    let outcome = reply(&channel, Ok(()));
                    self.commands.push(Started { tree, channel, has_exited: false });
                    outcome
                }
                Err(error) => reply::<()>(&channel, Err(error)),
            },
            Request::Listeners => reply(&channel, Ok(tree::listeners())),
            Request::Reach(ports) => {
                *self.reachable_ports.lock() = ports;
                reply(&channel, Ok(()))
            }
            Request::Socket { v6 } => {
                let family = if v6 { AddressFamily::Inet6 } else { AddressFamily::Inet };
                give(socket(family, SockType::Stream, SockFlag::empty(), None)?)
            }
            Request::Mounts => give(std::fs::File::open("/proc/self/ns/mnt")?.into()),
        }
    }

    fn confine(&self, confinement: Confinement) -> io::Result<()> {
        match confinement {
            Confinement::Nothing => Ok(()),
            #[cfg(target_os = "linux")]
            Confinement::Sockets { own } => super::landlock::restrict_sockets(&own),
            #[cfg(target_os = "linux")]
            Confinement::Landlock { readable, writable, network } => {
                let supervisor =
                    super::connections::Supervisor { own: writable.clone(), network, ports: self.reachable_ports.clone() };
                supervisor.oversee(|| super::landlock::restrict(&readable, &writable))
            }
            #[cfg(not(target_os = "linux"))]
            _ => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    fn spawn(&mut self, spawn: Spawn, streams: Vec<OwnedFd>) -> io::Result<Tree> {
        let [stdin, stdout, stderr] = <[OwnedFd; 3]>::try_from(streams).map_err(|_| io::ErrorKind::InvalidInput)?;
        let (program, arguments) = spawn.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        self.count += 1;
        let mark = format!("{}.{}", std::process::id(), self.count);
        let mut command = Command::new(locate(program, &spawn).unwrap_or_else(|| program.into()));
        command.arg0(program).args(arguments).current_dir(spawn.cwd).env_clear().envs(spawn.env).env(tree::MARK, &mark);
        command.stdin(stdin).stdout(stdout).stderr(stderr);
        if spawn.terminal {
            let take_terminal = || {
                nix::unistd::setsid()?;
                // SAFETY: this request takes a plain integer.
                Errno::result(unsafe { libc::ioctl(0, libc::TIOCSCTTY as _, 0) })?;
                Ok(())
            };
            // SAFETY: it makes two system calls and allocates nothing.
            unsafe { command.pre_exec(take_terminal) };
        } else {
            // The helper has no terminal, so a group is enough, and it needs no fork.
            command.process_group(0);
        }
        Ok(Tree { leader: Pid::from_raw(command.spawn()?.id().cast_signed()), mark })
    }
}

/// Given a bare name and another PATH than its own, `Command` forks, which is slower than `posix_spawn`.
fn locate(program: &str, spawn: &Spawn) -> Option<PathBuf> {
    let (_, path) = spawn.env.iter().rfind(|(name, _)| name == "PATH").filter(|_| !program.contains('/'))?;
    let mut files = std::env::split_paths(path).map(|folder| spawn.cwd.join(folder).join(program));
    files.find(|file| access(file, AccessFlags::X_OK).is_ok() && file.is_file())
}

fn reply<T: Serialize>(mut channel: &UnixStream, outcome: io::Result<T>) -> io::Result<()> {
    channel.write_all(&wire::line(&outcome.map_err(Refusal::from))?)
}
