//! The `llm-lessons` row: what an error reveals about a model is saved in its settings, so that it is met only once.

use std::sync::Arc;

use weft_contracts::settings::{SETTINGS, SettingsFile};
use weft_contracts::turn::REQUEST_FAILED;
use weft_kernel::{Ctx, NoConfig, Plugin};
use weft_protocol::provider::{MaxTokensField, Model, Route};
use weft_protocol::request::{Failure, FailureKind};
use weft_protocol::session::Notice;

/// Before compaction, which must see the true window.
const RANK: i32 = -2000;

pub fn plugin() -> Plugin {
    let summary = "Learns a model's context window and quirks from its errors.";
    Plugin::new("llm-lessons", summary, |ctx: Ctx, _: NoConfig| async move {
        let settings = ctx.get(SETTINGS)?;
        REQUEST_FAILED.on(&ctx, RANK, move |(step, failure)| {
            let settings = settings.clone();
            async move {
                let (agent, route) = (step.turn.agent, step.header.route.clone());
                let is_overflow = failure.kind == FailureKind::Overflow;
                let text = tokio::task::spawn_blocking(move || learn(&settings, &route, &failure)).await.ok()??;
                let logged = agent.append(vec![Notice { source: "llm".to_owned(), text, is_error: false }.into()]);
                // A history that overflowed still has to be made smaller.
                (!is_overflow || logged.is_err()).then(|| logged.map(drop).map_err(Failure::from))
            }
        })?;
        Ok(())
    })
    .inject(SETTINGS)
}

/// Says what was saved, if anything was.
fn learn(settings: &Arc<dyn SettingsFile>, route: &Route, failure: &Failure) -> Option<String> {
    let mut models = settings.current().providers.get(&route.provider)?.models.clone();
    let lesson = amend(models.iter_mut().find(|model| model.id == route.model)?, route, failure)?;
    let saved = settings.set(&["providers", &route.provider, "models"], serde_json::to_value(models).ok());
    saved.inspect_err(|error| log::warn!("what an error revealed about a model was not saved: {error}")).ok()?;
    Some(format!("{} {lesson}. That is now saved in its settings.", route.id()))
}

/// Fills in only what the user has left open.
fn amend(model: &mut Model, route: &Route, failure: &Failure) -> Option<String> {
    if let Some(window) = failure.window.filter(|_| route.window_is_guess) {
        model.context_window = Some(window);
        return Some(format!("has a context window of {window} tokens"));
    }
    let said = failure.message.to_lowercase();
    let (known, compat) = (&route.compat, &mut model.compat);
    let lesson = if failure.kind != FailureKind::Rejected {
        return None;
    } else if said.contains("max_completion_tokens") && said.contains("max_tokens") && known.max_tokens_field.is_none() {
        compat.max_tokens_field = Some(MaxTokensField::MaxCompletionTokens);
        "takes its output limit as max_completion_tokens"
    } else if said.contains("must be passed back") && known.requires_reasoning_content_on_assistant_messages.is_none() {
        compat.requires_reasoning_content_on_assistant_messages = Some(true);
        "needs reasoning on every earlier reply"
    } else if said.contains("thought_signature") && known.requires_thought_signatures.is_none() {
        compat.requires_thought_signatures = Some(true);
        "needs a signature on every earlier call"
    } else if said.contains("stream_options") && known.supports_usage_in_streaming.is_none() {
        compat.supports_usage_in_streaming = Some(false);
        "does not take stream_options"
    } else {
        return None;
    };
    Some(lesson.to_owned())
}
