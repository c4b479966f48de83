//! Counts guests' memory, for each instance and in all, and queues calls when it runs short.
//!
//! Room for one whole instance is set aside as an *overdraft*. An instance that cannot grow in the
//! shared part takes the overdraft or waits for it. Its holder never waits, so there is no deadlock.
//! The last of the shared part is only for providers that hold little, so none can starve the rest.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use async_trait::async_trait;
use cofferdam_model::Limits;
use tokio::sync::Notify;
use wasmtime::{ResourceLimiterAsync, Result};

use crate::ledger::Ledger;
use crate::limits::{Exceeded, size};
use crate::lock;

/// Each memory reserves gigabytes of address space, however small it is.
const MOST_MEMORIES: usize = 8;
/// Core instances or tables in one component. A Python guest links a few dozen modules.
const MOST_PARTS: usize = 256;
/// What an element of a table costs the host.
const TABLE_ELEMENT_BYTES: usize = size_of::<usize>();
/// One part in this many of the total is kept for modest providers...
const RESERVE_PARTS: usize = 8;
/// ...which are those that hold at most one part in this many.
const MODEST_PARTS: usize = 32;

/// Something that keeps idle instances, and can give them up.
pub(crate) trait Evict: Send + Sync {
    fn evict(&self);
}

/// The memory of all instances.
pub(crate) struct Budget {
    instance_limit: usize,
    total_limit: usize,
    shared_limit: usize,
    used: Mutex<Used>,
    is_tight: AtomicBool,
    keepers: Mutex<Vec<Weak<dyn Evict>>>,
    freed: Notify,
}

#[derive(Default)]
struct Used {
    shared: usize,
    /// What its holder uses, while it has one.
    overdraft: Option<usize>,
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        Budget {
            instance_limit: limits.instance_memory,
            total_limit: limits.total_memory,
            shared_limit: limits.total_memory - limits.instance_memory.min(limits.total_memory / 2),
            used: Mutex::default(),
            is_tight: AtomicBool::new(false),
            keepers: Mutex::default(),
            freed: Notify::new(),
        }
    }

    pub fn register(&self, keeper: Weak<dyn Evict>) {
        lock(&self.keepers).push(keeper);
    }

    /// Whether a call may be waiting for memory, so that no instance should be kept idle.
    pub fn is_tight(&self) -> bool {
        self.is_tight.load(SeqCst)
    }

    fn evict(&self) {
        let keepers: Vec<_> = lock(&self.keepers).iter().filter_map(Weak::upgrade).collect();
        keepers.iter().for_each(|keeper| keeper.evict());
    }
}

/// One instance's share of the [`Budget`], given back when it is dropped.
pub(crate) struct Meter {
    budget: Arc<Budget>,
    ledger: Arc<Ledger>,
    used: usize,
    has_overdraft: bool,
}

impl Meter {
    pub fn new(budget: Arc<Budget>, ledger: Arc<Ledger>) -> Self {
        Meter { budget, ledger, used: 0, has_overdraft: false }
    }

    pub fn transfer(&mut self, ledger: Arc<Ledger>) {
        self.ledger.memory.fetch_sub(self.used, SeqCst);
        ledger.memory.fetch_add(self.used, SeqCst);
        self.ledger = ledger;
    }

    /// Waits for room. Traps at a limit, so that the user reads the reason and not the guest's guess.
    pub async fn grow(&mut self, bytes: usize) -> Result<bool> {
        let budget = self.budget.clone();
        loop {
            let freed = budget.freed.notified();
            if self.try_grow(bytes)? {
                return Ok(true);
            }
            freed.await;
            self.ledger.admit()?;
        }
    }

    /// False if there is no room yet.
    pub fn try_grow(&mut self, bytes: usize) -> Result<bool, Exceeded> {
        let limit = self.budget.instance_limit;
        if self.used.saturating_add(bytes) > limit {
            let what = format!("it needed more memory than the limit of {}", size(limit));
            return Err(Exceeded::new("guest_memory_mib", what));
        }
        if self.take(bytes, false) {
            return Ok(true);
        }
        self.budget.evict();
        let taken = self.take(bytes, true);
        if !taken && self.has_overdraft {
            let limit = size(self.budget.total_limit);
            let what = format!("all providers together needed more memory than the limit of {limit}");
            return Err(Exceeded::new("total_memory_mib", what));
        }
        Ok(taken)
    }

