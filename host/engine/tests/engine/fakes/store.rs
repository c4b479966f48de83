//! A journal in memory, whose commits become durable only when someone waits for them.

use std::sync::{Arc, Mutex};

use cofferdam_engine::check_invariants;
use cofferdam_model::{Diagnostic, Durable, Entry, State, Store};

use super::Cloud;

#[derive(Clone)]
pub struct MemoryStore {
    cloud: Cloud,
    log: Arc<Mutex<Log>>,
    pub has_key: bool,
}

struct Log {
    /// The state after each commit, starting with none.
    states: Vec<State>,
    durable: usize,
}

impl MemoryStore {
    pub fn new(cloud: &Cloud, state: &State) -> Self {
        cloud.world().intended.clear();
        let log = Log { states: vec![state.clone()], durable: 0 };
        MemoryStore { cloud: cloud.clone(), log: Arc::new(Mutex::new(log)), has_key: true }
    }

    /// What the next run finds: all that was durable, and perhaps some of what was only queued.
    pub fn survivor(&self) -> State {
        let log = self.log.lock().unwrap();
        let luck = self.cloud.world().dice.as_mut().map(|dice| dice.usize(log.durable..log.states.len()));
        log.states[luck.unwrap_or(log.durable)].clone()
    }

    async fn sync(self, commit: usize) -> Result<(), Diagnostic> {
        self.cloud.pause().await;
        let (mut world, mut log) = (self.cloud.world(), self.log.lock().unwrap());
        if log.durable < commit && !world.dead {
            log.durable = commit;
            world.intended = log.states[commit].intents.keys().copied().collect();
        }
        if world.dead { Err(Diagnostic::error("the disk is gone")) } else { Ok(()) }
    }
}

impl Store for MemoryStore {
    fn append(&self, entries: Vec<Entry>) -> Durable {
        let alive = entries.is_empty() || self.cloud.world().tick();
        let mut log = self.log.lock().unwrap();
        if alive && !entries.is_empty() {
            let mut state = log.states.last().unwrap().clone();
            entries.into_iter().for_each(|entry| state.apply(entry));
            assert_eq!(check_invariants(&state), Ok(()));
            self.cloud.world().forgotten.extend(&state.released);
            log.states.push(state);
        }
        Box::pin(self.clone().sync(log.states.len() - 1))
    }

    fn prepare_sealing(&self) -> Result<(), Diagnostic> {
        if self.has_key { Ok(()) } else { Err(Diagnostic::error("there is no key")) }
    }
}
