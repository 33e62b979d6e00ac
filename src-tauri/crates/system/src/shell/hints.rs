//! The kernel refuses in words that do not name the sandbox. These do, so that the model asks and does not flail.

use weft_protocol::permission::{Need, Permission};

use crate::rules::Rules;

const LAST_BYTES: usize = 1500;

const NO_NETWORK: &[&str] = &[
    "network is unreachable",
    "could not resolve host",
    "couldn't resolve host",
    "failure in name resolution",
    "name or service not known",
    "failed to lookup address",
    "EAI_AGAIN",
    "ENETUNREACH",
    "ENOTFOUND",
    "no such host",
    "dial tcp",
    "unknownhostexception",
];
const NO_PORT: &[&str] = &["connection refused", "ECONNREFUSED", "couldn't connect to", "could not connect to"];
const NO_WRITE: &[&str] = &["read-only file system", "EROFS", "npm error code EACCES"];
/// Git may go on, and even claim that a branch now tracks another.
const NO_GIT_CONFIG: &[&str] = &["could not write config file"];
/// Deleting a branch tries that too, and has no need to.
const NO_MATTER: &[&str] = &["warning: update of config-file failed"];
/// These have many other causes, so they count only when the command failed.
const REFUSED: &[&str] = &["permission denied", "operation not permitted", "EACCES", "resource busy"];
const NO_CREDENTIALS: &[&str] = &[
    "(publickey",
    "host key verification failed",
    "could not read username",
    "unable to locate credentials",
    "docker daemon",
    "docker.sock",
    "gpg failed to sign",
    "gh auth login",
    "no new privileges",
];

/// What may have stopped a command that printed `output`.
pub(crate) fn boundary_met(rules: &Rules, output: &str, failed: bool) -> Option<String> {
    if !rules.is_confined() {
        return None;
    }
    // A command that went well may just have shown a file with these words; a failure behind a pipe ends the output.
    let output = if failed { output } else { &output[output.ceil_char_boundary(output.len().saturating_sub(LAST_BYTES))..] };
    let lowercase = output.to_ascii_lowercase();
    // Error codes keep their capitals, or ENOTFOUND would be found in ModuleNotFoundError.
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lowercase.contains(phrase) || output.contains(phrase));
    let is_offline = !rules.policy.allows(&Need::Network);
    let mut limits = Vec::new();
    if is_offline && says(NO_NETWORK) {
        limits.push("has no network (\"network\")".to_owned());
    } else if is_offline && says(NO_PORT) {
        limits.push(
            "reaches only servers that your commands started (\"port:N\" for another local one, or \"network\")".to_owned(),
        );
    }
    let is_refused = says(NO_WRITE) || failed && says(REFUSED);
    if says(NO_CREDENTIALS) && failed {
        limits.push("hides credentials and other programs' sockets (\"unconfined\")".to_owned());
    } else if is_refused && rules.policy.permission == Permission::ReadOnly {
        limits.push("is read-only in this session (\"workspace-write\")".to_owned());
    } else if says(NO_GIT_CONFIG) && !says(NO_MATTER) || is_refused && says(&[".git/config", ".git/hooks", ".git'", ".git:"]) {
        limits.push("protects .git, its config and its hooks (\"unconfined\"; `git -c name=value` needs nothing)".to_owned());
    } else if is_refused {
        limits.push("allows writing only in the workspace, $TMPDIR and download caches (\"folder:PATH\")".to_owned());
    }
    (!limits.is_empty()).then(|| {
        format!(
            "The sandbox {}. If that is what stopped the command and the task needs it, repeat the call with that value as \
             sandbox_permissions and a justification, and the user is asked.",
            limits.join(", and ")
        )
    })
}
