//! A reminder for a model that makes the same call, with the same result, again and again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use weft_contracts::tool::{AROUND_CALL, Call, Outcome, ToolError};
use weft_kernel::{Ctx, Plugin, SetupError};
use weft_protocol::message::Part;

use crate::runtime::add_remark;

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct Config {
    /// The lengths of a run of identical calls at which the model is reminded; after the last, at each multiple of it.
    thresholds: Vec<u32>,
}

impl Default for Config {
    fn default() -> Self {
        Self { thresholds: vec![3, 5, 8] }
    }
}

pub(crate) fn plugin() -> Plugin {
    Plugin::new("repeat-tool-reminder", "Tells the model when it keeps repeating one call.", apply)
}

async fn apply(ctx: Ctx, config: Config) -> Result<(), SetupError> {
    let thresholds: Arc<[u32]> = config.thresholds.into();
    AROUND_CALL.on(&ctx, -10, move |invocation, next| {
        let (call, args, thresholds) = (invocation.call.clone(), invocation.args.clone(), thresholds.clone());
        async move {
            let mut result = next.run(invocation).await;
            let count = if call.parent.is_none() { run_length(&call, &args, &result) } else { 0 };
            let is_due = thresholds.contains(&count) || thresholds.last().is_some_and(|&last| count.is_multiple_of(last));
            if count > 1 && is_due {
                let reminder = format!(
                    "[This same call has now given this same result {count} times in a row. Use the result, try another way, or \
                     tell the user what is in the way.]"
                );
                add_remark(&mut result, reminder);
            }
            result
        }
    })?;
    Ok(())
}

/// The last call's fingerprint, and how many in a row had it.
#[derive(Default)]
struct Run(Mutex<(u64, u32)>);

fn run_length(call: &Call, args: &Value, result: &Result<Outcome, ToolError>) -> u32 {
    let mut hasher = DefaultHasher::new();
    (call.turn, &call.tool, args).hash(&mut hasher);
    match result {
        Ok(outcome) => outcome.content.iter().for_each(|(Part::Text(data) | Part::Image { data, .. })| data.hash(&mut hasher)),
        Err(error) => error.message.hash(&mut hasher),
    }
    let slot = call.agent.slots().get::<Run>();
    let mut run = slot.0.lock();
    *run = (hasher.finish(), if run.0 == hasher.finish() { run.1 + 1 } else { 1 });
    run.1
}