    fn take(&mut self, bytes: usize, may_overdraw: bool) -> bool {
        let Budget { total_limit, shared_limit, used, is_tight, .. } = &*self.budget;
        let mut used = lock(used);
        let is_modest = self.ledger.memory.load(SeqCst) + bytes <= total_limit / MODEST_PARTS;
        let ceiling = shared_limit - if is_modest { 0 } else { total_limit / RESERVE_PARTS };
        if may_overdraw && used.overdraft.is_none() && used.shared + bytes > ceiling {
            used.shared -= self.used;
            (used.overdraft, self.has_overdraft) = (Some(self.used), true);
            is_tight.store(true, SeqCst);
            self.budget.freed.notify_waiters();
        }
        if used.shared + used.overdraft.unwrap_or(0) + bytes > *total_limit {
            return false;
        } else if self.has_overdraft {
            used.overdraft = Some(self.used + bytes);
        } else if used.shared + bytes <= ceiling {
            used.shared += bytes;
        } else {
            return false;
        }
        self.used += bytes;
        self.ledger.memory.fetch_add(bytes, SeqCst);
        true
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        let mut used = lock(&self.budget.used);
        if self.has_overdraft {
            used.overdraft = None;
            self.budget.is_tight.store(false, SeqCst);
        } else {
            used.shared -= self.used;
        }
        self.ledger.memory.fetch_sub(self.used, SeqCst);
        self.budget.freed.notify_waiters();
    }
}

#[async_trait]
impl ResourceLimiterAsync for Meter {
    async fn memory_growing(&mut self, now: usize, wanted: usize, most: Option<usize>) -> Result<bool> {
        Ok(most.is_none_or(|most| wanted <= most) && self.grow(wanted.saturating_sub(now)).await?)
    }

    async fn table_growing(&mut self, now: usize, wanted: usize, most: Option<usize>) -> Result<bool> {
        let bytes = wanted.saturating_sub(now).saturating_mul(TABLE_ELEMENT_BYTES);
        Ok(most.is_none_or(|most| wanted <= most) && self.grow(bytes).await?)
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
    use std::task::{Context, Poll, Waker};

    use super::*;

    /// Of the 640, 160 are the overdraft and 80 are for providers that hold up to 20.
    fn budget() -> Arc<Budget> {
        Arc::new(Budget::new(&Limits { instance_memory: 160, total_memory: 640, ..Limits::default() }))
    }

    fn holding(budget: &Arc<Budget>, bytes: usize) -> Option<Meter> {
        let mut meter = Meter::new(budget.clone(), Ledger::new(Limits::default(), Arc::default()));
        meter.try_grow(bytes).unwrap().then_some(meter)
    }

    impl Evict for Mutex<Option<Meter>> {
        fn evict(&self) {
            lock(self).take();
        }
    }

    #[tokio::test]
    async fn an_instance_is_limited_over_all_its_memories_and_tables() {
        let mut meter = holding(&budget(), 120).unwrap();
        assert!(meter.memory_growing(0, 40, None).await.unwrap());
        let error = meter.table_growing(0, 1, None).await.unwrap_err();
        assert_eq!(error.to_string(), "it needed more memory than the limit of 160 bytes");
    }

    #[test]
    fn idle_instances_give_way_first() {
        let budget = budget();
        let idle: Arc<dyn Evict> = Arc::new(Mutex::new(holding(&budget, 100)));
        budget.register(Arc::downgrade(&idle));
        let busy = [100; 4].map(|bytes| holding(&budget, bytes));
        assert!(busy.iter().all(Option::is_some) && !budget.is_tight());
    }

    #[test]
    fn growth_waits_while_one_instance_can_always_finish() {
        let budget = budget();
        let [mut first, mut second, _rest @ ..] = [100; 4].map(|bytes| holding(&budget, bytes).unwrap());
        assert!(first.try_grow(1).unwrap());
        let _filler = holding(&budget, 100).unwrap();
        let (mut growth, mut context) = (Box::pin(second.grow(60)), Context::from_waker(Waker::noop()));
        assert!(growth.as_mut().poll(&mut context).is_pending());
        assert!(first.try_grow(59).unwrap());
        drop(first);
        assert!(matches!(growth.as_mut().poll(&mut context), Poll::Ready(Ok(true))));
    }

    #[test]
    fn hogs_leave_room_for_a_modest_provider() {
        let budget = budget();
        let hogs: Vec<_> = std::iter::from_fn(|| holding(&budget, 40)).collect();
        assert_eq!(hogs.len(), 11);
        assert!(holding(&budget, 20).is_some());
    }
}
