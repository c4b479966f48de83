//! Counts guests' memory, for each instance and in all.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use cofferdam_model::Limits;
use tokio::sync::Notify;
use wasmtime::{ResourceLimiter, bail};

use crate::limits::size;
use crate::lock;

/// Each memory reserves gigabytes of address space, however small it is.
const MOST_MEMORIES: usize = 8;
/// Core instances or tables in one component. A Python guest links a few dozen modules.
const MOST_PARTS: usize = 256;
/// What an element of a table costs the host.
const TABLE_ELEMENT_BYTES: usize = size_of::<usize>();

/// Something that keeps idle instances, and can give them up.
pub(crate) trait Evict: Send + Sync {
    fn evict(&self);
}

/// The memory of all instances.
pub(crate) struct Budget {
    instance_limit: usize,
    total_limit: usize,
    used: AtomicUsize,
    keepers: Mutex<Vec<Weak<dyn Evict>>>,
    freed: Notify,
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        Budget {
            instance_limit: limits.instance_memory,
            total_limit: limits.total_memory,
            used: AtomicUsize::new(0),
            keepers: Mutex::default(),
            freed: Notify::new(),
        }
    }

    pub fn register(&self, keeper: Weak<dyn Evict>) {
        lock(&self.keepers).push(keeper);
    }

    /// Half of the budget is left for calls in flight to grow into.
    pub fn is_tight(&self) -> bool {
        self.used.load(SeqCst) > self.total_limit / 2
    }

    /// Waits until there is room for another instance.
    pub async fn room(&self) {
        while self.is_tight() {
            let freed = self.freed.notified();
            self.evict();
            if self.is_tight() {
                freed.await;
            }
        }
    }

    fn evict(&self) {
        let keepers: Vec<_> = lock(&self.keepers).iter().filter_map(Weak::upgrade).collect();
        keepers.iter().for_each(|keeper| keeper.evict());
    }

    fn take(&self, bytes: usize) -> bool {
        let add = |used: usize| used.checked_add(bytes).filter(|sum| *sum <= self.total_limit);
        self.used.fetch_update(SeqCst, SeqCst, add).is_ok()
    }
}

/// One instance's share of the [`Budget`], given back when it is dropped.
pub(crate) struct Meter {
    budget: Arc<Budget>,
    used: usize,
}

impl Meter {
    pub fn new(budget: Arc<Budget>) -> Self {
        Meter { budget, used: 0 }
    }

    /// Traps at a limit, so that the user reads the reason and not the guest's guess at it.
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let budget = &self.budget;
        if self.used.saturating_add(bytes) > budget.instance_limit {
            bail!("it needed more memory than the limit of {}", size(budget.instance_limit));
        }
        if !budget.take(bytes) {
            budget.evict();
            if !budget.take(bytes) {
                bail!(
                    "all providers together needed more memory than the limit of {}",
                    size(budget.total_limit)
                );
            }
        }
        self.used += bytes;
        Ok(true)
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.used, SeqCst);
        self.budget.freed.notify_waiters();
    }
}

impl ResourceLimiter for Meter {
    fn memory_growing(&mut self, now: usize, wanted: usize, most: Option<usize>) -> wasmtime::Result<bool> {
        Ok(most.is_none_or(|most| wanted <= most) && self.grow(wanted.saturating_sub(now))?)
    }

    fn table_growing(&mut self, now: usize, wanted: usize, most: Option<usize>) -> wasmtime::Result<bool> {
        let bytes = wanted.saturating_sub(now).saturating_mul(TABLE_ELEMENT_BYTES);
        Ok(most.is_none_or(|most| wanted <= most) && self.grow(bytes)?)
    }

    fn instances(&self) -> usize {
        MOST_PARTS
    }

    fn tables(&self) -> usize {
        MOST_PARTS
    }

    fn memories(&self) -> usize {
        MOST_MEMORIES
    }
}

#[cfg(test)]
mod tests {
    use std::task::{Context, Waker};

    use super::*;

    fn budget() -> Arc<Budget> {
        Arc::new(Budget::new(&Limits { instance_memory: 100, total_memory: 150, ..Limits::default() }))
    }

    fn holding(budget: &Arc<Budget>, bytes: usize) -> wasmtime::Result<Meter> {
        let mut meter = Meter::new(budget.clone());
        meter.memory_growing(0, bytes, None).map(|_| meter)
    }

    impl Evict for Mutex<Option<Meter>> {
        fn evict(&self) {
            lock(self).take();
        }
    }

    #[test]
    fn an_instance_is_limited_over_all_its_memories_and_tables() {
        let mut meter = holding(&budget(), 60).unwrap();
        assert!(meter.memory_growing(0, 40, None).unwrap());
        let error = meter.table_growing(0, 1, None).unwrap_err();
        assert_eq!(error.to_string(), "it needed more memory than the limit of 100 bytes");
    }

    #[test]
    fn idle_instances_give_way_before_the_total_is_refused() {
        let budget = budget();
        let idle: Arc<dyn Evict> = Arc::new(Mutex::new(holding(&budget, 100).ok()));
        budget.register(Arc::downgrade(&idle));
        let _busy = holding(&budget, 100).unwrap();
        assert!(holding(&budget, 51).is_err());
        assert!(holding(&budget, 50).is_ok());
    }

    #[test]
    fn a_new_instance_waits_while_memory_is_tight() {
        let budget = budget();
        let busy = holding(&budget, 100).unwrap();
        let (mut room, mut context) = (Box::pin(budget.room()), Context::from_waker(Waker::noop()));
        assert!(room.as_mut().poll(&mut context).is_pending());
        drop(busy);
        assert!(room.as_mut().poll(&mut context).is_ready());
    }
}
