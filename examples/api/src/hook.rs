//! Faults, latency and pauses that a test can put in a request's way.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::watch;

use crate::{Reply, Request};

pub(crate) type Hook = Arc<dyn Fn(Moment, &Request) -> Action + Send + Sync>;

/// When a hook is being asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// The request has arrived and has changed nothing yet.
    Before,
    /// The request has taken effect and its reply has not been sent.
    After,
}

/// What a hook wants done. A request that waits goes on afterwards even if its client has left.
#[derive(Clone, Debug)]
pub enum Action {
    /// Do not interfere.
    Continue,
    /// Wait this long, then go on.
    Delay(Duration),
    /// Wait until the latch opens, then go on.
    Hold(Latch),
    /// Stop here and send this reply.
    Reply(Reply),
    /// Stop here and close the connection without a reply.
    Drop,
}

/// Holds requests until it is opened, so that a test can catch a client at an exact point.
#[derive(Clone, Debug, Default)]
pub struct Latch {
    open: watch::Sender<bool>,
    arrivals: Arc<AtomicUsize>,
}

impl Latch {
    /// How many requests have reached the latch.
    pub fn arrivals(&self) -> usize {
        self.arrivals.load(Ordering::SeqCst)
    }

    /// Lets every request through, now and later.
    pub fn open(&self) {
        self.open.send_replace(true);
    }

    pub(crate) async fn pass(&self) {
        self.arrivals.fetch_add(1, Ordering::SeqCst);
        // Waiting fails only once every sender is gone, and `self` is one.
        let _ = self.open.subscribe().wait_for(|open| *open).await;
    }
}
