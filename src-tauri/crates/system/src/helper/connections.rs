//! The network boundary where there is no network namespace.
//!
//! Landlock knows ports but not hosts, so a seccomp filter hands every `connect` to a thread of the helper. That thread makes the
//! call itself, on its own copy of the address, which a command therefore cannot change after the check.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::net::IpAddr;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use nix::errno::Errno;
use nix::sys::socket::{UnixAddr, connect};
use parking_lot::Mutex;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule};

use super::tree;

pub(super) struct Supervisor {
    /// The folders whose sockets are the commands' own.
    pub own: Vec<PathBuf>,
    pub network: bool,
    pub ports: Arc<Mutex<Vec<u16>>>,
}

impl Supervisor {
    /// Filters the calling thread after `restrict` has confined it. The supervising thread starts first, and so stays outside.
    pub(super) fn oversee(self, restrict: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let (network, (sender, receiver)) = (self.network, mpsc::channel());
        std::thread::Builder::new().spawn(move || receiver.recv().map(|calls| Arc::new(self).listen(Arc::new(calls))))?;
        restrict()?;
        seccompiler::apply_filter(&refusals(network).map_err(io::Error::other)?).map_err(io::Error::other)?;
        sender.send(hand_over_connects()?).map_err(io::Error::other)
    }

    fn listen(self: Arc<Self>, calls: Arc<OwnedFd>) {
        loop {
            // SAFETY: the struct is plain integers, and the kernel wants it zeroed.
            let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: this request fills that struct.
            match Errno::result(unsafe { libc::ioctl(calls.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) }) {
                Ok(_) => {}
                Err(Errno::EINTR | Errno::ENOENT) => continue,
                Err(_) => return,
            }
            let (supervisor, calls) = (self.clone(), calls.clone());
            // A connection may take long, and must not hold up the others.
            std::thread::spawn(move || {
                let error = supervisor.connect(&call).map_or_else(|error| -error.raw_os_error().unwrap_or(libc::EACCES), |()| 0);
                let answer = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags: 0 };
                // SAFETY: this request reads that struct. It fails only if the caller is gone.
                unsafe { libc::ioctl(calls.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) };
            });
        }
    }

    fn connect(&self, call: &libc::seccomp_notif) -> io::Result<()> {
        let [descriptor, pointer, length, ..] = call.data.args;
        let caller = PathBuf::from(format!("/proc/{}", call.pid));
        let mut address = vec![0; (length as u32 as usize).min(size_of::<libc::sockaddr_storage>())];
        File::open(caller.join("mem"))?.read_exact_at(&mut address, pointer)?;
        let socket = borrow_descriptor(&caller, descriptor)?;
        let (family, rest) = address.split_first_chunk().ok_or(Errno::EINVAL)?;
        match i32::from(u16::from_ne_bytes(*family)) {
            libc::AF_UNIX => return self.connect_to_path(&socket, &caller, rest),
            libc::AF_INET => {
                self.check(rest, rest.get(2..).and_then(<[u8]>::first_chunk::<4>).map(|host| IpAddr::from(*host)))?
            }
            libc::AF_INET6 => {
                self.check(rest, rest.get(6..).and_then(<[u8]>::first_chunk::<16>).map(|host| IpAddr::from(*host)))?
            }
            libc::AF_UNSPEC | libc::AF_NETLINK => {}
            _ => return Err(Errno::EAFNOSUPPORT.into()),
        }
        // SAFETY: the pointer and the length are those of one buffer.
        Errno::result(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as u32) })?;
        Ok(())
    }

    fn check(&self, port: &[u8], host: Option<IpAddr>) -> Result<(), Errno> {
        let host = host.ok_or(Errno::EINVAL)?.to_canonical();
        let port = u16::from_be_bytes(*port.first_chunk().ok_or(Errno::EINVAL)?);
        if self.network {
            return Ok(());
        }
        if !host.is_loopback() && !host.is_unspecified() {
            return Err(Errno::ENETUNREACH);
        }
        let is_granted = self.ports.lock().contains(&port);
        (is_granted || tree::listeners().iter().any(|own| own.port() == port)).then_some(()).ok_or(Errno::ECONNREFUSED)
    }

    fn connect_to_path(&self, socket: &OwnedFd, caller: &Path, name: &[u8]) -> io::Result<()> {
        let name = name.split(|byte| *byte == 0).next().filter(|name| !name.is_empty()).ok_or(Errno::ECONNREFUSED)?;
        let path = caller.join("cwd").join(OsStr::from_bytes(name));
        let file =
            nix::fcntl::open(&path, nix::fcntl::OFlag::O_PATH | nix::fcntl::OFlag::O_CLOEXEC, nix::sys::stat::Mode::empty())?;
        let opened = PathBuf::from(format!("/proc/thread-self/fd/{}", file.as_raw_fd()));
        let real = opened.read_link()?;
        if !self.own.iter().any(|folder| real.starts_with(folder)) {
            return Err(Errno::EACCES.into());
        }
        Ok(connect(socket.as_raw_fd(), &UnixAddr::new(&opened)?)?)
    }
}

