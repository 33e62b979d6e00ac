//! When to compact, how far, and when to give up.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use weft_contracts::agent::AgentRef;
use weft_contracts::llm::Llm;
use weft_contracts::prompt::ContextSource;
use weft_contracts::surface::Surface;
use weft_contracts::turn::Step;
use weft_kernel::Registry;
use weft_protocol::context::{CompactionCause, CompactionEnd, CompactionStart};
use weft_protocol::event::{Event, Seq};
use weft_protocol::message::{Message, Span, SurfaceReplace, Usage};
use weft_protocol::request::{Failure, FailureKind, RequestHeader};

use super::layout::Layout;
use super::prune::PRUNE;
use super::summary::Summarizer;
use super::{Config, Limits};
use crate::notice;

/// Notes would be no shorter than a history of this many tokens.
const MIN_REPLACEABLE: u64 = 256;
/// Compactions in a row after which the provider still counts a full window.
const MAX_FUTILE: u32 = 3;

pub(super) struct Compactor {
    pub llm: Arc<dyn Llm>,
    pub sources: Arc<Registry<dyn ContextSource>>,
    pub config: Config,
}

#[derive(Default)]
struct Memory(Mutex<Experience>);

#[derive(Default)]
struct Experience {
    /// A model, and the window that its provider named when it refused a request.
    learned: Option<(String, u64)>,
    /// The newest message when the history was last found too long.
    mark: Option<Seq>,
    futile: u32,
    overflows: u32,
}

impl Experience {
    /// The prompt sizes that the provider counted for the replies since the mark, and moves the mark.
    fn replies_since_mark(&mut self, surface: &Surface) -> Vec<u64> {
        let mark = std::mem::replace(&mut self.mark, surface.seqs().iter().max().copied()).unwrap_or(Seq::MAX);
        let newer = surface.messages().iter().zip(surface.seqs()).filter(|(_, seq)| **seq > mark);
        let replies = newer.filter_map(|(message, _)| if let Message::Assistant(reply) = message { Some(reply) } else { None });
        replies.map(|reply| reply.usage.map_or(0, |usage| usage.input)).collect()
    }
}

/// One attempt to make room.
struct Job<'a> {
    compactor: &'a Compactor,
    agent: &'a AgentRef,
    header: &'a RequestHeader,
    limits: Limits,
    window: u64,
}

impl Compactor {
    /// Until the window is nearly full, this compares two numbers.
    pub async fn before_request(&self, step: &Step) -> Result<(), Failure> {
        let (agent, job) = (&step.turn.agent, self.job(&step.turn.agent, &step.header));
        let tokens = agent.surface().prompt_tokens();
        if job.window == 0 || tokens < job.threshold(0) {
            return Ok(());
        }
        let layout = job.layout_above_floor()?;
        let threshold = job.threshold(layout.floor);
        if tokens < threshold {
            return Ok(());
        }
        {
            let memory = agent.slots().get::<Memory>();
            let mut known = memory.0.lock();
            match known.replies_since_mark(&agent.surface()).first() {
                Some(&counted) => (known.futile, known.overflows) = (if counted >= threshold { known.futile + 1 } else { 0 }, 0),
                // A retry of the request that was just made room for.
                None if known.overflows > 0 => return Ok(()),
                None => {}
            }
            if known.futile >= MAX_FUTILE {
                (known.futile, known.mark) = (0, None);
                return Err(job.gave_up(&format!("{MAX_FUTILE} compactions in a row freed too little"), tokens));
            }
        }
        let outcome = job.run(CompactionCause::Threshold, "", &step.turn.cancel).await;
        let after = agent.surface().prompt_tokens();
        match outcome {
            Err(failure) if after >= job.window => Err(failure),
            // The request may well pass, and if it does not, the provider will say so.
            _ => Ok(()),
        }
    }

