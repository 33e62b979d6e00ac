//! Images on their way into the log.

use weft_kernel::Serial;
use weft_protocol::CommandError;
use weft_protocol::message::Part;

use crate::agent::AgentRef;

/// Scales a message's images to the limits of the agent's model, or says why one cannot be used.
pub const FIT_IMAGES: Serial<(AgentRef, Vec<Part>), Result<Vec<Part>, CommandError>> = Serial::new("images/fit");

pub fn has_image(parts: &[Part]) -> bool {
    parts.iter().any(|part| matches!(part, Part::Image { .. }))
}

pub async fn fitted(agent: &AgentRef, parts: Vec<Part>) -> Result<Vec<Part>, CommandError> {
    if !has_image(&parts) {
        return Ok(parts);
    }
    FIT_IMAGES.run(agent.ctx(), (agent.clone(), parts.clone())).await.unwrap_or(Ok(parts))
}
