//! A server's content blocks as parts of a message.

use serde_json::Value;
use weft_contracts::agent::AgentRef;
use weft_protocol::message::Part;

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// Of base64; providers refuse more.
const IMAGE_BYTES: usize = 5_000_000;

pub fn sees_images(agent: &AgentRef) -> bool {
    agent.surface().header().is_some_and(|header| header.route.images)
}

/// Takes the blocks of a tool's result or a prompt, and the contents of a resource.
pub fn parts_of<'a>(blocks: impl IntoIterator<Item = &'a Value>, with_images: bool) -> Vec<Part> {
    blocks.into_iter().map(|block| part_of(block.get("resource").unwrap_or(block), with_images)).collect()
}

fn part_of(block: &Value, with_images: bool) -> Part {
    let field = |name: &str| block[name].as_str();
    let media_type = field("mimeType").unwrap_or("unknown type");
    match (field("text"), field("data").or(field("blob"))) {
        (Some(text), _) => Part::Text(text.to_owned()),
        (_, Some(data)) if with_images && IMAGE_TYPES.contains(&media_type) && data.len() <= IMAGE_BYTES => {
            Part::Image { media_type: media_type.to_owned(), data: data.to_owned() }
        }
        (_, Some(data)) => Part::Text(format!("[{} bytes of {media_type}, which cannot be shown.]", data.len() / 4 * 3)),
        _ => Part::Text(describe_resource(block)),
    }
}

pub fn describe_resource(resource: &Value) -> String {
    let fields = ["uri", "uriTemplate", "name", "description"].iter().filter_map(|name| resource[name].as_str());
    fields.collect::<Vec<_>>().join(" | ")
}
