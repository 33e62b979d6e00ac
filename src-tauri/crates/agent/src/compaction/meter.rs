//! The context meter: what fills a session's window, and what its requests have cost.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use weft_contracts::api::API;
use weft_contracts::store::{STORE, Store, StoreError};
use weft_contracts::surface::{Surface, header_tokens, message_tokens, text_tokens};
use weft_kernel::{Ctx, NoConfig, Plugin, SetupError};
use weft_protocol::CommandError;
use weft_protocol::context::{ContextMeter, ContextParts, MeasureContext};
use weft_protocol::event::{Event, Payload, Seq};
use weft_protocol::message::{Message, Usage};
use weft_protocol::session::{EventQuery, SessionId};

/// The sessions whose tallies are kept, so that asking again reads only the new events.
const TALLIES: usize = 4;
const PAGE_BYTES: usize = 2 << 20;

pub(super) fn plugin() -> Plugin {
    Plugin::new("context-meter", "Measures what fills a session's window, and its cost", apply).inject(API).inject(STORE)
}

async fn apply(ctx: Ctx, _: NoConfig) -> Result<(), SetupError> {
    let meter = Arc::new(Meter { store: ctx.get(STORE)?, tallies: Mutex::default() });
    Ok(ctx.get(API)?.handle(&ctx, &meter, measure)?)
}

async fn measure(meter: Arc<Meter>, command: MeasureContext) -> Result<ContextMeter, CommandError> {
    Ok(tokio::task::spawn_blocking(move || meter.measure(command.session)).await??)
}

struct Meter {
    store: Arc<dyn Store>,
    tallies: Mutex<VecDeque<(SessionId, Tally)>>,
}

impl Meter {
    fn measure(&self, session: SessionId) -> Result<ContextMeter, StoreError> {
        let mut tallies = self.tallies.lock();
        let known = tallies.iter().position(|(id, _)| *id == session).and_then(|at| tallies.remove(at));
        let mut tally = known.map(|(_, tally)| tally).unwrap_or_default();
        let mut is_fresh = tally.seq == 0;
        loop {
            let query = EventQuery { after: Some(tally.seq), max_bytes: Some(PAGE_BYTES), ..EventQuery::default() };
            let events = self.store.read(&session, &query)?;
            if events.is_empty() {
                break;
            }
            if !is_fresh && events.iter().any(|event| matches!(event.payload, Payload::SessionRewind(_))) {
                (tally, is_fresh) = (Tally::default(), true);
            } else {
                events.iter().for_each(|event| tally.add(event));
            }
        }
        let reading = tally.reading();
        tallies.push_front((session, tally));
        tallies.truncate(TALLIES);
        Ok(reading)
    }
}

#[derive(Default)]
struct Tally {
    seq: Seq,
    surface: Surface,
    window: u64,
    system: u64,
    tools: u64,
    total: Usage,
}

impl Tally {
    fn add(&mut self, event: &Event) {
        self.seq = event.seq;
        self.surface.apply(event);
        match &event.payload {
            Payload::AssistantMessage(reply) => add_usage(&mut self.total, reply.usage.unwrap_or_default()),
            Payload::SurfaceReplace(replace) => add_usage(&mut self.total, replace.usage.unwrap_or_default()),
            Payload::RequestHeader(header) => {
                (self.window, self.system) = (header.route.context_window, text_tokens(&header.system));
                self.tools = header_tokens(header) - self.system;
            }
            _ => {}
        }
    }

    fn reading(&self) -> ContextMeter {
        let mut parts = ContextParts { system: self.system, tools: self.tools, ..ContextParts::default() };
        for message in self.surface.messages() {
            *match message {
                Message::User(message) if message.source.is_some() => &mut parts.injected,
                Message::User(_) | Message::Assistant(_) => &mut parts.conversation,
                Message::Tool(_) => &mut parts.results,
            } += message_tokens(message);
        }
        let used = self.surface.prompt_tokens();
        let all = [&mut parts.system, &mut parts.tools, &mut parts.injected, &mut parts.conversation, &mut parts.results];
        let estimate = all.iter().map(|part| **part).sum::<u64>().max(1);
        all.into_iter().for_each(|part| *part = part.saturating_mul(used) / estimate);
        ContextMeter { window: self.window, used, parts, total: self.total }
    }
}

pub(super) fn add_usage(total: &mut Usage, more: Usage) {
    total.input += more.input;
    total.output += more.output;
    total.cache_read += more.cache_read;
    total.cache_write += more.cache_write;
    total.cost = [total.cost, more.cost].into_iter().flatten().reduce(|sum, cost| sum + cost);
}
