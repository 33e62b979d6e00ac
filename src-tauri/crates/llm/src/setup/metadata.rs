//! What servers say of their models, each in its own words.

use serde_json::Value;
use weft_protocol::provider::{Model, Prices};

/// The window being served comes before the one that the model was trained with, which llama.cpp and LM Studio also give.
const WINDOW: [&str; 11] = [
    "/meta/n_ctx",
    "/default_generation_settings/n_ctx",
    "/loaded_instances/0/config/context_length",
    "/max_model_len",
    "/top_provider/context_length",
    "/context_length",
    "/context_window",
    "/max_input_tokens",
    "/model_info/max_input_tokens",
    "/max_context_length",
    "/inputTokenLimit",
];
const OUTPUT: [&str; 5] = [
    "/top_provider/max_completion_tokens",
    "/max_completion_tokens",
    "/max_output_tokens",
    "/model_info/max_output_tokens",
    "/max_tokens",
];
const SEES: [&str; 4] =
    ["/capabilities/vision", "/capabilities/image_input/supported", "/modalities/vision", "/model_info/supports_vision"];
const REASONS: [&str; 2] = ["/capabilities/effort/supported", "/model_info/supports_reasoning"];

/// Fills in what `said` adds to what is known of the model.
pub fn learn(model: &mut Model, said: &Value) {
    let size = |places: &[&str]| places.iter().find_map(|place| said.pointer(place)?.as_u64().filter(|size| *size > 0));
    let is_true = |places: &[&str]| places.iter().any(|place| said.pointer(place) == Some(&Value::Bool(true)));
    let lists = |place: &str, word: &str| {
        said.pointer(place).and_then(Value::as_array).is_some_and(|words| words.iter().any(|other| other == word))
    };
    // OpenRouter prices by the token, as text, and gives -1 where the price varies.
    let price = |name: &str| {
        said["pricing"][name]
            .as_str()?
            .parse::<f64>()
            .ok()
            .filter(|price| *price >= 0.0)
            .map(|price| (price * 1e12).round() / 1e6)
    };

    let name = ["display_name", "name"].iter().find_map(|field| said[field].as_str()).filter(|name| *name != model.id);
    model.name = model.name.take().or(name.map(str::to_owned));
    model.context_window = model.context_window.or(size(&WINDOW));
    model.max_tokens = model.max_tokens.or(size(&OUTPUT));
    model.images |= is_true(&SEES) || lists("/architecture/input_modalities", "image") || lists("/capabilities", "vision");
    let reasons = is_true(&REASONS) || lists("/supported_parameters", "reasoning") || lists("/capabilities", "thinking");
    if reasons && model.reasoning_efforts.is_empty() {
        model.reasoning_efforts = ["low", "medium", "high"].map(|level| (level.to_owned(), Some(level.to_owned()))).into();
    }
    if let (None, Some(input), Some(output)) = (model.prices, price("prompt"), price("completion")) {
        model.prices =
            Some(Prices { input, output, cache_read: price("input_cache_read"), cache_write: price("input_cache_write") });
    }
}
