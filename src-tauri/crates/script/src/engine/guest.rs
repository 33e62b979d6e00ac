//! One QuickJS in its own wasm memory. The prelude runs once in a process; every guest starts from an image of the result.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use wasmtime::{Engine, Instance, InstancePre, Module, ResourceLimiter, Result, Store, Trap, UpdateDeadline, format_err};

use super::abi::{Abi, Address};
use super::sources::Sources;
use super::{Limits, Message, ScriptError, config, imports};

/// The engine's C stack fills the start of its memory, and holds nothing between calls.
const C_STACK: usize = 1 << 20;
/// QuickJS throws a RangeError here, well before either stack really ends.
const JS_STACK: u32 = 768 << 10;
const NATIVE_STACK: usize = 8 << 20;
/// Free heap in the image. A script that stays within it leaves a guest that can be used again.
const HEADROOM: u32 = 1 << 20;
const PAGE: usize = 4096;

const PRELUDE: &[(&str, &str)] = &[
    ("weft:/main.ts", include_str!("../../guest/main.ts")),
    ("weft:/bridge.ts", include_str!("../../guest/bridge.ts")),
    ("weft:/timers.ts", include_str!("../../guest/timers.ts")),
    ("weft:/globals.ts", include_str!("../../guest/globals.ts")),
    ("weft:/url.ts", include_str!("../../guest/url.ts")),
    ("weft:/program.ts", include_str!("../../guest/program.ts")),
    ("weft:/plugin.ts", include_str!("../../guest/plugin.ts")),
];
const BOOT: &str =
    "host => { globalThis.weft = { host }; import('weft:/main.ts').catch(error => { globalThis.weft.error = error }) }";

static TEMPLATE: LazyLock<Result<Template, ScriptError>> = LazyLock::new(|| Template::new().map_err(explain));

struct Template {
    linked: InstancePre<State>,
    hooks: Hooks,
    memory_size: usize,
    /// The pages that are not all zero, by their offset from the end of the C stack.
    pages: Vec<(usize, Box<[u8]>)>,
}

/// The prelude's two entry points.
#[derive(Clone, Copy)]
pub struct Hooks {
    step: Address,
    pub rejected: Address,
}

impl Template {
    fn new() -> Result<Self> {
        let mut config = config::config();
        config.max_wasm_stack(NATIVE_STACK).async_stack_size(2 * NATIVE_STACK);
        let engine = Engine::new(&config)?;
        // SAFETY: the bytes are part of this binary, compiled by its build script with the same wasmtime and settings.
        let module = unsafe { Module::deserialize(&engine, include_bytes!(concat!(env!("OUT_DIR"), "/quickjs.cwasm")))? };
        let linked = imports::linker(&engine)?.instantiate_pre(&module)?;

        let (Guest { mut store, abi }, instance) = Guest::instantiate(&linked)?;
        store.data_mut().sources = Sources::modules(PRELUDE.iter().map(|(path, code)| (path.to_string(), code.to_string())));
        instance.get_typed_func::<(), ()>(&mut store, "_initialize")?.call(&mut store, ())?;
        instance.get_typed_func::<(), i32>(&mut store, "qjs_init")?.call(&mut store, ())?;
        let settings =
            [("qjs_set_max_stack_size", JS_STACK), ("qjs_set_module_loader", 1), ("qjs_set_promise_rejection_handler", 1)];
        for (setter, value) in settings {
            instance.get_typed_func::<u32, ()>(&mut store, setter)?.call(&mut store, value)?;
        }
        let (boot, host) = (abi.eval(&mut store, BOOT)?, abi.host_function(&mut store)?);
        abi.call(&mut store, boot, &[host])?;
        abi.run_jobs(&mut store)?;
        let step = abi.eval(&mut store, "if (weft.error) throw weft.error; weft.step")?;
        let hooks = Hooks { step, rejected: abi.eval(&mut store, "weft.rejected")? };
        abi.eval(&mut store, "delete globalThis.weft")?;
        instance.get_typed_func::<(), ()>(&mut store, "qjs_run_gc")?.call(&mut store, ())?;
        abi.reserve(&mut store, HEADROOM)?;

        let memory = abi.memory.data(&store);
        let used = memory[C_STACK..].chunks(PAGE).enumerate().filter(|(_, page)| **page != [0; PAGE]);
        let pages = used.map(|(index, page)| (index * PAGE, page.into())).collect();
        Ok(Self { linked, hooks, memory_size: memory.len(), pages })
    }

    fn get() -> Result<&'static Self, ScriptError> {
        TEMPLATE.as_ref().map_err(Clone::clone)
    }

    fn copy_to(&self, heap: &mut [u8]) {
        for (offset, page) in &self.pages {
            heap[*offset..][..PAGE].copy_from_slice(page);
        }
    }
}

/// Makes every guest that is computing look at its limits and at whether it was stopped.
pub fn interrupt_all() {
    if let Some(Ok(template)) = LazyLock::get(&TEMPLATE) {
        template.linked.module().engine().increment_epoch();
    }
}

#[derive(Default)]
pub struct State {
    abi: Option<Arc<Abi>>,
    pub hooks: Option<Hooks>,
    pub sources: Sources,
    pub outbox: Vec<Message>,
    pub emitted: usize,
    limits: Option<Limits>,
    stopped: Arc<AtomicBool>,
    spent: Duration,
    computing_since: Option<Instant>,
}

