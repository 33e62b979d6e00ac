//! The `images` row: every image is scaled before it enters the log, and one that a provider refuses leaves the history.

mod fit;
mod read_image;
mod rejected;

use fit::{DEFAULT_SIDE, ImageError};
pub use read_image::ReadImage;
use weft_contracts::agent::AgentRef;
use weft_contracts::images::{FIT_IMAGES, has_image};
use weft_contracts::tool::AROUND_CALL;
use weft_contracts::turn::REQUEST_FAILED;
use weft_kernel::{Ctx, NoConfig, Plugin};
use weft_protocol::CommandError;
use weft_protocol::message::Part;

/// Outside every other listener, so that it sees the images that they add.
const OUTERMOST: i32 = -1000;

pub fn plugin() -> Plugin {
    Plugin::new(
        "images",
        "Scales images to the model's limits, and withdraws those that it refuses.",
        |ctx: Ctx, _: NoConfig| async move {
            FIT_IMAGES.on(&ctx, 0, |(agent, parts)| async move { Some(fit_attachments(&agent, parts).await) })?;
            AROUND_CALL.on(&ctx, OUTERMOST, |invocation, next| async move {
                let (agent, is_fitted) = (invocation.call.agent.clone(), invocation.call.tool == read_image::NAME);
                let mut outcome = next.run(invocation).await?;
                if has_image(&outcome.content) && !is_fitted {
                    let note = |error| Part::Text(format!("[An image was left out: {error}.]"));
                    outcome.content =
                        fit_all(&agent, outcome.content).await?.into_iter().map(|part| part.unwrap_or_else(note)).collect();
                }
                Ok(outcome)
            })?;
            REQUEST_FAILED.on(&ctx, OUTERMOST, |(step, failure)| async move { rejected::withdraw(&step, &failure) })?;
            Ok(())
        },
    )
}

async fn longest_side(agent: &AgentRef) -> u32 {
    agent.header().await.ok().and_then(|header| header.route.max_image_side).unwrap_or(DEFAULT_SIDE)
}

async fn fit_all(agent: &AgentRef, parts: Vec<Part>) -> Result<Vec<Result<Part, ImageError>>, tokio::task::JoinError> {
    let side = longest_side(agent).await;
    let fit = move |part| match part {
        Part::Image { data, .. } => fit::fit_base64(&data, side).map(|fitted| fitted.part),
        text => Ok(text),
    };
    tokio::task::spawn_blocking(move || parts.into_iter().map(fit).collect()).await
}

async fn fit_attachments(agent: &AgentRef, parts: Vec<Part>) -> Result<Vec<Part>, CommandError> {
    let parts: Result<_, _> = fit_all(agent, parts).await?.into_iter().collect();
    parts.map_err(|error| {
        CommandError::new(format!("An attached image cannot be sent: {error}. Remove it, or attach another copy."))
    })
}
