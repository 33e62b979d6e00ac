//! Tells the model where it is, and what its calls may do.

use async_trait::async_trait;
use parking_lot::Mutex;
use weft_contracts::agent::AgentRef;
use weft_contracts::prompt::ContextSource;
use weft_protocol::permission::{Need, Permission};

pub(super) struct Environment;

/// The lines that need the disk or the clock, as of the turn's start.
#[derive(Default)]
struct Surroundings(Mutex<String>);

#[async_trait]
impl ContextSource for Environment {
    async fn current(&self, agent: &AgentRef, turn_start: bool) -> Option<String> {
        let (slot, policy) = (agent.slots().get::<Surroundings>(), agent.policy());
        let mut surroundings = slot.0.lock();
        if turn_start || surroundings.is_empty() {
            let is_repository = policy.workspace.ancestors().any(|folder| folder.join(".git").exists());
            *surroundings = format!(
                "Workspace: {} ({} git repository)\nPlatform: {} {}\nDate: {}",
                policy.workspace.display(),
                if is_repository { "in a" } else { "not a" },
                std::env::consts::OS,
                std::env::consts::ARCH,
                // Not jiff, which would cost each start a listing of the whole zone database.
                chrono::Local::now().format("%A %Y-%m-%d (UTC%:z)"),
            );
        }
        let boundary = match policy.permission {
            Permission::ReadOnly => "read-only. Nothing can be written, and commands have no network.",
            Permission::WorkspaceWrite => {
                "you can write in the workspace, a temp folder of your own ($TMPDIR) and build tools' download caches, but not \
                 .git/config or hooks. Commands have no network, except to servers that they start; ask for it up front when \
                 one downloads."
            }
            Permission::FullAccess => {
                return Some(format!("{surroundings}\nSandbox: none. Commands have the user's full access."));
            }
        };
        let grants: Vec<String> = policy.grants.iter().filter(|need| need.shapes_sandbox()).map(Need::to_string).collect();
        let granted = if grants.is_empty() { String::new() } else { format!("\nThe user also lets you: {}.", grants.join("; ")) };
        Some(format!("{surroundings}\nSandbox: {boundary}{granted}"))
    }
}
