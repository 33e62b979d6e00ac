//! A server's content blocks as parts of a message.

use serde_json::Value;
use weft_protocol::message::Part;

pub fn blocks_in(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Takes a block of a tool's result or a prompt, or a resource's content.
pub fn part_of(block: &Value) -> Part {
    let block = block.get("resource").unwrap_or(block);
    let field = |name: &str| block[name].as_str();
    match (field("data").or(field("blob")), field("mimeType").unwrap_or("unknown type")) {
        (None, _) => Part::Text(field("text").map_or_else(|| describe_resource(block), str::to_owned)),
        (Some(data), kind) if kind.starts_with("image/") => Part::Image { media_type: kind.to_owned(), data: data.to_owned() },
        (Some(data), kind) => Part::Text(format!("[{} bytes of {kind}, which cannot be shown.]", data.len() / 4 * 3)),
    }
}

pub fn describe_resource(resource: &Value) -> String {
    let fields = ["uri", "uriTemplate", "name", "description"].iter().filter_map(|name| resource[name].as_str());
    fields.collect::<Vec<_>>().join(" | ")
}