fn borrow_descriptor(thread: &Path, descriptor: u64) -> io::Result<OwnedFd> {
    let status = fs::read(thread.join("status"))?;
    let status = String::from_utf8_lossy(&status);
    let pid: i32 = status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok()).ok_or(Errno::ESRCH)?;
    // SAFETY: the call takes integers, and gives a new descriptor.
    let process = unsafe { owned(libc::syscall(libc::SYS_pidfd_open, pid, 0)) }?;
    // SAFETY: as above.
    unsafe { owned(libc::syscall(libc::SYS_pidfd_getfd, process.as_raw_fd(), descriptor as i32, 0)) }
}

/// # Safety
/// `result` must be that of a system call that makes a descriptor.
unsafe fn owned(result: libc::c_long) -> io::Result<OwnedFd> {
    // SAFETY: the caller's promise.
    Ok(unsafe { OwnedFd::from_raw_fd(Errno::result(result)? as i32) })
}

/// The ways to send without `connect`. A call for another architecture kills its process.
fn refusals(network: bool) -> Result<BpfProgram, seccompiler::BackendError> {
    let when = |tests: &[(u8, seccompiler::SeccompCmpOp, i32)]| {
        let test = |(index, op, value): &(u8, seccompiler::SeccompCmpOp, i32)| {
            SeccompCondition::new(*index, SeccompCmpArgLen::Dword, op.clone(), *value as u64)
        };
        SeccompRule::new(tests.iter().map(test).collect::<Result<_, _>>()?)
    };
    let datagrams = || when(&[(0, Eq, libc::AF_UNIX), (1, MaskedEq(0xf), libc::SOCK_DGRAM)]);
    let families = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].map(|family| (0, Ne, family));
    let mut sockets = vec![datagrams()?, when(&families)?];
    let mut rules = BTreeMap::from([(libc::SYS_io_uring_setup, Vec::new())]);
    if !network {
        for family in [libc::AF_INET, libc::AF_INET6] {
            for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW, libc::SOCK_SEQPACKET] {
                sockets.push(when(&[(0, Eq, family), (1, MaskedEq(0xf), kind)])?);
            }
            sockets.push(when(&[(0, Eq, family), (2, Ne, 0), (2, Ne, libc::IPPROTO_TCP)])?);
        }
        for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
            rules.insert(call, vec![when(&[(flags, MaskedEq(libc::MSG_FASTOPEN as u64), libc::MSG_FASTOPEN)])?]);
        }
    }
    rules.insert(libc::SYS_socket, sockets);
    let refusal = SeccompAction::Errno(libc::EACCES as u32);
    SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?.try_into()
}

/// Written out, because `seccompiler` has no action that notifies.
fn hand_over_connects() -> io::Result<OwnedFd> {
    const X32_CALLS: u32 = 0x4000_0000;
    let step = |code: u32, jt, jf, k| libc::sock_filter { code: code as u16, jt, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE, 3, 0, X32_CALLS),
        step(libc::BPF_JMP | libc::BPF_JEQ, 0, 1, libc::SYS_connect as u32),
        step(libc::BPF_RET, 0, 0, libc::SECCOMP_RET_USER_NOTIF),
        step(libc::BPF_RET, 0, 0, libc::SECCOMP_RET_ALLOW),
        step(libc::BPF_RET, 0, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the program outlives the call, which gives a new descriptor.
    unsafe {
        owned(libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER, &program))
    }
}
