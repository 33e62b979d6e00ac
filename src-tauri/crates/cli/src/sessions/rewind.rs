//! `weft sessions rewind`.

use anyhow::{bail, ensure};
use clap::Args;
use weft_host::Host;
use weft_protocol::changes::{ApplyRewind, FileAction, PlannedFile, PreviewRewind, UndoRewind};

use crate::text::{confirm, plain};

#[derive(Args)]
pub struct Rewind {
    id: String,
    /// Counted from 1
    #[arg(long, required_unless_present = "undo")]
    turn: Option<u32>,
    /// Leave the conversation as it is
    #[arg(long, conflicts_with = "conversation_only")]
    files_only: bool,
    /// Leave the files as they are
    #[arg(long)]
    conversation_only: bool,
    /// Also take back conflicts and uncertain changes, over what others did
    #[arg(long)]
    overwrite: bool,
    /// Undo the latest rewind instead
    #[arg(long, conflicts_with_all = ["turn", "files_only", "conversation_only", "overwrite"])]
    undo: bool,
    /// Do it without asking
    #[arg(long, short)]
    yes: bool,
}

impl Rewind {
    pub async fn run(self, host: &Host) -> anyhow::Result<()> {
        let (session, files, conversation) = (self.id, !self.conversation_only, !self.files_only);
        let Some(turn) = self.turn else {
            let undone = host.call(UndoRewind { session }).await?;
            print_files(&undone.files);
            if let Some(fork) = undone.kept_as {
                println!("The turns made since the rewind are kept as session {fork}.");
            }
            return conclude(&undone.files, "The rewind is undone.");
        };
        let mut plan = host.call(PreviewRewind { session: session.clone(), turn }).await?;
        let mut overwrite = Vec::new();
        for file in plan.files.iter_mut().filter(|file| self.overwrite && is_disputed(file)) {
            file.action = FileAction::Restore;
            overwrite.push(file.path.clone());
        }
        if !self.yes {
            if files {
                print_files(&plan.files);
                plan.not_covered.iter().for_each(|path| println!("  not covered  {}", plain(path)));
            }
            if conversation {
                println!("Turns that leave the conversation: {}.", plan.turns);
            }
            if !confirm("Rewind?") {
                bail!("Nothing was changed. Pass --yes to rewind.");
            }
        }
        let done = host.call(ApplyRewind { session: session.clone(), turn, files, conversation, overwrite }).await?;
        if self.yes || done.files.iter().any(|file| file.error.is_some()) {
            print_files(&done.files);
        }
        if done.files.iter().any(is_disputed) {
            println!("Conflicts and uncertain changes were left alone. --overwrite takes them back too.");
        }
        conclude(&done.files, &format!("Rewound to before turn {turn}. `weft sessions rewind {session} --undo` undoes this."))
    }
}

fn is_disputed(file: &PlannedFile) -> bool {
    matches!(file.action, FileAction::Conflict | FileAction::Uncertain)
}

fn print_files(files: &[PlannedFile]) {
    for PlannedFile { path, action, error } in files {
        let action = match action {
            FileAction::Restore => "restore",
            FileAction::Remove => "remove",
            FileAction::Merge => "merge",
            FileAction::Conflict => "conflict",
            FileAction::Uncertain => "uncertain",
            FileAction::NotCovered => "not covered",
            FileAction::Failed => "failed",
        };
        println!("  {action:11}  {}{}", plain(path), error.as_ref().map(|error| format!(": {error}")).unwrap_or_default());
    }
}

fn conclude(files: &[PlannedFile], success: &str) -> anyhow::Result<()> {
    ensure!(files.iter().all(|file| file.action != FileAction::Failed), "Some files could not be restored; the others were.");
    println!("{success}");
    Ok(())
}
