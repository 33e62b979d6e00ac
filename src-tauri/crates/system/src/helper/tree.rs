//! Finding and ending the processes that a helper's commands started. Without `/proc`, only process groups are known.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use bstr::ByteSlice;
use nix::sys::signal::{self, Signal};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

/// An environment variable that ties a daemon, which has left its group and its parent, to the command that started it.
pub(super) const MARK: &str = "WEFT_COMMAND";

const PAUSE: Duration = Duration::from_millis(5);
/// Pauses between asking processes to end, so that git can remove its locks, and killing them.
const GRACE: usize = 20;
const KILL_ROUNDS: usize = 40;

pub(super) struct Tree {
    pub leader: Pid,
    pub mark: String,
}

struct Entry {
    pid: i32,
    group: i32,
    session: i32,
}

impl Tree {
    /// The whole process group, as `kill` takes it.
    pub(super) fn group(&self) -> Pid {
        Pid::from_raw(-self.leader.as_raw())
    }

    pub(super) fn members(&self) -> Vec<Pid> {
        if !cfg!(target_os = "linux") {
            return signal::kill(self.group(), None).is_ok().then(|| self.group()).into_iter().collect();
        }
        let (leader, mark, table) = (self.leader.as_raw(), format!("{MARK}={}\0", self.mark), children_by_parent());
        let is_marked = |pid| fs::read(format!("/proc/{pid}/environ")).is_ok_and(|variables| variables.contains_str(&mark));
        let tops = table.get(&own_pid()).into_iter().flatten();
        let tops = tops.filter(|entry| [entry.pid, entry.group, entry.session].contains(&leader) || is_marked(entry.pid));
        with_descendants(tops.map(|entry| entry.pid).collect(), &table)
    }
}

fn own_pid() -> i32 {
    Pid::this().as_raw()
}

pub(super) fn descendants() -> Vec<Pid> {
    with_descendants(vec![own_pid()], &children_by_parent()).split_off(1)
}

fn with_descendants(mut pids: Vec<i32>, table: &HashMap<i32, Vec<Entry>>) -> Vec<Pid> {
    let mut next = 0;
    while let Some(&parent) = pids.get(next) {
        pids.extend(table.get(&parent).into_iter().flatten().map(|entry| entry.pid));
        next += 1;
    }
    pids.into_iter().map(Pid::from_raw).collect()
}

fn children_by_parent() -> HashMap<i32, Vec<Entry>> {
    let read = |folder: fs::DirEntry| {
        let pid: i32 = folder.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(folder.path().join("stat")).ok()?;
        let mut fields = stat.rsplit_once_str(") ")?.1.to_str().ok()?.split(' ');
        fields.next().filter(|state| *state != "Z")?;
        let mut number = || fields.next()?.parse::<i32>().ok();
        Some((number()?, Entry { pid, group: number()?, session: number()? }))
    };
    let mut table: HashMap<i32, Vec<Entry>> = HashMap::new();
    for (parent, entry) in fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read) {
        table.entry(parent).or_default().push(entry);
    }
    table
}

/// Asks `victims` afresh in each round, since they may fork meanwhile.
pub(super) fn kill(victims: impl Fn() -> Vec<Pid>) {
    for round in 0..GRACE + KILL_ROUNDS {
        let signal = (round >= GRACE).then_some(Signal::SIGKILL).or((round == 0).then_some(Signal::SIGTERM));
        if victims().into_iter().filter(|victim| signal::kill(*victim, signal).is_ok()).count() == 0 {
            return;
        }
        std::thread::sleep(PAUSE);
    }
}

/// The children that have ended, with their exit codes, and whether any is left.
pub(super) fn reap() -> (Vec<(Pid, i32)>, bool) {
    let mut ended = Vec::new();
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::Exited(pid, code)) => ended.push((pid, code)),
            Ok(WaitStatus::Signaled(pid, signal, _)) => ended.push((pid, 128 + signal as i32)),
            Ok(_) => return (ended, true),
            Err(_) => return (ended, false),
        }
    }
}

/// Where this helper's processes listen for TCP connections.
pub(super) fn listeners() -> Vec<SocketAddr> {
    let descriptors = descendants().into_iter().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/fd"))).flatten().flatten();
    let socket = |entry: fs::DirEntry| {
        Some(entry.path().read_link().ok()?.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.to_owned())
    };
    let sockets: HashSet<String> = descriptors.filter_map(socket).collect();
    // The tables are slow to read.
    if sockets.is_empty() {
        return Vec::new();
    }
    let listener = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, "0A", _, _, _, _, _, inode, ..] if sockets.contains(inode) => address(local),
        _ => None,
    };
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(fs::read_to_string);
    tables.flat_map(|table| table.lines().filter_map(listener).collect::<Vec<_>>()).collect()
}

/// `0100007F:1F90`: words in the machine's byte order, and a port.
fn address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.split_once(':')?;
    let words = host.as_bytes().chunks(8).filter_map(|word| u32::from_str_radix(word.to_str().ok()?, 16).ok());
    let bytes: Vec<u8> = words.flat_map(u32::to_ne_bytes).collect();
    let host = <[u8; 4]>::try_from(&*bytes).map(IpAddr::from).or_else(|_| <[u8; 16]>::try_from(&*bytes).map(IpAddr::from));
    Some(SocketAddr::new(host.ok()?.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}
