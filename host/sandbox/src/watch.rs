//! Drives one call and its requests, and ends it when its time is up.
//!
//! A guest yields at the end of each time slice, so its CPU time is the time spent polling it. A
//! provider's calls that compute for long take turns. Side by side, a hundred endless loops would
//! take a hundred times the limit to be found out, and crowd out every other provider meanwhile.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Poll, ready};
use std::time::{Duration, Instant};

use wasmtime::{Result, format_err};

use crate::imports::Traffic;
use crate::ledger::Ledger;
use crate::limits::Exceeded;

/// CPU time after which a call needs its provider's turn. Ordinary calls take far less.
const LONG_RUN: Duration = Duration::from_millis(50);

type Queued<'a> = Pin<Box<dyn Future<Output = tokio::sync::MutexGuard<'a, ()>> + Send + 'a>>;

/// Which limit on wall time applies to a call.
#[derive(Clone, Copy)]
pub(crate) enum Deadline {
    Read,
    /// With the resource's own timeout, if it has one.
    Write(Option<Duration>),
}

pub(crate) struct Watch {
    pub traffic: Arc<Traffic>,
    pub ledger: Arc<Ledger>,
    pub deadline: Deadline,
    /// Set when the guest pauses because its time slice is over, and not to wait.
    pub preempted: Arc<AtomicBool>,
}

impl Watch {
    /// After an error the instance must not be entered again.
    pub async fn run<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let (ledger, limits) = (&*self.ledger, &self.ledger.limits);
        let plan_call = matches!(self.deadline, Deadline::Read).then(|| ledger.totals.begin_plan_call());
        let plan_left =
            plan_call.as_ref().map_or(Duration::MAX, |call| limits.plan_time.saturating_sub(call.1));
        let (wall_limit, setting) = match self.deadline {
            Deadline::Read if plan_left < limits.read_time => (plan_left, Some("plan_seconds")),
            Deadline::Read => (limits.read_time, Some("read_seconds")),
            Deadline::Write(Some(own)) if own < limits.write_time => (own, None),
            Deadline::Write(_) => (limits.write_time, Some("write_seconds")),
        };
        let timed_out = || match setting {
            Some(name @ "plan_seconds") => {
                Exceeded::new(name, format!("planning has taken more than {:?}", limits.plan_time)).into()
            }
            Some(name) => Exceeded::new(name, format!("it timed out after {wall_limit:?}")).into(),
            None => format_err!("it timed out after {wall_limit:?}"),
        };
        if plan_left.is_zero() {
            return Err(timed_out());
        }

        let mut call = pin!(call);
        // Most calls never wait, and so need no timer.
        let mut timer = pin!(None::<tokio::time::Sleep>);
        let (mut queued, mut turn) = (None::<Queued>, None);
        let mut cpu = Duration::ZERO;
        poll_fn(|context| {
            if timer.is_some() {
                self.traffic.advance(context);
            }
            // A call that is queued has its timer, and must not run.
            if let Some(queue) = &mut queued {
                if timer.as_mut().as_pin_mut().is_some_and(|timer| timer.poll(context).is_ready()) {
                    return Poll::Ready(Err(timed_out()));
                }
                turn = Some(ready!(queue.as_mut().poll(context)));
                queued = None;
                ledger.admit()?;
            }
            let resumed = Instant::now();
            if let Poll::Ready(reply) = call.as_mut().poll(context) {
                return Poll::Ready(reply);
            }
            cpu += resumed.elapsed();
            if cpu > limits.cpu {
                let what = format!("it used more than {:?} of CPU time", limits.cpu);
                return Poll::Ready(Err(Exceeded::new("guest_cpu_seconds", what).into()));
            }
            if !self.preempted.swap(false, Relaxed) {
                turn = None;
            } else if cpu > LONG_RUN && turn.is_none() {
                queued = Some(Box::pin(ledger.turn.lock()));
            }
            if timer.is_none() {
                timer.set(Some(tokio::time::sleep(wall_limit)));
            }
            if timer.as_mut().as_pin_mut().is_some_and(|timer| timer.poll(context).is_ready()) {
                return Poll::Ready(Err(timed_out()));
            }
            self.traffic.start(context);
            Poll::Pending
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use cofferdam_model::Limits;

    use super::*;

    const SHORT: Duration = Duration::from_millis(20);

    fn watch(ledger: &Arc<Ledger>) -> Watch {
        Watch {
            traffic: Arc::default(),
            ledger: ledger.clone(),
            deadline: Deadline::Read,
            preempted: Arc::default(),
        }
    }

    /// Gives the limit that stopped it, and the slices that it ran for.
    async fn spin(watch: Watch) -> (Exceeded, usize) {
        let mut slices = 0;
        let spinning = async {
            while slices < 100 {
                std::thread::sleep(LONG_RUN / 4);
                slices += 1;
                watch.preempted.store(true, Relaxed);
                tokio::task::yield_now().await;
            }
            Ok(())
        };
        let limit = watch.run(spinning).await.unwrap_err().downcast().unwrap();
        watch.ledger.strike(&limit);
        (limit, slices)
    }

    #[tokio::test]
    async fn once_a_call_is_stopped_for_running_its_like_are_not_waited_for() {
        let ledger =
            Ledger::new(Limits { cpu: LONG_RUN * 10, strikes: 1, ..Limits::default() }, Arc::default());
        let (first, second) = tokio::join!(spin(watch(&ledger)), spin(watch(&ledger)));
        assert_eq!([first.0.setting, second.0.setting], ["guest_cpu_seconds"; 2]);
        assert!(first.1.min(second.1) <= 4, "{first:?} {second:?}");
    }

    #[tokio::test]
    async fn a_call_that_keeps_waiting_is_stopped() {
        for (limits, setting) in [
            (Limits { read_time: SHORT, ..Limits::default() }, "read_seconds"),
            (Limits { plan_time: SHORT, ..Limits::default() }, "plan_seconds"),
        ] {
            let wait = async {
                tokio::time::sleep(SHORT * 200).await;
                Ok(())
            };
            let error = watch(&Ledger::new(limits, Arc::default())).run(wait).await.unwrap_err();
            assert_eq!(error.downcast::<Exceeded>().unwrap().setting, setting);
        }
    }
}
