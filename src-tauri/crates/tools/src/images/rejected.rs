//! An image that the provider refuses would fail every later request too, so a note takes its place in the history.

use std::sync::Arc;

use weft_contracts::images::has_image;
use weft_contracts::turn::Step;
use weft_protocol::message::{Message, Part, Span, SurfaceReplace};
use weft_protocol::request::{Failure, FailureKind};
use weft_protocol::session::Notice;

const NOTE: &str = "[An image was here. The provider refused it, so you cannot see it.]";

const ABOUT_IMAGES: [&str; 6] = ["image", " vision", "multimodal", "media type", "attachment", "pixel"];

/// How a failure's cure reads when it has found the cause in another setting.
const ABOUT_SETTINGS: [&str; 2] = ["compat.", "tool calling"];

pub fn withdraw(step: &Step, failure: &Failure) -> Option<Result<(), Failure>> {
    let (agent, route, said) = (&step.turn.agent, &step.header.route, failure.message.to_lowercase());
    let says = |words: &[&str]| words.iter().any(|word| said.contains(word));
    let is_too_heavy = failure.kind == FailureKind::Overflow && said.contains("http 413");
    let may_be_images = failure.kind == FailureKind::Rejected && (says(&ABOUT_IMAGES) || !says(&ABOUT_SETTINGS));
    if !route.images || !(is_too_heavy || may_be_images) {
        return None;
    }
    let surface = agent.surface();
    let spans_from = |start: usize| -> Vec<Span> {
        let messages = surface.messages().iter().zip(surface.seqs()).skip(start);
        messages.filter_map(|(message, seq)| Some(Span { first: *seq, last: *seq, with: without_images(message)? })).collect()
    };
    // This model has taken every image before its own last reply, so those go only when the error points at images.
    let accepted =
        surface.messages().iter().rposition(|message| matches!(message, Message::Assistant(reply) if reply.model == route.id()));
    let mut spans = spans_from(accepted.unwrap_or(0));
    if spans.is_empty() && (is_too_heavy || says(&ABOUT_IMAGES)) {
        spans = spans_from(0);
    }
    drop(surface);
    if spans.is_empty() {
        return None;
    }
    let replace = SurfaceReplace { reason: "attachment".to_owned(), spans, usage: None };
    let notice = Notice { source: "images".to_owned(), text: format!("Going on without the image. {failure}"), is_error: false };
    Some(agent.append(vec![replace.into(), notice.into()]).map(drop).map_err(Failure::from))
}

/// `None` if it has none.
fn without_images(message: &Message) -> Option<Message> {
    let mut message = message.clone();
    let content = match &mut message {
        Message::User(user) if has_image(&user.content) => &mut Arc::make_mut(user).content,
        Message::Tool(result) if has_image(&result.content) => &mut Arc::make_mut(result).content,
        _ => return None,
    };
    for part in content.iter_mut().filter(|part| matches!(part, Part::Image { .. })) {
        *part = Part::Text(NOTE.to_owned());
    }
    Some(message)
}
