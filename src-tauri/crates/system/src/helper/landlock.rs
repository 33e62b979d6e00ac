//! Confinement that needs no namespace. It holds for the calling thread and all that it starts.

use std::io;
use std::path::PathBuf;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};
use nix::errno::Errno;

/// Before this, a file could be truncated anywhere.
const OLDEST: ABI = ABI::V3;
const NEWEST: ABI = ABI::V9;

const DEVICES: [&str; 9] =
    ["/dev/ptmx", "/dev/pts", "/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/random", "/dev/urandom", "/dev/shm"];

fn required() -> Result<Ruleset, RulesetError> {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::from_all(OLDEST))
}

pub(crate) fn is_available() -> bool {
    required().and_then(Ruleset::create).is_ok()
}

pub(super) fn restrict(readable: &[PathBuf], writable: &[PathBuf]) -> io::Result<()> {
    let apply = || {
        required()?
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(AccessFs::from_all(NEWEST))?
            .scope(Scope::from_all(NEWEST))?
            .create()?
            .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
            .add_rules(path_beneath_rules(readable, AccessFs::from_read(NEWEST)))?
            .add_rules(path_beneath_rules(writable, AccessFs::from_all(NEWEST)))?
            .add_rules(path_beneath_rules(DEVICES, AccessFs::from_all(NEWEST)))?
            .restrict_self()
    };
    apply().map_err(io::Error::other)?;
    drop_privileges()
}

/// A read-only mount does not stop a connection to a socket on it, and a shared network shares its abstract sockets.
pub(super) fn restrict_sockets(own: &[PathBuf]) -> io::Result<()> {
    let knows = |access| Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(access).is_ok();
    let apply = || {
        let scoped = Ruleset::default().scope(Scope::AbstractUnixSocket)?;
        if !knows(AccessFs::ResolveUnix) {
            return scoped.create()?.restrict_self();
        }
        // Any rule about files forbids moving one between folders, unless that is allowed in so many words.
        scoped
            .handle_access(AccessFs::ResolveUnix | AccessFs::Refer)?
            .create()?
            .add_rules(path_beneath_rules(["/"], AccessFs::Refer))?
            .add_rules(path_beneath_rules(own, AccessFs::ResolveUnix))?
            .restrict_self()
    };
    apply().map(drop).map_err(io::Error::other)
}

/// Root keeps what it needs to work on other users' files, and nothing that reaches past Landlock.
fn drop_privileges() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    const CHOWN_DAC_OVERRIDE_AND_FOWNER: u32 = 0b1011;
    let (mut header, mut sets) = ([VERSION_3, 0], [0_u32; 6]);
    // SAFETY: version 3 takes a header of two words and two sets of three.
    Errno::result(unsafe { libc::syscall(libc::SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr()) })?;
    let kept = sets[1] & CHOWN_DAC_OVERRIDE_AND_FOWNER;
    let sets = [kept, kept, 0, 0, 0, 0];
    // SAFETY: as above.
    Errno::result(unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), sets.as_ptr()) })?;
    Ok(())
}