impl State {
    pub fn abi(&self) -> Result<Arc<Abi>> {
        self.abi.clone().ok_or_else(|| format_err!("the engine called out before it was set up"))
    }

    fn check(&self) -> Result<(), ScriptError> {
        let spent = self.spent + self.computing_since.map_or(Duration::ZERO, |since| since.elapsed());
        match self.limits {
            _ if self.stopped.load(Ordering::Acquire) => Err(ScriptError::Stopped),
            Some(limits) if spent > limits.compute => Err(ScriptError::Compute(limits.compute)),
            _ => Ok(()),
        }
    }
}

impl ResourceLimiter for State {
    // Refusing would surface in the script as a thrown `null`; an error ends it with a reason.
    fn memory_growing(&mut self, _current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        match self.limits {
            Some(limits) if desired >> 20 > limits.memory_mb => Err(ScriptError::Memory(limits.memory_mb).into()),
            _ => Ok(true),
        }
    }

    fn table_growing(&mut self, _current: usize, _desired: usize, _maximum: Option<usize>) -> Result<bool> {
        Ok(true)
    }
}

pub struct Guest {
    store: Store<State>,
    abi: Arc<Abi>,
}

impl Guest {
    pub fn new() -> Result<Self, ScriptError> {
        let template = Template::get()?;
        let (mut guest, _) = Self::instantiate(&template.linked).map_err(explain)?;
        let memory = guest.abi.memory;
        let heap = &mut memory.data_mut(&mut guest.store)[C_STACK..];
        heap.fill(0);
        let missing = template.memory_size - C_STACK - heap.len();
        memory.grow(&mut guest.store, missing as u64 >> 16).map_err(explain)?;
        template.copy_to(&mut memory.data_mut(&mut guest.store)[C_STACK..]);
        guest.store.data_mut().hooks = Some(template.hooks);
        Ok(guest)
    }

    fn instantiate(linked: &InstancePre<State>) -> Result<(Self, Instance)> {
        let mut store = Store::new(linked.module().engine(), State::default());
        store.limiter(|state| state);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| Ok(store.data().check().map(|()| UpdateDeadline::Continue(1))?));
        let instance = linked.instantiate(&mut store)?;
        let abi = Arc::new(Abi::new(&mut store, &instance)?);
        store.data_mut().abi = Some(abi.clone());
        Ok((Self { store, abi }, instance))
    }

    /// Wipes all that a script left, which is much quicker than making a guest. Not for one that was interrupted.
    pub fn wiped(mut self) -> Option<Self> {
        let template = Template::get().ok()?;
        let memory = self.abi.memory.data_mut(&mut self.store);
        if memory.len() != template.memory_size {
            return None;
        }
        memory[C_STACK..].fill(0);
        template.copy_to(&mut memory[C_STACK..]);
        *self.store.data_mut() = State { abi: Some(self.abi.clone()), hooks: Some(template.hooks), ..State::default() };
        Some(self)
    }

    pub fn assign(&mut self, sources: Sources, limits: Limits, stopped: Arc<AtomicBool>) {
        let state = self.store.data_mut();
        (state.sources, state.limits, state.stopped) = (sources, Some(limits), stopped);
    }

    /// Delivers `inputs` and computes until the script waits. Gives what it sent, and the time until its next timer.
    pub fn step(&mut self, inputs: &str) -> (Vec<Message>, Result<Option<Duration>, ScriptError>) {
        let started = Instant::now();
        let state = self.store.data_mut();
        (state.computing_since, state.emitted) = (Some(started), 0);
        let outcome = self.compute(inputs).map_err(explain);
        let state = self.store.data_mut();
        state.computing_since = None;
        if state.limits.is_some_and(|limits| limits.is_total) {
            state.spent += started.elapsed();
        }
        (std::mem::take(&mut state.outbox), outcome.and_then(|wait| state.check().map(|()| wait)))
    }

    fn compute(&mut self, inputs: &str) -> Result<Option<Duration>> {
        self.enter(inputs)?;
        self.abi.run_jobs(&mut self.store)?;
        loop {
            let wait = self.enter("")?;
            if !self.abi.run_jobs(&mut self.store)? {
                return Ok(wait.parse().ok().map(Duration::from_millis));
            }
        }
    }

    fn enter(&mut self, text: &str) -> Result<String> {
        let (abi, store) = (&self.abi, &mut self.store);
        let argument = abi.string(&mut *store, text)?;
        let result = abi.call(&mut *store, Template::get()?.hooks.step, &[argument])?;
        let answer = abi.text(&mut *store, result)?;
        abi.release(&mut *store, result)?;
        abi.release(&mut *store, argument)?;
        Ok(answer)
    }
}

fn explain(error: wasmtime::Error) -> ScriptError {
    match (error.downcast_ref::<ScriptError>(), error.downcast_ref::<Trap>()) {
        (Some(reason), _) => reason.clone(),
        (_, Some(Trap::StackOverflow)) => ScriptError::Stack,
        _ => ScriptError::Broken(format!("{error:#}")),
    }
}
