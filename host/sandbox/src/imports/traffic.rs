//! An instance's requests in flight.
//!
//! They are driven by the task of the call that made them and not by tasks of their own, which is
//! quicker, and means that none can outlive the call. The gate limits how many there are.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll};

use async_trait::async_trait;
use cofferdam_gate::Body;
use wasmtime_wasi::p2::Pollable;
use wasmtime_wasi_http::p2::bindings::http::types::ErrorCode;

use super::upload::Tether;
use crate::lock;

pub(super) type Answer = Result<http::Response<Body>, ErrorCode>;
type Sending = Pin<Box<dyn Future<Output = Answer> + Send>>;

enum Exchange {
    Waiting(Sending),
    /// Empty once the guest has taken the answer.
    Done(Option<Answer>),
}

#[derive(Default)]
pub(crate) struct Traffic {
    waiting: Mutex<Vec<Weak<Mutex<Exchange>>>>,
    has_new: AtomicBool,
}

impl Traffic {
    pub(super) fn add(&self, tether: Tether, sending: Sending) -> Reply {
        let mut waiting = lock(&self.waiting);
        waiting.retain(|exchange| exchange.strong_count() > 0);
        let exchange = Arc::new(Mutex::new(Exchange::Waiting(sending)));
        waiting.push(Arc::downgrade(&exchange));
        self.has_new.store(true, Relaxed);
        Reply { exchange, _tether: tether }
    }

    /// Call before the guest runs. True if any request got its answer.
    pub fn advance(&self, context: &mut Context<'_>) -> bool {
        let mut answered = false;
        lock(&self.waiting).retain(|exchange| {
            let Some(exchange) = exchange.upgrade() else { return false };
            let mut exchange = lock(&exchange);
            let Exchange::Waiting(sending) = &mut *exchange else { return false };
            let Poll::Ready(answer) = sending.as_mut().poll(context) else { return true };
            *exchange = Exchange::Done(Some(answer));
            answered = true;
            false
        });
        answered
    }

    /// Call when the guest pauses. By then a small body is whole, and goes out with its head.
    pub fn start(&self, context: &mut Context<'_>) {
        if self.has_new.swap(false, Relaxed) && self.advance(context) {
            context.waker().wake_by_ref();
        }
    }
}

/// A guest's `future-incoming-response`. Dropping it cancels the request.
pub(super) struct Reply {
    exchange: Arc<Mutex<Exchange>>,
    _tether: Tether,
}

impl Reply {
    /// Ready with nothing if the answer was taken before.
    pub fn take(&self) -> Poll<Option<Answer>> {
        match &mut *lock(&self.exchange) {
            Exchange::Waiting(_) => Poll::Pending,
            Exchange::Done(answer) => Poll::Ready(answer.take()),
        }
    }
}

#[async_trait]
impl Pollable for Reply {
    /// Needs no waker, because the guest is polled after every [`Traffic::advance`].
    async fn ready(&mut self) {
        std::future::poll_fn(|_| match *lock(&self.exchange) {
            Exchange::Waiting(_) => Poll::Pending,
            Exchange::Done(_) => Poll::Ready(()),
        })
        .await
    }
}
