//! A policy's zones as a Seatbelt profile, for macOS. In a profile the last rule that matches decides.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use weft_protocol::permission::Need;

use super::guard::Pin;
use crate::rules::{Access, Rules};

pub(super) const PROGRAM: &str = "/usr/bin/sandbox-exec";

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm user-preference-read)
(allow signal process-info* (target same-sandbox))
(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|fd/[0-9]+|ttys[0-9]+)$"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.logger" "com.apple.FSEvents"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

const NETWORK: &str = r#"(allow network* (local ip) (remote ip))
(allow system-socket)
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"
  "com.apple.trustd.agent" "com.apple.networkd"))
"#;

pub(super) fn command(rules: &Rules, pins: &[Pin], helper: &Path) -> Command {
    let mut command = Command::new(PROGRAM);
    let mut profile = BASE.to_owned();
    if rules.policy.allows(&Need::Network) {
        profile.push_str(NETWORK);
    }
    let mut count = 0;
    // Paths travel as parameters, so that no name can be read as part of the profile.
    let mut rule = |effect: &str, filter: &str, path: &Path| {
        count += 1;
        let mut definition = OsString::from(format!("P{count}="));
        definition.push(path);
        command.arg("-D").arg(definition);
        writeln!(profile, r#"({effect} ({filter} (param "P{count}")))"#).expect("a string takes any text");
    };
    for zone in &rules.layout().zones {
        match zone.access {
            Access::Write => rule("allow file-read* file-write* network-bind network-outbound", "subpath", &zone.path),
            Access::Hidden => rule("deny file-read-data file-write*", "subpath", &zone.path),
            Access::Read | Access::Protected => {
                rule("allow file-read*", "subpath", &zone.path);
                rule("deny file-write*", "subpath", &zone.path);
            }
        }
    }
    for skills in rules.skill_folders() {
        rule("allow file-read*", "subpath", &skills);
    }
    for pin in pins {
        let (effect, filter) =
            if pin.read_only { ("deny file-write*", "subpath") } else { ("deny file-write-unlink", "literal") };
        rule(effect, filter, &pin.path);
    }
    command.arg("-p").arg(profile).arg(helper);
    command
}
