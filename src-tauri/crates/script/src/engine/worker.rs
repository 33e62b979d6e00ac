//! The threads that guests compute on, so that a script that spins holds up nothing else.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, LazyLock};
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;

use super::guest::{self, Guest};
use super::sources::Sources;
use super::{Input, Limits, Message, ScriptError};

/// Address space only. The TypeScript parser recurses as deep as its input nests, and an overflow would end the process.
const STACK: usize = 1 << 30;
const MOST_IDLE: usize = 2;
const TICK: Duration = Duration::from_millis(50);

static IDLE: Mutex<Vec<Sender<Job>>> = Mutex::new(Vec::new());

pub struct Job {
    pub sources: Sources,
    pub limits: Limits,
    pub stopped: Arc<AtomicBool>,
    pub inbox: Receiver<Delivery>,
    pub outbox: UnboundedSender<Result<Vec<Message>, ScriptError>>,
}

pub enum Delivery {
    Inputs(Vec<Input>),
    End,
}

pub fn run(job: Job) {
    let outbox = job.outbox.clone();
    let idle = IDLE.lock().pop();
    let started = match idle {
        Some(worker) => worker.send(job).map_err(|error| error.to_string()),
        None => spawn(Some(job)).map_err(|error| error.to_string()),
    };
    if let Err(cause) = started {
        drop(outbox.send(Err(ScriptError::Broken(format!("no thread could be started: {cause}")))));
    }
}

/// Has a guest ready by the time that the first script arrives.
pub fn warm_up() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        if let Err(error) = spawn(None) {
            log::warn!("the script engine could not start ahead of time: {error}");
        }
    });
}

fn spawn(first: Option<Job>) -> std::io::Result<()> {
    let (sender, jobs) = mpsc::channel();
    if first.is_none() {
        IDLE.lock().push(sender.clone());
    }
    let work = move || {
        let mut guest = Guest::new();
        let mut next = first.or_else(|| jobs.recv().ok());
        while let Some(job) = next {
            let outbox = job.outbox.clone();
            let used = guest.and_then(|guest| serve(guest, job)).map_err(|error| outbox.send(Err(error)));
            drop(outbox);
            {
                let mut idle = IDLE.lock();
                if idle.len() >= MOST_IDLE {
                    return;
                }
                idle.push(sender.clone());
            }
            guest = used.ok().and_then(Guest::wiped).map_or_else(Guest::new, Ok);
            next = jobs.recv().ok();
        }
    };
    thread::Builder::new().name("script".to_owned()).stack_size(STACK).spawn(work).map(drop)
}

/// Runs one script until its owner lets go, and gives the guest back unless it was cut short.
fn serve(mut guest: Guest, job: Job) -> Result<Guest, ScriptError> {
    guest.assign(job.sources, job.limits, job.stopped);
    let mut next_timer = None;
    loop {
        let first = match next_timer {
            Some(wait) => job.inbox.recv_timeout(wait),
            None => job.inbox.recv().map_err(RecvTimeoutError::from),
        };
        if matches!(first, Err(RecvTimeoutError::Disconnected)) {
            return Ok(guest);
        }
        let mut inputs = Vec::new();
        for delivery in first.into_iter().chain(job.inbox.try_iter()) {
            match delivery {
                Delivery::Inputs(more) => inputs.extend(more),
                Delivery::End => return Ok(guest),
            }
        }
        let inputs = serde_json::to_string(&inputs).map_err(|error| ScriptError::Broken(error.to_string()))?;
        let (messages, outcome) = while_ticking(|| guest.step(&inputs));
        if !messages.is_empty() && job.outbox.send(Ok(messages)).is_err() {
            return outcome.map(|_| guest);
        }
        next_timer = outcome?;
    }
}

/// A guest notices its time limit only when it is interrupted. The thread that does so sleeps while none computes.
fn while_ticking<T>(compute: impl FnOnce() -> T) -> T {
    static COMPUTING: AtomicUsize = AtomicUsize::new(0);
    static TICKER: LazyLock<Thread> = LazyLock::new(|| {
        let tick = || {
            loop {
                thread::sleep(TICK);
                guest::interrupt_all();
                if COMPUTING.load(Ordering::Acquire) == 0 {
                    thread::park();
                }
            }
        };
        thread::spawn(tick).thread().clone()
    });
    COMPUTING.fetch_add(1, Ordering::AcqRel);
    TICKER.unpark();
    let result = compute();
    COMPUTING.fetch_sub(1, Ordering::AcqRel);
    result
}
