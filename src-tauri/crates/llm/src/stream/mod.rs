//! From a response's bytes to a reply.

mod assembly;
mod calls;
mod events;
mod surrogates;

use std::time::Duration;

pub use assembly::Assembly;
pub use calls::CallFragment;
use events::Events;
use tokio::time::{Instant, timeout};
use weft_contracts::llm::OnProgress;
use weft_protocol::request::FailureKind;

use crate::fault::Fault;

/// Far above any model's output limit: a stream that passes it will never end.
const MAX_REPLY_BYTES: usize = 16 << 20;

/// Keep-alives may stand in for content for this many idle periods; DeepSeek queues requests for ten minutes.
const IDLE_PERIODS_WITHOUT_CONTENT: u32 = 3;

/// How long to wait for the usage and the closing marker, once the server has said that its answer is whole.
const AFTER_END: Duration = Duration::from_secs(20);

/// How long to wait for the body's end after the reply's, which is what lets the connection be used again.
const DRAIN: Duration = Duration::from_millis(250);

/// One protocol's events.
pub trait Decoder: Send {
    /// Takes one event's data or, from a server that does not stream, the whole body. A JSON error leaves `reply` as it was.
    fn event(&mut self, data: &[u8], reply: &mut Assembly) -> Result<(), EventError>;

    /// Called once, after the last event of a whole reply.
    fn finish(&mut self, _reply: &mut Assembly) {}
}

pub enum EventError {
    Json(serde_json::Error),
    Fault(Fault),
}

impl From<serde_json::Error> for EventError {
    fn from(error: serde_json::Error) -> Self {
        Self::Json(error)
    }
}

impl From<Fault> for EventError {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

pub fn stalled(after: Duration) -> Fault {
    let message = format!("nothing came for {:.0} s; streamIdleTimeoutMs sets that limit", after.as_secs_f64());
    Fault { retries: 2, ..Fault::lasting(FailureKind::Network, message) }
}

fn endless() -> Fault {
    Fault::lasting(FailureKind::Server, format!("the reply passed {} MB without ending", MAX_REPLY_BYTES >> 20))
}

pub async fn read(
    mut response: reqwest::Response,
    decoder: Box<dyn Decoder>,
    idle: Duration,
    progress: &mut OnProgress<'_>,
) -> Result<Assembly, Fault> {
    let mut events = Events::new(decoder);
    let mut last_content = Instant::now();
    while !events.reply.is_closed {
        let patience =
            if events.reply.has_answered() { AFTER_END.min(idle).saturating_sub(last_content.elapsed()) } else { idle };
        let chunk = match timeout(patience, response.chunk()).await {
            Ok(Ok(Some(chunk))) => chunk,
            Ok(Ok(None)) => break,
            // Only the usage or the closing marker is lost, unless this server marks every chunk as the last.
            Ok(Err(_)) | Err(_) if events.reply.has_surely_ended() => break,
            Ok(Err(error)) => return Err(Fault::of_transport(&error)),
            Err(_) => return Err(stalled(idle)),
        };
        let before = events.reply.size;
        events.feed(&chunk)?;
        events.reply.show(progress);
        if events.reply.size + events.held() > MAX_REPLY_BYTES {
            return Err(endless());
        } else if events.reply.size > before {
            last_content = Instant::now();
        } else if patience.is_zero() {
            break;
        } else if last_content.elapsed() > idle * IDLE_PERIODS_WITHOUT_CONTENT {
            return Err(stalled(last_content.elapsed()));
        }
    }
    let drain = async { while let Ok(Some(_)) = response.chunk().await {} };
    timeout(DRAIN, drain).await.unwrap_or_default();
    let mut reply = events.finish()?;
    reply.show(progress);
    Ok(reply)
}