    pub async fn after_overflow(&self, step: &Step, refusal: &Failure) -> Result<(), Failure> {
        let agent = &step.turn.agent;
        let tokens = agent.surface().prompt_tokens();
        let attempts = {
            let memory = agent.slots().get::<Memory>();
            let mut known = memory.0.lock();
            known.learned = refusal.window.map(|window| (step.header.route.id(), window)).or(known.learned.take());
            let is_first = step.index == 0 && known.overflows > self.config.limits(&step.header.route).max_overflow_retries;
            let has_gone_on = !known.replies_since_mark(&agent.surface()).is_empty();
            known.overflows = if has_gone_on || is_first { 1 } else { known.overflows + 1 };
            known.overflows
        };
        let mut job = self.job(agent, &step.header);
        // Whatever the settings say, this many tokens were too many.
        job.window = if job.window == 0 { tokens } else { job.window.min(tokens) };
        if attempts > job.limits.max_overflow_retries {
            return Err(job.gave_up(&format!("The provider still refuses the request after compacting ({refusal})"), tokens));
        }
        job.layout_above_floor().map_err(|floor| Failure::new(floor.kind, format!("{refusal}\n\n{floor}")))?;
        let outcome = job.run(CompactionCause::Overflow, "", &step.turn.cancel).await;
        if agent.surface().prompt_tokens() < tokens || step.turn.cancel.is_cancelled() {
            return Ok(());
        }
        outcome.and(Err(job.gave_up(&format!("The provider refuses the request ({refusal}), and nothing can be freed"), tokens)))
    }

    /// Whether there was anything to compact. A summary's failure is in the log.
    pub async fn on_request(&self, agent: &AgentRef, focus: &str, cancel: &CancellationToken) -> Result<bool, Failure> {
        let header = agent.header().await?;
        let job = self.job(agent, &header);
        if job.layout().replaceable < MIN_REPLACEABLE {
            return Ok(false);
        }
        if let Err(failure) = job.run(CompactionCause::Request, focus, cancel).await {
            log::debug!("a compaction failed: {:?}", failure.kind);
        }
        Ok(true)
    }

    fn job<'a>(&'a self, agent: &'a AgentRef, header: &'a RequestHeader) -> Job<'a> {
        let route = &header.route;
        let learned = agent.slots().get::<Memory>().0.lock().learned.as_ref().filter(|(id, _)| *id == route.id()).map(|it| it.1);
        let window = [learned.unwrap_or(0), route.context_window].into_iter().filter(|&window| window > 0).min().unwrap_or(0);
        Job { compactor: self, agent, header, limits: self.config.limits(route), window }
    }
}

