//! What has been used over a run, since limits on one call multiply by `count`.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use cofferdam_model::Limits;

use crate::limits::{Exceeded, size};
use crate::lock;

/// What all providers have used. A stack can declare any number of them.
#[derive(Default)]
pub(crate) struct Totals {
    kept: AtomicU64,
    logged: AtomicU64,
    planning: Mutex<Planning>,
}

/// The time for which any call that cannot write has been under way.
#[derive(Default)]
struct Planning {
    earlier: Duration,
    calls: usize,
    since: Option<Instant>,
}

/// Counts towards the plan's time until it is dropped.
pub(crate) struct PlanCall(Arc<Totals>);

impl Totals {
    /// Also gives the plan's time so far.
    pub fn begin_plan_call(self: &Arc<Self>) -> (PlanCall, Duration) {
        let (mut planning, now) = (lock(&self.planning), Instant::now());
        planning.calls += 1;
        let spent = planning.earlier + (now - *planning.since.get_or_insert(now));
        (PlanCall(self.clone()), spent)
    }
}

impl Drop for PlanCall {
    fn drop(&mut self) {
        let mut planning = lock(&self.0.planning);
        planning.calls -= 1;
        if planning.calls == 0 {
            let busy = planning.since.take().map(|since| since.elapsed());
            planning.earlier += busy.unwrap_or_default();
        }
    }
}

/// What one provider block has used.
pub(crate) struct Ledger {
    pub limits: Limits,
    pub totals: Arc<Totals>,
    /// Bytes that its instances hold of the shared memory.
    pub memory: AtomicUsize,
    /// Held by a call that computes for long. See [`Watch`](crate::watch::Watch).
    pub turn: tokio::sync::Mutex<()>,
    kept: AtomicU64,
    logged: AtomicU64,
    log_is_cut: AtomicBool,
    warnings: AtomicUsize,
    disk: AtomicU64,
    strikes: AtomicUsize,
    /// Why it is called no more.
    barred: OnceLock<Exceeded>,
}

/// Whether a provider's share is within `limit`, and all providers' within half as much again. What
/// is refused is not counted in the total, so one provider cannot use up the others' part.
fn spend(own: &AtomicU64, total: &AtomicU64, bytes: u64, limit: u64) -> bool {
    own.fetch_add(bytes, Relaxed) + bytes <= limit
        && total.fetch_add(bytes, Relaxed) + bytes <= limit + limit / 2
}

impl Ledger {
    pub fn new(limits: Limits, totals: Arc<Totals>) -> Arc<Ledger> {
        Arc::new(Ledger {
            limits,
            totals,
            memory: AtomicUsize::new(0),
            turn: tokio::sync::Mutex::default(),
            kept: AtomicU64::new(0),
            logged: AtomicU64::new(0),
            log_is_cut: AtomicBool::new(false),
            warnings: AtomicUsize::new(0),
            disk: AtomicU64::new(0),
            strikes: AtomicUsize::new(0),
            barred: OnceLock::new(),
        })
    }

    /// Fails once the provider is to be called no more.
    pub fn admit(&self) -> Result<(), Exceeded> {
        self.barred.get().cloned().map_or(Ok(()), Err)
    }

    /// Notes a call that was stopped by a limit.
    pub fn strike(&self, limit: &Exceeded) {
        let most = self.limits.strikes;
        let is_costly = limit.setting.ends_with("_seconds") || limit.setting.ends_with("_memory_mib");
        if is_costly && self.strikes.fetch_add(1, Relaxed) + 1 == most {
            let what =
                format!("it is called no more after reaching `limit_strikes` ({most}); last time, {limit}");
            let _ = self.barred.set(Exceeded::new(limit.setting, what));
        }
    }

    /// Pays for a reply that the host may hold for the rest of the run.
    pub fn keep(&self, bytes: usize) -> Result<(), Exceeded> {
        if !spend(&self.kept, &self.totals.kept, bytes as u64, self.limits.kept) {
            let what =
                format!("the replies in this run take up more than the limit of {}", size(self.limits.kept));
            return Err(self.barred.get_or_init(|| Exceeded::new("run_replies_mib", what)).clone());
        }
        Ok(())
    }

    /// Whether this much more may be logged.
    pub fn log(&self, bytes: usize) -> bool {
        spend(&self.logged, &self.totals.logged, bytes as u64, self.limits.run_log)
    }

    /// True only once, so that the user is told once.
    pub fn cut_log(&self) -> bool {
        !self.log_is_cut.swap(true, Relaxed)
    }

    /// Gives how many warnings of refusals came before this one.
    pub fn count_warning(&self) -> usize {
        self.warnings.fetch_add(1, Relaxed)
    }

    pub fn write_to_disk(&self, bytes: u64) -> Result<(), Exceeded> {
        let add = |written: u64| written.checked_add(bytes).filter(|sum| *sum <= self.limits.disk);
        self.disk.fetch_update(Relaxed, Relaxed, add).map(drop).map_err(|_| {
            let what =
                format!("it wrote more than the limit of {} to disk in this run", size(self.limits.disk));
            Exceeded::new("run_disk_mib", what)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_provider_cannot_spend_the_others_share_and_many_cannot_multiply_it() {
        let (limits, totals) = (Limits { kept: 100, ..Limits::default() }, Arc::<Totals>::default());
        let [hog, other, third] = [(); 3].map(|()| Ledger::new(limits, totals.clone()));
        hog.keep(100).unwrap();
        assert!(hog.keep(1000).is_err() && hog.admit().is_err());
        other.keep(50).unwrap();
        assert!(third.keep(1).is_err());
    }

    #[test]
    fn plan_time_passes_only_while_a_call_is_under_way() {
        let (totals, pause) = (Arc::<Totals>::default(), Duration::from_millis(5));
        drop(totals.begin_plan_call());
        let before = lock(&totals.planning).earlier;
        std::thread::sleep(pause);
        let (call, spent) = totals.begin_plan_call();
        assert_eq!(spent, before);
        std::thread::sleep(pause);
        drop(call);
        assert!(totals.begin_plan_call().1 >= before + pause);
    }
}
