//! `weft presets`.

use std::path::PathBuf;

use anyhow::bail;
use clap::Subcommand;
use weft_host::Host;
use weft_protocol::presets::{
    CheckPreset, CopyPreset, DeletePreset, ExportPreset, ImportPreset, ListPresets, MakeDefaultPreset, PowerKind, PresetSummary,
    ReadPreset, RenamePreset, ReviewPreset,
};

use crate::text::{confirm, count, plain};

#[derive(Subcommand)]
pub enum Presets {
    /// List the built-in presets and your own; `*` marks the default
    List {
        #[arg(long)]
        json: bool,
    },
    /// Print a preset's rows
    Show { id: String },
    /// Make an editable copy, and print its folder
    Copy {
        from: String,
        id: String,
        /// The name to show
        #[arg(long)]
        name: Option<String>,
    },
    /// Load a preset on trial, and report what is wrong with it
    Check { id: String },
    /// Change the name that is shown
    Rename { id: String, name: String },
    /// Use a preset for new sessions
    Default { id: String },
    /// Move a preset to the trash
    Delete { id: String },
    /// Write a preset as one file
    Export { id: String, file: PathBuf },
    /// Show what an exported preset may do, then add it
    Import {
        file: PathBuf,
        /// In place of the id that it had
        #[arg(long)]
        id: Option<String>,
        /// Add it without asking
        #[arg(long)]
        yes: bool,
    },
}

impl Presets {
    pub async fn run(self, host: &Host) -> anyhow::Result<()> {
        match self {
            Self::List { json: true } => println!("{}", serde_json::to_string(&host.call(ListPresets {}).await?)?),
            Self::List { json: false } => print_list(&host.call(ListPresets {}).await?),
            Self::Show { id } => print!("{}", host.call(ReadPreset { id }).await?.text),
            Self::Copy { from, id, name } => println!("{}", host.call(CopyPreset { from, id, name }).await?.display()),
            Self::Check { id } => {
                let problems = host.call(CheckPreset { id: id.clone(), text: None }).await?;
                if !problems.is_empty() {
                    bail!(
                        "The preset `{id}` is broken:{}",
                        problems.iter().map(|problem| format!("\n{problem}")).collect::<String>()
                    );
                }
                println!("The preset `{id}` loads.");
            }
            Self::Rename { id, name } => host.call(RenamePreset { id, name }).await?,
            Self::Default { id } => host.call(MakeDefaultPreset { id }).await?,
            Self::Delete { id } => host.call(DeletePreset { id }).await?,
            Self::Export { id, file } => host.call(ExportPreset { id, path: file }).await?,
            Self::Import { file, id, yes } => import(host, file, id, yes).await?,
        }
        Ok(())
    }
}

fn print_list(presets: &[PresetSummary]) {
    let width = presets.iter().map(|preset| preset.id.len()).max().unwrap_or(0);
    for preset in presets {
        let about = match (&preset.problem, preset.name == preset.id) {
            (Some(problem), _) => format!("BROKEN: {problem}"),
            (None, true) => preset.description.clone(),
            (None, false) => format!("{}. {}", preset.name, preset.description),
        };
        let (mark, kind) = (if preset.is_default { '*' } else { ' ' }, if preset.built_in { "built-in" } else { "yours" });
        println!("{}", plain(&format!("{mark} {:width$}  {kind:8}  {}", preset.id, about.replace('\n', " "))));
    }
}

async fn import(host: &Host, path: PathBuf, id: Option<String>, is_agreed: bool) -> anyhow::Result<()> {
    let review = host.call(ReviewPreset { path: path.clone() }).await?;
    println!("{}", plain(&format!("`{}` holds {}. In its sessions it:", review.name, count(review.files.len(), "file"))));
    for power in &review.powers {
        let what = match power.kind {
            PowerKind::Process => "starts, outside the sandbox",
            PowerKind::Server => "may send data to",
            PowerKind::Script => "runs the plugin",
            PowerKind::Skill => "gives the model the skill",
            PowerKind::BuiltIn => "loads the built-ins",
        };
        println!("  {what}: {}", plain(&power.detail).replace('\n', "\\n"));
    }
    if !is_agreed && !confirm("Import it?") {
        bail!("Nothing was imported. Pass --yes to accept it.");
    }
    let id = id.unwrap_or(review.id);
    host.call(ImportPreset { path, id: id.clone(), digest: review.digest }).await?;
    println!("Imported as `{id}`.");
    Ok(())
}
