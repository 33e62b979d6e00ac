//! Defining, running and saving a session's plugins.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use weft_contracts::tool::Call;
use weft_kernel::KernelError;
use weft_protocol::card::Card;
use weft_protocol::plugins::PluginChange;
use weft_protocol::presets::{AddPresetRow, EditPresetRow, RowChange};

use super::{Creator, Offering, inspect, presets};
use crate::plugin::package::{ENTRY, write_folder};
use crate::plugin::recipe::Recipe;
use crate::plugin::runtime::{ALLOW, storage_of};
use crate::plugin::workshop::Draft;
use crate::plugin::{capability, storage};

pub fn offer(offer: &Offering) -> Result<(), KernelError> {
    offer.tool(
        "cordis_define",
        "Checks and stores a new version of a plugin of this session. Nothing runs until cordis_run.",
        define,
    )?;
    offer.tool(
        "cordis_run",
        "Runs a version (default: the newest) in place of the running one, which comes back if it fails. \
         Its tools are offered from your next request.",
        run,
    )?;
    offer.tool("cordis_stop", "Stops a plugin and removes all that it registered. Its versions stay.", stop)?;
    offer.tool("cordis_undefine", "Stops a plugin and forgets its versions, grants and storage.", undefine)?;
    offer.tool(
        "cordis_save",
        "Keeps the running version, if the user agrees: installed for all sessions, or in a user's preset.",
        save,
    )
}

#[derive(Deserialize, JsonSchema)]
struct Define {
    /// Such as `word-count`.
    id: String,
    purpose: String,
    /// A TypeScript module with `export function apply(ctx)`.
    code: String,
    /// Any of tool:NAME, http:HOST, storage, watch, guard. The user is asked for them.
    capabilities: Option<Vec<String>>,
}

async fn define(creator: Arc<Creator>, Define { id, purpose, code, capabilities }: Define, call: Call) -> Result<String, String> {
    let version = creator.workshop(&call).define(id.clone(), purpose, code, capabilities.unwrap_or_default()).await?;
    Ok(format!("Stored version {version} of {id}. Start it with cordis_run."))
}

#[derive(Deserialize, JsonSchema)]
struct Run {
    id: String,
    version: Option<u32>,
}

fn card_of(recipe: &Recipe) -> Card {
    let (package, capabilities) = (&recipe.package, recipe.capabilities.iter().cloned().collect());
    Card::Plugin { id: package.id.clone(), purpose: package.purpose.clone(), capabilities, source: package.files[ENTRY].clone() }
}

async fn run(creator: Arc<Creator>, Run { id, version }: Run, call: Call) -> Result<String, String> {
    let workshop = creator.workshop(&call);
    let Draft { version, package, granted, .. } = workshop.draft(&id, |_| version).await?;
    let mut allow = Vec::new();
    // A module that cannot be read fails below, where the failure is recorded.
    if let Ok(recipe) = Recipe::read(&creator.runtime, package).await
        && !recipe.capabilities.is_subset(&granted)
    {
        allow.extend(recipe.capabilities.difference(&granted).cloned());
        creator.approve(&call, format!("run the plugin {id} with {}", capability::list(&allow)), card_of(&recipe)).await?;
    }
    workshop.change(&id, PluginChange::Run { version: Some(version), allow }).await?;
    Ok(workshop.views().await.iter().filter(|view| view.id == id).map(inspect::describe).collect())
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    id: String,
}

async fn stop(creator: Arc<Creator>, Named { id }: Named, call: Call) -> Result<String, String> {
    creator.workshop(&call).change(&id, PluginChange::Stop).await.map(|()| format!("Stopped {id}."))
}

async fn undefine(creator: Arc<Creator>, Named { id }: Named, call: Call) -> Result<String, String> {
    creator.workshop(&call).change(&id, PluginChange::Remove).await.map(|()| format!("Forgot {id}."))
}

#[derive(Deserialize, JsonSchema)]
struct Save {
    id: String,
    preset: Option<String>,
}

async fn save(creator: Arc<Creator>, Save { id, preset }: Save, call: Call) -> Result<String, String> {
    creator.check_may_write(&call)?;
    let (runtime, workshop) = (&*creator.runtime, creator.workshop(&call));
    let mut running = None;
    let pick = |version| {
        running = version;
        version
    };
    let Draft { version, package, storage, .. } = workshop.draft(&id, pick).await?;
    let recipe = Recipe::read(runtime, package).await?;

    let Some(preset) = preset.filter(|preset| !preset.is_empty()) else {
        let replacing = if creator.installed.has(&id) { ", in place of the one installed" } else { "" };
        creator.approve(&call, format!("install the plugin {id} for every session{replacing}"), card_of(&recipe)).await?;
        // The installed copy takes over, or every guard and listener would run twice.
        workshop.change(&id, PluginChange::Stop).await?;
        let installed = async {
            storage::copy(runtime, &storage, &storage_of(&id))?;
            creator.installed.install(&recipe).await
        };
        let installed = installed.await;
        if installed.is_err() && running.is_some() {
            workshop.change(&id, PluginChange::Run { version: running, allow: Vec::new() }).await?;
        }
        let folder = runtime.folder.join(&id);
        return installed
            .map(|()| format!("Installed version {version} of {id} in {}. It now runs for every session.", folder.display()));
    };

    let name = format!("./plugins/{id}");
    let folder = presets::editable(&creator, &preset).await?.0.join(&name);
    let replacing = if folder.exists() { ", in place of the one there" } else { "" };
    creator.approve(&call, format!("add the plugin {id} to the preset {preset}{replacing}"), card_of(&recipe)).await?;
    write_folder(&folder, &recipe.package.files)?;
    storage::copy(runtime, &storage, &storage_of(&name))?;
    let row = creator.command(AddPresetRow { id: preset.clone(), name, row: Some(id.clone()) }).await?;
    let allowed = (!recipe.capabilities.is_empty()).then(|| Value::from_iter(recipe.capabilities.iter().cloned()));
    let change = RowChange::Configure { values: Map::from_iter([(ALLOW.to_owned(), allowed.unwrap_or_default())]) };
    creator.command(EditPresetRow { id: preset.clone(), row: row.clone(), change }).await?;
    Ok(format!("Saved version {version} of {id} as the row {row}. {}", presets::verdict(&creator, &preset, None).await?))
}
