//! From the settings to a `Route`, and to the pickers' list.

use weft_protocol::provider::{Model, ModelChoice, Provider, Route};
use weft_protocol::request::{Failure, FailureKind};
use weft_protocol::settings::Settings;

use crate::adapter::{Adapter, DEFAULT_API};

/// Modest, because too large a guess lets some servers drop the start of a prompt in silence.
const GUESSED_WINDOW: u64 = 65_536;

pub const LEVELS: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

pub fn api_of(provider: &Provider) -> &str {
    if provider.api.is_empty() { DEFAULT_API } else { &provider.api }
}

pub fn misconfigured(message: impl std::fmt::Display) -> Failure {
    Failure::new(FailureKind::Settings, message)
}

/// The provider's id and settings, and the model's, that `wanted` names. A bare model id will do if one provider has it.
pub fn find<'a>(settings: &'a Settings, wanted: Option<&str>) -> Result<(&'a str, &'a Provider, Model), Failure> {
    let wanted = wanted.or(settings.default_model.as_deref()).map(str::trim).filter(|wanted| !wanted.is_empty());
    let all =
        || settings.providers.iter().flat_map(|(id, provider)| provider.models.iter().map(move |model| (id, provider, model)));
    let named = wanted.and_then(|wanted| wanted.split_once('/'));
    if let Some(((id, provider), model)) = named.and_then(|(id, model)| Some((settings.providers.get_key_value(id)?, model))) {
        match provider.models.iter().find(|listed| listed.id == model) {
            Some(listed) => return Ok((id, provider, listed.clone())),
            None if provider.models.is_empty() && !model.is_empty() => {
                return Ok((id, provider, Model { id: model.to_owned(), ..Model::default() }));
            }
            None => {}
        }
    } else {
        let mut candidates = all().filter(|(_, _, model)| wanted.is_none_or(|wanted| model.id == wanted));
        if let (Some((id, provider, model)), None) = (candidates.next(), candidates.next()) {
            return Ok((id, provider, model.clone()));
        }
    }
    let valid: Vec<String> = all().take(30).map(|(id, _, model)| format!("{id}/{}", model.id)).collect();
    Err(misconfigured(match wanted {
        _ if valid.is_empty() => "No model is set up. Add a provider in Settings, or with `weft providers add`.".to_owned(),
        Some(wanted) => format!("There is no model `{wanted}`. Choose one of: {}.", valid.join(", ")),
        None => format!("No model is chosen. Set defaultModel in settings.yaml to one of: {}.", valid.join(", ")),
    }))
}

/// The model with the provider's switches and the adapter's defaults filled in.
pub fn completed(adapter: &dyn Adapter, provider: &Provider, mut model: Model) -> Model {
    model.compat = model.compat.or(&provider.compat);
    adapter.complete_model(&mut model);
    model
}

/// `model` must be `completed`.
pub fn route(id: &str, provider: &Provider, model: Model, effort: Option<&str>) -> Result<Route, Failure> {
    let effort = effort.filter(|effort| !effort.is_empty()).or(model.default_effort.as_deref()).map(str::to_lowercase);
    let effort_value = match effort.as_ref().map(|level| (level, model.reasoning_efforts.get(level))) {
        None => None,
        Some((level, Some(value))) => value.clone().or_else(|| (level != "off").then(|| level.clone())),
        Some((level, None)) => {
            let cure = match &levels(&model)[..] {
                [] => "It has no levels: add them under its reasoningEfforts, or choose no effort.".to_owned(),
                levels => format!("Its levels are: {}.", levels.join(", ")),
            };
            return Err(misconfigured(format!("{id}/{} has no effort `{level}`. {cure}", model.id)));
        }
    };
    if model.context_window == Some(0) || model.max_tokens == Some(0) {
        return Err(misconfigured(format!(
            "{id}/{} has a contextWindow or maxTokens of 0. Give a size, or leave it out.",
            model.id
        )));
    }
    Ok(Route {
        provider: id.to_owned(),
        api: api_of(provider).to_owned(),
        effort,
        effort_value,
        reasons: !model.reasoning_efforts.is_empty(),
        context_window: model.context_window.unwrap_or(GUESSED_WINDOW),
        window_is_guess: model.context_window.is_none(),
        max_tokens: model.max_tokens,
        images: model.images,
        max_image_side: model.max_image_side,
        compat: model.compat,
        model: model.id,
    })
}

pub fn levels(model: &Model) -> Vec<String> {
    let mut levels: Vec<String> = model.reasoning_efforts.keys().cloned().collect();
    levels.sort_by_key(|level| LEVELS.iter().position(|known| known == level).unwrap_or(LEVELS.len()));
    levels
}

/// `model` must be `completed`.
pub fn choice(id: &str, provider: &Provider, model: Model) -> ModelChoice {
    ModelChoice {
        id: format!("{id}/{}", model.id),
        provider_name: provider.display_name.clone().unwrap_or_else(|| id.to_owned()),
        efforts: levels(&model),
        default_effort: model.default_effort.map(|level| level.to_lowercase()),
        context_window: model.context_window.unwrap_or(GUESSED_WINDOW),
        window_is_guess: model.context_window.is_none(),
        images: model.images,
        name: model.name.unwrap_or(model.id),
    }
}
