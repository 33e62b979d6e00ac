//! The context meter: what fills a session's window, and what its requests have cost.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use weft_contracts::api::API;
use weft_contracts::store::{STORE, Store, StoreError};
use weft_contracts::surface::Surface;
use weft_kernel::{Ctx, NoConfig, Plugin, SetupError};
use weft_protocol::CommandError;
use weft_protocol::context::{ContextMeter, MeasureContext};
use weft_protocol::event::{Event, Payload, Record, Seq};
use weft_protocol::history::SessionRewind;
use weft_protocol::message::Usage;
use weft_protocol::session::{EventQuery, SessionId};

/// The sessions whose tallies are kept, so that asking again reads only the new events.
const TALLIES: usize = 4;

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
        let rewinds =
            EventQuery { after: Some(tally.seq), types: Some(vec![SessionRewind::TYPE.to_owned()]), ..EventQuery::default() };
        if !self.store.read(&session, &rewinds)?.is_empty() {
            tally = Tally::default();
        }
        self.store.walk(&session, tally.seq, None, |event| tally.add(event))?;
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
    total: Usage,
}

impl Tally {
    fn add(&mut self, event: &Event) {
        self.seq = event.seq;
        self.surface.apply(event);
        match &event.payload {
            Payload::AssistantMessage(reply) => add_usage(&mut self.total, reply.usage.unwrap_or_default()),
            Payload::SurfaceReplace(replace) => add_usage(&mut self.total, replace.usage.unwrap_or_default()),
            _ => {}
        }
    }

    fn reading(&self) -> ContextMeter {
        let (mut parts, used) = (self.surface.size(), self.surface.prompt_tokens());
        let all =
            [&mut parts.system, &mut parts.tools, &mut parts.injected, &mut parts.user, &mut parts.assistant, &mut parts.results];
        let estimate = all.iter().map(|part| **part).sum::<u64>().max(1);
        all.into_iter().for_each(|part| *part = part.saturating_mul(used) / estimate);
        ContextMeter {
            window: self.surface.header().map_or(0, |header| header.route.context_window),
            used,
            parts,
            total: self.total,
        }
    }
}

pub(super) fn add_usage(total: &mut Usage, more: Usage) {
    total.input += more.input;
    total.output += more.output;
    total.cache_read += more.cache_read;
    total.cache_write += more.cache_write;
    total.cost = [total.cost, more.cost].into_iter().flatten().reduce(|sum, cost| sum + cost);
}
