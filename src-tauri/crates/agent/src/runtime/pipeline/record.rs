//! Logging a call: its start, and exactly one result however it ends.

use serde_json::Value;
use weft_contracts::spill::head_and_tail;
use weft_contracts::store::StoreError;
use weft_contracts::tool::{Call, Outcome, ToolError};
use weft_protocol::message::{CallStart, Part, ToolResult, text_of};

use super::ToolPipeline;
use super::lane::Lane;

/// Of an inner call's text, which only people read.
const INNER_RESULT_BYTES: usize = 4000;

pub(super) struct CallRecord<'a> {
    pipeline: &'a ToolPipeline,
    call: &'a Call,
    finished: bool,
}

impl<'a> CallRecord<'a> {
    pub fn start(pipeline: &'a ToolPipeline, call: &'a Call, arguments: Option<Value>) -> Result<Self, StoreError> {
        let start = CallStart { id: call.id.clone(), name: call.tool.clone(), parent: call.parent.clone(), arguments };
        call.agent.append(vec![start.into()])?;
        Ok(Self { pipeline, call, finished: false })
    }

    pub fn finish(&mut self, ended: Result<Outcome, ToolError>) -> Result<(), StoreError> {
        self.finished = true;
        self.call.cancel.cancel();
        Lane::forget_under(self.call);
        let is_error = ended.is_err();
        let (content, card) = match ended {
            Ok(outcome) => (outcome.content, outcome.card),
            Err(error) => (vec![Part::Text(error.message)], error.card.map(|card| *card)),
        };
        let (id, name, parent) = (self.call.id.clone(), self.call.tool.clone(), self.call.parent.clone());
        self.call
            .agent
            .append(vec![ToolResult { id, name, content: self.bound(content), is_error, card, parent }.into()])
            .map(drop)
    }

    fn bound(&self, mut content: Vec<Part>) -> Vec<Part> {
        let is_inner = self.call.parent.is_some();
        let limit = if is_inner { INNER_RESULT_BYTES } else { self.pipeline.config.max_result_bytes };
        if content.iter().map(|part| if let Part::Text(text) = part { text.len() } else { 0 }).sum::<usize>() <= limit {
            return content;
        }
        // Before the cut, which could split a key, and before the spill file.
        let mut whole = text_of(&content);
        self.pipeline.secrets.redact(&mut whole);
        if let Some((head, tail)) = head_and_tail(&whole, limit / 3, limit / 6) {
            let rest = match (!is_inner).then(|| self.pipeline.spill.save(&self.call.policy, &whole)) {
                Some(Ok(path)) => format!("; read or grep {} for them", path.display()),
                Some(Err(error)) => format!("; they could not be saved: {error}"),
                None => String::new(),
            };
            whole = format!("{head}\n[{} bytes left out{rest}]\n{tail}", whole.len() - head.len() - tail.len());
        }
        content.retain(|part| !matches!(part, Part::Text(_)));
        content.insert(0, Part::Text(whole));
        content
    }
}

impl Drop for CallRecord<'_> {
    fn drop(&mut self) {
        let stopped = || ToolError::new("This call was stopped before it ended. It may have run in part.");
        if !self.finished
            && let Err(error) = self.finish(Err(stopped()))
        {
            log::error!("a stopped call was not logged: {error}");
        }
    }
}
