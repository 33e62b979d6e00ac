//! Rebuilds a request from the log, and tells how it differs from the one before.

use std::sync::Arc;

use weft_contracts::llm::Request;
use weft_contracts::surface::Surface;
use weft_protocol::CommandError;
use weft_protocol::context::SummaryRequest;
use weft_protocol::event::{Payload, Record};
use weft_protocol::request::{RequestHeader, RequestStart, TitleRequest, ToolSpec};
use weft_protocol::session::EventQuery;
use weft_protocol::trajectory::{CacheBreak, RebuildRequest, RebuiltRequest, RequestChange};

use super::Trajectory;
use super::rows::gist;
use crate::side_prompt::SidePrompt;

impl Trajectory {
    pub(super) fn rebuild(&self, RebuildRequest { session, seq }: RebuildRequest) -> Result<RebuiltRequest, CommandError> {
        let absent = || CommandError::new("This reply came with the session's history, so its request is not in this log.");
        let latest = |types: &[&str], before| {
            let types = Some(types.iter().map(|name| (*name).to_owned()).collect());
            let query = EventQuery { before: Some(before), types, tail: Some(true), limit: Some(1), ..EventQuery::default() };
            self.store.read(&session, &query).map(|mut events| events.pop())
        };
        let start = latest(&[RequestStart::TYPE, SummaryRequest::TYPE, TitleRequest::TYPE], seq + 1)?
            .filter(|event| event.seq == seq)
            .ok_or_else(absent)?;
        let previous_seq = latest(&[RequestStart::TYPE], seq)?.map(|event| event.seq);

        let (mut surface, mut previous, mut reason) = (Surface::default(), None, String::new());
        self.store.walk(&session, 0, Some(seq), |event| {
            surface.apply(event);
            match &event.payload {
                Payload::SurfaceReplace(replace) => reason.clone_from(&replace.reason),
                _ if Some(event.seq) == previous_seq => previous = Some(surface.clone()),
                _ => {}
            }
        })?;
        let header = surface.header().ok_or_else(absent)?;
        let (encoded, change) = match &start.payload {
            Payload::RequestStart(start) => {
                let request =
                    Request { header, messages: surface.messages(), prompt_tokens: start.prompt_tokens, text_only: false };
                (self.llm.encode(request)?, previous.map(|previous| compare(&previous, &surface, reason)))
            }
            Payload::SummaryRequest(logged) => {
                (self.llm.encode(SidePrompt::for_summary(logged, header, surface.messages()).request())?, None)
            }
            Payload::TitleRequest(logged) => (self.llm.encode(SidePrompt::for_title(logged).request())?, None),
            _ => return Err(absent()),
        };
        Ok(RebuiltRequest { url: encoded.url, headers: encoded.headers, body: encoded.body, change })
    }
}

fn compare(before: &Surface, after: &Surface, reason: String) -> RequestChange {
    let kept = before.messages().iter().zip(after.messages()).take_while(|(old, new)| old == new).count();
    let mut breaks = before.header().zip(after.header()).map(|(old, new)| header_breaks(old, new)).unwrap_or_default();
    let replaced = before.messages().len() - kept;
    breaks.extend((replaced > 0).then_some(CacheBreak::History { reason, replaced }));
    RequestChange { kept, added: after.messages()[kept..].iter().map(gist).collect(), breaks }
}

fn header_breaks(old: &RequestHeader, new: &RequestHeader) -> Vec<CacheBreak> {
    let named = |header: &RequestHeader, tool: &ToolSpec| header.tools.iter().any(|other| other.name == tool.name);
    let names = |header: &RequestHeader, keep: &dyn Fn(&Arc<ToolSpec>) -> bool| {
        header.tools.iter().filter(|tool| keep(tool)).map(|tool| tool.name.clone()).collect()
    };
    let breaks = [
        (old.route.id() != new.route.id()).then(|| CacheBreak::Model { from: old.route.id(), to: new.route.id() }),
        (old.route.effort != new.route.effort)
            .then(|| CacheBreak::Effort { from: old.route.effort.clone(), to: new.route.effort.clone() }),
        (old.system != new.system).then(|| CacheBreak::System { from: old.system.clone(), to: new.system.clone() }),
        (old.tools != new.tools).then(|| CacheBreak::Tools {
            added: names(new, &|tool| !named(old, tool)),
            removed: names(old, &|tool| !named(new, tool)),
            changed: names(new, &|tool| named(old, tool) && !old.tools.contains(tool)),
        }),
    ];
    breaks.into_iter().flatten().collect()
}
