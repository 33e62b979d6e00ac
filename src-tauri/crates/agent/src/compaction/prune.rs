//! Cutting long results down to their head and tail, which frees room without a request.

use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use weft_contracts::surface::Surface;
use weft_kernel::{Ctx, Plugin, Serial, SetupError};
use weft_protocol::message::{Message, Part, Span, ToolResult, text_of};

/// Asks for shorter forms of these messages of a history. An event and not a service, since compaction works without it.
pub(super) const PRUNE: Serial<(Arc<Surface>, Range<usize>), Vec<Span>> = Serial::new("compaction/prune");

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    /// A result longer than this is cut.
    threshold_chars: usize,
    /// How much of its start stays.
    head_chars: usize,
    /// How much of its end stays.
    tail_chars: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { threshold_chars: 8192, head_chars: 4096, tail_chars: 1024 }
    }
}

pub(super) fn plugin() -> Plugin {
    Plugin::new("compaction-tool-result-pruner", "Cuts old long results to head and tail before a summary is needed", apply)
}

async fn apply(ctx: Ctx, config: Config) -> Result<(), SetupError> {
    PRUNE.on(&ctx, 0, move |(surface, range)| async move {
        let span = |at: usize| {
            let Message::Tool(result) = &surface.messages()[at] else { return None };
            let seq = surface.seqs()[at];
            Some(Span { first: seq, last: seq, with: Message::Tool(Arc::new(config.prune(result)?)) })
        };
        Some(range.filter_map(span).collect())
    })?;
    Ok(())
}

impl Config {
    fn prune(&self, result: &ToolResult) -> Option<ToolResult> {
        // Half a skill is wrong instructions.
        if result.name == crate::skills::TOOL {
            return None;
        }
        let mut text = text_of(&result.content);
        let has_image = result.content.iter().any(|part| matches!(part, Part::Image { .. }));
        let chars = text.chars().count();
        let dropped = chars.saturating_sub(self.head_chars.saturating_add(self.tail_chars));
        // The second test keeps a result that was cut from being cut again for the sake of its own marker.
        if chars > self.threshold_chars && dropped > 200 {
            let byte = |index: usize| text.char_indices().nth(index).map_or(text.len(), |(byte, _)| byte);
            let middle = byte(self.head_chars)..byte(chars - self.tail_chars);
            text.replace_range(middle, &format!("\n[{dropped} characters were removed here to save room.]\n"));
        } else if !has_image {
            return None;
        }
        if has_image {
            text.push_str("\n[The image was removed to save room.]");
        }
        let (id, name) = (result.id.clone(), result.name.clone());
        Some(ToolResult { id, name, content: vec![Part::Text(text)], is_error: result.is_error, ..ToolResult::default() })
    }
}
