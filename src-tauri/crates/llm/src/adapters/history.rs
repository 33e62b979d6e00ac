//! Making a history acceptable to any provider, whichever model wrote it.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use weft_contracts::llm::Request;
use weft_protocol::message::{AssistantMessage, Part, text_of};
use weft_protocol::provider::Route;

const IMAGE_LEFT_OUT: &str = "[An image was left out, because this model takes none.]";

/// The same id for a call and its result, within the strictest common limits: 40 of `[A-Za-z0-9_-]`.
pub fn call_id<'a>(route: &Route, id: &'a str) -> Cow<'a, str> {
    const DIGITS: &[u8; 62] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let fits = if route.compat.requires_short_call_ids == Some(true) {
        id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
    } else {
        // Kimi writes ids such as `functions.read:0` and loses its way without them, and only Anthropic forbids those.
        let marks = if route.api == "anthropic-messages" { "_-" } else { "_-.:" };
        (1..=40).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    };
    if fits {
        return id.into();
    }
    // FNV-1a, which unlike the standard hasher is the same in every release.
    let hash = id.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    (0..9).map(|place| char::from(DIGITS[(hash / 62_u64.pow(place) % 62) as usize])).collect::<String>().into()
}

/// A name that the model made up may be one that no provider takes back.
pub fn call_name(name: &str) -> String {
    let legal = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    if name.is_empty() { "unnamed".to_owned() } else { name.chars().map(legal).take(64).collect() }
}

/// A JSON object, whatever the model wrote.
pub fn arguments(written: &str) -> Cow<'_, str> {
    if written.trim().is_empty() {
        "{}".into()
    } else if written.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(written).is_ok() {
        written.into()
    } else {
        json!({ "invalid_json": written }).to_string().into()
    }
}

/// Whether this route's model wrote the reply. Signatures and reasoning mean nothing to another.
pub fn is_own(route: &Route, reply: &AssistantMessage) -> bool {
    reply.model.split_once('/') == Some((&route.provider, &route.model))
}

/// What the adapter saved under `key` for this same model.
pub fn replayed<'a>(route: &Route, reply: &'a AssistantMessage, key: &str) -> Option<&'a Value> {
    reply.replay.as_ref().filter(|_| is_own(route, reply))?.get(key)
}

/// The media type and base64 data of each image that the model can take.
pub fn images<'a>(route: &Route, parts: &'a [Part]) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let parts = if route.images { parts } else { &[] };
    parts
        .iter()
        .filter_map(|part| if let Part::Image { media_type, data } = part { Some((&**media_type, &**data)) } else { None })
}

pub fn data_url((media_type, data): (&str, &str)) -> String {
    format!("data:{media_type};base64,{data}")
}

/// Never blank, and with a note in place of images that the model cannot take.
pub fn text(route: &Route, parts: &[Part]) -> String {
    let text = text_of(parts);
    let has_image = parts.iter().any(|part| matches!(part, Part::Image { .. }));
    match (text.trim().is_empty(), has_image, route.images) {
        (_, true, false) => format!("{text}\n\n{IMAGE_LEFT_OUT}").trim_start().to_owned(),
        (true, true, true) => "(see the image)".to_owned(),
        (true, false, _) => "(empty)".to_owned(),
        (false, ..) => text,
    }
}

/// `limit`, cut down to what the window has left, since many servers count the requested output against it.
pub fn output_limit(request: &Request<'_>, limit: u64) -> u64 {
    const FLOOR: u64 = 256;
    let route = &request.header.route;
    if route.window_is_guess {
        return limit;
    }
    // The prompt's size is in part an estimate.
    let prompt = request.prompt_tokens + request.prompt_tokens / 8 + FLOOR;
    limit.min(route.context_window.saturating_sub(prompt).max(FLOOR))
}

pub fn is_thinking(route: &Route) -> Option<bool> {
    route.effort.as_ref().map(|effort| effort != "off")
}

pub fn streams(route: &Route) -> bool {
    route.compat.supports_streaming != Some(false)
}

/// Anthropic's cache breakpoint, where the route uses them.
pub fn cache_control(route: &Route, by_default: bool) -> Option<Value> {
    route.compat.supports_cache_control.unwrap_or(by_default).then(|| match route.compat.supports_long_cache_retention {
        Some(true) => json!({ "type": "ephemeral", "ttl": "1h" }),
        _ => json!({ "type": "ephemeral" }),
    })
}