impl Job<'_> {
    /// Where the floor takes most of the window, a plain share of the window would compact at every step.
    fn threshold(&self, floor: u64) -> u64 {
        let share = |tokens: u64| (tokens as f64 * self.limits.threshold_ratio) as u64;
        share(self.window).max(floor + share(self.window.saturating_sub(floor)) * 4 / 5)
    }

    fn layout(&self) -> Layout {
        let retain = self.limits.retain_tokens.unwrap_or((self.window as f64 * self.limits.retain_ratio) as u64);
        let is_context = |source: &str| self.compactor.sources.get(self.agent.ctx().scope(), source).is_some();
        Layout::new(&self.agent.surface(), self.header, self.window, retain, is_context)
    }

    fn layout_above_floor(&self) -> Result<Layout, Failure> {
        let layout = self.layout();
        if layout.floor + MIN_REPLACEABLE < self.window {
            return Ok(layout);
        }
        let message = format!(
            "What cannot be compacted takes about {} tokens, and {} has room for {}. The largest parts are {}. Shorten them, \
             use a preset with fewer tools, or pick a model with a larger context window.",
            layout.floor,
            self.header.route.id(),
            self.window,
            layout.heaviest
        );
        Err(Failure::new(FailureKind::Overflow, message))
    }

    fn gave_up(&self, why: &str, tokens: u64) -> Failure {
        let model = self.header.route.id();
        let message = format!(
            "{why}: the prompt still holds about {tokens} tokens. Check the context window that is set for {model}, pick a model \
             with a larger one, or start a new session."
        );
        Failure::new(FailureKind::Overflow, message)
    }

    async fn run(&self, cause: CompactionCause, focus: &str, cancel: &CancellationToken) -> Result<(), Failure> {
        let layout = self.layout();
        let everything = 0..self.agent.surface().messages().len();
        if layout.replaceable < MIN_REPLACEABLE && self.prunable(everything).await.is_empty() {
            return Ok(());
        }
        let before = self.agent.surface().prompt_tokens();
        self.agent.append(vec![CompactionStart { cause }.into()])?;
        let outcome = cancel.run_until_cancelled(self.shrink(layout, cause, focus)).await.unwrap_or(Ok(()));
        let problem = outcome.as_ref().err().map(|failure| failure.message.clone());
        notice::record(self.agent, CompactionEnd { before, after: self.agent.surface().prompt_tokens(), problem });
        outcome
    }

    async fn shrink(&self, layout: Layout, cause: CompactionCause, focus: &str) -> Result<(), Failure> {
        let threshold = self.threshold(layout.floor);
        // Each change costs the provider's cache, so one that frees little is not enough.
        let target = layout.floor + threshold.saturating_sub(layout.floor) * 2 / 3;
        let old = self.prunable(0..layout.cut).await;
        if cause != CompactionCause::Request && self.tokens_after(&old) <= target {
            return self.replace("prune", old, None);
        }
        let summarized = self.summarize(&layout, old, focus).await;
        if cause != CompactionCause::Request && self.agent.surface().prompt_tokens() >= threshold {
            let everything = 0..self.agent.surface().messages().len();
            self.replace("prune", self.prunable(everything).await, None)?;
        }
        summarized
    }

    async fn summarize(&self, layout: &Layout, old: Vec<Span>, focus: &str) -> Result<(), Failure> {
        if layout.replaceable < MIN_REPLACEABLE {
            return Ok(());
        }
        let max_tokens = self.limits.max_tokens.min((self.window.saturating_sub(layout.floor) / 4).max(1024));
        let mut summarizer = Summarizer::new(self.agent, &*self.compactor.llm, self.header, self.window, max_tokens, focus);
        let prefix_tokens = || {
            let surface = self.agent.surface();
            surface.prompt_tokens().saturating_sub(layout.tokens(&surface.messages()[layout.cut..]))
        };
        // While the results fit as they are, the summary gets to read them whole, and from the cache.
        if !summarizer.fits(prefix_tokens()) {
            self.replace("prune", old, None)?;
        }
        let prefix = self.agent.surface().messages()[..layout.cut].to_vec();
        let summary = summarizer.write(&prefix, prefix_tokens(), self.limits.compaction_retries).await.map_err(|failure| {
            Failure::new(failure.kind, format!("The history was kept, because no summary could be written. {failure}"))
        })?;
        if layout.tokens(&[Message::User(Arc::new(summary.clone()))]) >= layout.replaceable {
            return Err(Failure::new(FailureKind::Overflow, "The history was kept, because its summary was no shorter."));
        }
        let spans = layout.spans(&self.agent.surface(), summary);
        self.replace("summary", spans, summarizer.usage)
    }

    async fn prunable(&self, range: Range<usize>) -> Vec<Span> {
        PRUNE.run(self.agent.ctx(), (self.agent.surface(), range)).await.unwrap_or_default()
    }

    fn tokens_after(&self, spans: &[Span]) -> u64 {
        let mut trial = Surface::clone(&self.agent.surface());
        let payload = SurfaceReplace { reason: String::new(), spans: spans.to_vec(), usage: None }.into();
        trial.apply(&Event { seq: 0, time: 0, payload });
        trial.prompt_tokens()
    }

    fn replace(&self, reason: &str, spans: Vec<Span>, usage: Option<Usage>) -> Result<(), Failure> {
        if !spans.is_empty() {
            self.agent.append(vec![SurfaceReplace { reason: reason.to_owned(), spans, usage }.into()])?;
        }
        Ok(())
    }
}
