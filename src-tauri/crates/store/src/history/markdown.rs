//! A conversation as Markdown.

use weft_protocol::event::{Event, Payload};
use weft_protocol::message::Part;
use weft_protocol::session::{SessionSummary, TurnEnd};

pub(super) fn document(summary: &SessionSummary, events: &[Event]) -> String {
    let title = if summary.title.is_empty() { &summary.id } else { &summary.title };
    let started = jiff::Timestamp::from_millisecond(summary.created as i64).unwrap_or_default().strftime("%Y-%m-%d %H:%M UTC");
    let mut text = format!(
        "# {title}\n\n- Session: {}\n- Workspace: {}\n- Preset: {}\n- Model: {}\n- Started: {started}\n",
        summary.id,
        summary.workspace.display(),
        summary.settings.preset,
        summary.settings.model.as_deref().unwrap_or("none"),
    );
    for block in events.iter().filter_map(|event| block(&event.payload)) {
        text.extend(["\n", block.trim_end(), "\n"]);
    }
    text
}

/// What a reader needs of one event.
pub(crate) fn block(payload: &Payload) -> Option<String> {
    Some(match payload {
        Payload::TurnStart(start) => format!("## Turn {}", start.turn),
        Payload::UserMessage(message) if message.source.is_none() => format!("### User\n\n{}", text_of(&message.content)),
        Payload::AssistantMessage(reply) => {
            let said = (!reply.text.trim().is_empty()).then(|| format!("### Assistant\n\n{}", reply.text.trim_end()));
            let calls = reply.calls.iter().map(|call| format!("**Call: {}**\n\n{}", call.name, fenced("json", &call.arguments)));
            Some(said.into_iter().chain(calls).collect::<Vec<_>>().join("\n\n")).filter(|text| !text.is_empty())?
        }
        Payload::ToolResult(result) if result.parent.is_none() => {
            let label = if result.is_error { "Error" } else { "Result" };
            format!("**{label}: {}**\n\n{}", result.name, fenced("text", &text_of(&result.content)))
        }
        Payload::SurfaceReplace(replace) if replace.reason == "summary" => "*The history was compacted here.*".to_owned(),
        Payload::Notice(notice) => format!("> {}", notice.text.replace('\n', "\n> ")),
        Payload::TurnEnd(end) => match &**end {
            TurnEnd::Completed => return None,
            TurnEnd::Stopped => "*Stopped.*".to_owned(),
            TurnEnd::Interrupted => "*Interrupted.*".to_owned(),
            TurnEnd::Failed { failure } => format!("**Failed:** {failure}"),
        },
        _ => return None,
    })
}

fn text_of(parts: &[Part]) -> String {
    parts.iter().map(|part| if let Part::Text(text) = part { text } else { "[image]" }).collect::<Vec<_>>().join("\n\n")
}

/// With a fence that nothing in the text can close.
fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).max(3));
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}
