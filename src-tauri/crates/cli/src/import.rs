//! `weft import`.

use std::path::PathBuf;

use anyhow::bail;
use clap::Subcommand;
use weft_host::Host;
use weft_protocol::import::{ImportDsh, ImportOutcome, ImportedItem, ImportedKind};

use crate::text::plain;

#[derive(Subcommand)]
pub enum Import {
    /// Add the sessions, presets and providers of a DeepSeek Harness home; it is only read
    Dsh {
        /// By default $DSH_HOME, or else ~/.dsh
        dir: Option<PathBuf>,
        #[arg(long)]
        json: bool,
    },
}

impl Import {
    pub async fn run(self, host: &Host) -> anyhow::Result<()> {
        let Self::Dsh { dir, json } = self;
        let items = host.call(ImportDsh { folder: dir }).await?;
        if json {
            println!("{}", serde_json::to_string(&items)?);
        } else {
            print_report(&items);
        }
        if let Some(first) = items.first().filter(|_| items.iter().all(|item| item.outcome == ImportOutcome::Failed)) {
            bail!("Nothing could be imported. {}: {}", first.id, first.note.as_deref().unwrap_or_default());
        }
        Ok(())
    }
}

fn print_report(items: &[ImportedItem]) {
    for (kind, name) in
        [(ImportedKind::Provider, "Providers"), (ImportedKind::Preset, "Presets"), (ImportedKind::Session, "Sessions")]
    {
        let of_kind = || items.iter().filter(|item| item.kind == kind);
        let [added, present, failed] = [ImportOutcome::Added, ImportOutcome::Present, ImportOutcome::Failed]
            .map(|outcome| of_kind().filter(|item| item.outcome == outcome).count());
        println!("{name}: {added} added, {present} here already, {failed} failed");
        for (id, note) in of_kind().filter_map(|item| Some((&item.id, item.note.as_ref()?))) {
            println!("{}", plain(&format!("  {id}: {note}")));
        }
    }
}
