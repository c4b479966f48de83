//! What all guests share: the engine, the imports on offer, the clock that interrupts them, and memory.

use std::sync::Arc;
use std::time::Duration;

use cofferdam_gate::Gate;
use cofferdam_model::{Events, Limits};
use wasmtime::component::Linker;
use wasmtime::{Config, Engine};

use crate::imports::{self, Host};
use crate::ledger::{Ledger, Totals};
use crate::memory::Budget;

/// The longest that a guest runs before other tasks get a turn.
const TIME_SLICE: Duration = Duration::from_millis(10);
/// A guest's call stack, which lies on a stack of its own and not the host's.
const GUEST_STACK_BYTES: usize = 512 << 10;

/// The same in the process that compiles and the one that runs.
pub(crate) fn engine() -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config.epoch_interruption(true).max_wasm_stack(GUEST_STACK_BYTES);
    // Nothing shows a guest's backtrace, and the map is a good part of what a warm start reads.
    config.wasm_backtrace_max_frames(None).generate_address_map(false);
    Engine::new(&config)
}

pub(crate) struct Runtime {
    pub engine: Engine,
    pub linker: Linker<Host>,
    pub limits: Limits,
    pub memory: Arc<Budget>,
    pub events: Arc<dyn Events>,
    pub gate: Arc<Gate>,
    totals: Arc<Totals>,
}

impl Runtime {
    pub fn new(limits: Limits, events: Arc<dyn Events>, gate: Arc<Gate>) -> wasmtime::Result<Runtime> {
        let engine = engine()?;
        let weak = engine.weak();
        std::thread::Builder::new().name("epoch".into()).spawn(move || {
            while weak.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                std::thread::sleep(TIME_SLICE);
            }
        })?;
        let linker = imports::linker(&engine)?;
        Ok(Runtime {
            engine,
            linker,
            limits,
            memory: Arc::new(Budget::new(&limits)),
            events,
            gate,
            totals: Arc::default(),
        })
    }

    pub fn new_ledger(&self) -> Arc<Ledger> {
        Ledger::new(self.limits, self.totals.clone())
    }
}
