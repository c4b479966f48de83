//! Drives one call and its requests, and ends it when its time is up.
//!
//! A guest yields at the end of each time slice, so its CPU time is the time spent polling it.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use wasmtime::format_err;

use crate::imports::Traffic;

pub(crate) struct Watch {
    pub traffic: Arc<Traffic>,
    pub cpu_limit: Duration,
    pub wall_limit: Duration,
}

impl Watch {
    /// After an error the instance must not be entered again.
    pub async fn run<T>(&self, call: impl Future<Output = wasmtime::Result<T>>) -> wasmtime::Result<T> {
        let mut call = pin!(call);
        // Most calls never wait, and so need no timer.
        let mut timer = pin!(None);
        let mut cpu = Duration::ZERO;
        poll_fn(|context| {
            if timer.is_some() {
                self.traffic.advance(context);
            }
            let resumed = Instant::now();
            if let Poll::Ready(reply) = call.as_mut().poll(context) {
                return Poll::Ready(reply);
            }
            cpu += resumed.elapsed();
            if cpu > self.cpu_limit {
                return Poll::Ready(Err(format_err!("it used more than {:?} of CPU time", self.cpu_limit)));
            }
            if timer.is_none() {
                timer.set(Some(tokio::time::sleep(self.wall_limit)));
            }
            if timer.as_mut().as_pin_mut().is_some_and(|timer| timer.poll(context).is_ready()) {
                return Poll::Ready(Err(format_err!("it timed out after {:?}", self.wall_limit)));
            }
            self.traffic.start(context);
            Poll::Pending
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHORT: Duration = Duration::from_millis(20);
    const LONG: Duration = Duration::from_secs(5);

    fn watch(cpu_limit: Duration, wall_limit: Duration) -> Watch {
        Watch { traffic: Arc::default(), cpu_limit, wall_limit }
    }

    #[tokio::test]
    async fn a_call_that_keeps_running_is_stopped() {
        let spin = async {
            for _ in 0..100 {
                std::thread::sleep(SHORT / 4);
                tokio::task::yield_now().await;
            }
            Ok(())
        };
        let error = watch(SHORT, LONG).run(spin).await.unwrap_err();
        assert_eq!(error.to_string(), "it used more than 20ms of CPU time");
    }

    #[tokio::test]
    async fn a_call_that_keeps_waiting_is_stopped() {
        let wait = async {
            tokio::time::sleep(LONG).await;
            Ok(())
        };
        assert_eq!(watch(LONG, SHORT).run(wait).await.unwrap_err().to_string(), "it timed out after 20ms");
    }
}
