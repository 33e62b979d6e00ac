//! What the app's processes (the shell, and WebKit's web and network processes) cost.

use std::fs::read_to_string;
use std::time::{SystemTime, UNIX_EPOCH};

use weft_tests::window::children;

const MILLISECONDS_A_TICK: f64 = 10.0;

fn tree(root: u32) -> Vec<u32> {
    children(root).into_iter().flat_map(tree).chain([root]).collect()
}

/// Numbered as in proc(5).
fn stat(pid: u32, field: usize) -> f64 {
    let line = read_to_string(format!("/proc/{pid}/stat")).unwrap();
    line.rsplit_once(") ").unwrap().1.split(' ').nth(field - 3).unwrap().parse().unwrap()
}

/// Proportional set size, which counts shared libraries once.
pub fn megabytes(root: u32) -> f64 {
    let kilobytes = |pid| -> f64 {
        let rollup = read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
        rollup.lines().find_map(|line| line.strip_prefix("Pss:")).unwrap().trim_end_matches("kB").trim().parse().unwrap()
    };
    tree(root).into_iter().map(kilobytes).sum::<f64>() * 1024.0 / 1e6
}

pub fn cpu_milliseconds(root: u32) -> f64 {
    tree(root).into_iter().map(|pid| (stat(pid, 14) + stat(pid, 15)) * MILLISECONDS_A_TICK).sum()
}

/// In Unix milliseconds, to the nearest tick.
pub fn started(pid: u32) -> f64 {
    let uptime: f64 = read_to_string("/proc/uptime").unwrap().split(' ').next().unwrap().parse().unwrap();
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64();
    (now - uptime) * 1000.0 + stat(pid, 22) * MILLISECONDS_A_TICK
}
