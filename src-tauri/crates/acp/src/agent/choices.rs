//! A session's permission, model, effort and preset, as the protocol's modes and options.

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::{Client, Error};
use serde_json::{Value, json};
use weft_protocol::permission::Permission;
use weft_protocol::presets::ListPresets;
use weft_protocol::provider::ListModels;
use weft_protocol::session::{Choices, ConfigureSession, GetSession};

use super::{Bridge, invalid, notify};

pub const MODE: &str = "mode";
const PLAN: &str = "plan";
const DEFAULT_EFFORT: &str = "default";
const MODES: [(&str, &str, &str); 4] = [
    ("workspace-write", "Workspace write", "Changes files in the workspace; asks for the network or anything outside it"),
    ("read-only", "Read only", "Changes nothing without asking"),
    (PLAN, "Plan", "Read only until you approve a plan"),
    ("full-access", "Full access", "No sandbox, and no asking"),
];

/// `modes` and `configOptions`, as the answer to a new session has them.
pub async fn describe(bridge: &Bridge, session: &str) -> Result<Value, Error> {
    let settings = bridge.call(GetSession { session: session.to_owned() }).await?.settings;
    let (models, presets) = (bridge.call(ListModels {}).await?, bridge.call(ListPresets {}).await?);
    let option = |value: &str, name: &str, description: &str| json!({ "value": value, "name": name, "description": description });
    let select = |id: &str, name: &str, category: &str, current: &str, options: Vec<Value>| json!({ "type": "select", "id": id, "name": name, "category": category, "currentValue": current, "options": options });
    let mode = if settings.plan { PLAN } else { settings.permission.name() };
    let mut options =
        vec![select(MODE, "Permission", "mode", mode, MODES.map(|(id, name, about)| option(id, name, about)).into())];
    if let Some(model) = settings.model.or(models.default_model) {
        let all = models.models.iter().map(|model| option(&model.id, &model.name, &model.provider_name));
        options.push(select("model", "Model", "model", &model, all.collect()));
        if let Some(model) = models.models.iter().find(|listed| listed.id == model && !listed.efforts.is_empty()) {
            let levels = [DEFAULT_EFFORT].into_iter().chain(model.efforts.iter().map(String::as_str));
            let levels = levels.map(|level| json!({ "value": level, "name": level })).collect();
            options.push(select(
                "effort",
                "Effort",
                "thought_level",
                settings.effort.as_deref().unwrap_or(DEFAULT_EFFORT),
                levels,
            ));
        }
    }
    let presets = presets
        .iter()
        .filter(|preset| preset.problem.is_none())
        .map(|preset| option(&preset.id, &preset.name, &preset.description));
    options.push(select("preset", "Preset", "_preset", &settings.preset, presets.collect()));
    let modes = MODES.map(|(id, name, description)| json!({ "id": id, "name": name, "description": description }));
    Ok(json!({ "modes": { "currentModeId": mode, "availableModes": modes }, "configOptions": options }))
}

pub async fn announce(bridge: &Bridge, client: &ConnectionTo<Client>, session: &str) -> Result<(), Error> {
    let now = describe(bridge, session).await?;
    notify(client, session, json!({ "sessionUpdate": "current_mode_update", "currentModeId": now["modes"]["currentModeId"] }))?;
    notify(client, session, json!({ "sessionUpdate": "config_option_update", "configOptions": now["configOptions"] }))
}

pub async fn set(bridge: &Bridge, session: &str, option: &str, value: &str) -> Result<(), Error> {
    let mut choices = Choices::default();
    match option {
        MODE if value == PLAN => choices.plan = Some(true),
        MODE => {
            let unknown = || invalid(format!("There is no mode {value}. The modes are {}.", MODES.map(|(id, ..)| id).join(", ")));
            choices.permission =
                Some(Permission::ALL.into_iter().find(|permission| permission.name() == value).ok_or_else(unknown)?);
            choices.plan = Some(false);
        }
        "model" => choices.model = Some(value.to_owned()),
        "effort" => choices.effort = Some(if value == DEFAULT_EFFORT { String::new() } else { value.to_owned() }),
        "preset" => choices.preset = Some(value.to_owned()),
        _ => return Err(invalid(format!("There is no option {option}. The options are mode, model, effort and preset."))),
    }
    bridge.call(ConfigureSession { session: session.to_owned(), choices }).await.map(drop)
}
