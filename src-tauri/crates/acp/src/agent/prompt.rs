//! One prompt, to the end of all the work that it starts.

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource, PromptRequest};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use weft_protocol::message::Part;
use weft_protocol::session::{Delivery, SendMessage, StopSession, TurnEnd, WaitForSession};

use super::{Bridge, failure, invalid};

pub async fn run(bridge: &Bridge, request: PromptRequest, cancel: Option<CancellationToken>) -> Result<Value, Error> {
    let session = request.session_id.to_string();
    let cancel = cancel.ok_or_else(|| invalid(format!("Session {session} is not open. Create or load it first.")))?;
    let take_ending = || bridge.sessions.lock().get_mut(&session).map(|open| open.transcript.take_ending()).unwrap_or_default();
    take_ending();
    bridge.call(SendMessage { session: session.clone(), content: parts(request.prompt)?, delivery: Delivery::Queue }).await?;
    let wait = || bridge.call(WaitForSession { session: session.clone() });
    if cancel.run_until_cancelled(wait()).await.transpose()?.is_none() {
        bridge.call(StopSession { session: session.clone() }).await?;
        wait().await?;
    }
    bridge.flush().await;
    let reason = match take_ending() {
        _ if cancel.is_cancelled() => "cancelled",
        (Some(TurnEnd::Failed { failure: cause }), _) => return Err(failure(cause)),
        (Some(TurnEnd::Stopped | TurnEnd::Interrupted), _) => "cancelled",
        (_, true) => "max_tokens",
        _ => "end_turn",
    };
    Ok(json!({ "stopReason": reason }))
}

/// One text, with each mention in its place and the mentioned contents after it, and then the images.
fn parts(blocks: Vec<ContentBlock>) -> Result<Vec<Part>, Error> {
    let (mut text, mut attached, mut images) = (String::new(), String::new(), Vec::new());
    for block in blocks {
        match block {
            ContentBlock::Text(block) => text += &block.text,
            ContentBlock::Image(image) => images.push(Part::Image { media_type: image.mime_type, data: image.data }),
            ContentBlock::ResourceLink(link) => mention(&mut text, &link.uri),
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(resource) => {
                    mention(&mut text, &resource.uri);
                    attached += &format!("\n\n<attached from=\"{}\">\n{}\n</attached>", name_of(&resource.uri), resource.text);
                }
                EmbeddedResourceResource::BlobResourceContents(resource) => mention(&mut text, &resource.uri),
                _ => return Err(invalid("Weft does not know this kind of resource.")),
            },
            _ => return Err(invalid("Weft takes text, images and resources in a prompt, not audio.")),
        }
    }
    Ok([Part::Text(text + &attached)].into_iter().chain(images).collect())
}

fn mention(text: &mut String, uri: &str) {
    let gap = if text.is_empty() || text.ends_with(char::is_whitespace) { "" } else { " " };
    *text += &format!("{gap}@{} ", name_of(uri));
}

/// A file's path, with the lines that the URI picks; any other URI as it is.
fn name_of(uri: &str) -> String {
    let file = url::Url::parse(uri).ok().filter(|url| url.scheme() == "file").and_then(|url| {
        Some(format!(
            "{}{}",
            url.to_file_path().ok()?.display(),
            url.fragment().map(|lines| format!("#{lines}")).unwrap_or_default()
        ))
    });
    file.unwrap_or_else(|| uri.to_owned())
}
