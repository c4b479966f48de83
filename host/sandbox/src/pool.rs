//! Idle instances, kept because a call on a new one costs many times more.

use std::sync::{Arc, Mutex};

use crate::instance::Instance;
use crate::lock;
use crate::memory::{Budget, Evict};

pub(crate) struct Pool {
    /// The last one in is the first out, since its memory is the warmest.
    #[expect(clippy::vec_box, reason = "an instance moves in and out on every call")]
    idle: Mutex<Vec<Box<Instance>>>,
    memory: Arc<Budget>,
}

impl Pool {
    pub fn new(memory: &Arc<Budget>) -> Arc<Pool> {
        let pool = Arc::new(Pool { idle: Mutex::default(), memory: memory.clone() });
        memory.register(Arc::<Pool>::downgrade(&pool));
        pool
    }

    pub fn take(&self) -> Option<Box<Instance>> {
        lock(&self.idle).pop()
    }

    /// Drops the instance instead if it is spent or its memory is needed.
    pub fn put(&self, instance: Box<Instance>) {
        if instance.is_reusable() {
            let mut idle = lock(&self.idle);
            // Asked under the lock, so that a call waiting for room cannot miss this instance.
            if !self.memory.is_tight() {
                idle.push(instance);
            }
        }
    }
}

impl Evict for Pool {
    fn evict(&self) {
        let idle = std::mem::take(&mut *lock(&self.idle));
        drop(idle);
    }
}
