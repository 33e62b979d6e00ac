//! The small process that lives in a sandbox and starts its commands: the `weft` binary, started again.
//!
//! Its standard input is a socket to Weft. When that closes, however Weft ended, it kills all that it started.

#[cfg(target_os = "linux")]
mod connections;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod mounts;
mod serve;
mod tree;
pub(crate) mod wire;

use std::ffi::OsStr;

pub(crate) const SERVE_FLAG: &str = "--sandbox-helper";
#[cfg(target_os = "linux")]
pub(crate) const PIN_FLAG: &str = "--sandbox-pin";

#[cfg(target_os = "linux")]
pub(crate) use landlock::is_available as has_landlock;

pub(crate) fn run_if_asked() {
    let outcome = match std::env::args_os().nth(1).as_deref().and_then(OsStr::to_str) {
        Some(SERVE_FLAG) => serve::run(),
        #[cfg(target_os = "linux")]
        Some(PIN_FLAG) => mounts::pin(std::env::args_os().skip(2).collect()),
        _ => return,
    };
    if let Err(error) = &outcome {
        eprintln!("{error}");
    }
    std::process::exit(i32::from(outcome.is_err()));
}
