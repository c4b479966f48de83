//! A connection, and the place where a request keeps it within reach of its lease.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use cofferdam_model::FailureKind;
use http::{HeaderValue, Request, header};
use hyper::client::conn::http1::{Builder, Connection, SendRequest};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};

use super::Fault;
use super::upload::Upload;
use crate::Outcome;
use crate::audit::Entry;
use crate::policy::origin::Origin;

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

type Driver = Connection<TokioIo<Box<dyn Stream>>, Upload>;

/// The TLS settings that hold a client certificate.
pub(super) type Identity = Arc<rustls::ClientConfig>;

/// One open connection.
pub(super) struct Link {
    origin: Origin,
    host: HeaderValue,
    pub identity: Option<Identity>,
    /// It ends at a proxy, which needs whole URLs.
    pub forwarded: bool,
    pub sender: SendRequest<Upload>,
    /// None once the connection has ended.
    driver: Option<Box<Driver>>,
}

impl Link {
    pub async fn new(stream: Box<dyn Stream>, origin: &Origin) -> Result<Link, Fault> {
        let broken = |error: &dyn std::error::Error| Fault::broken(FailureKind::Transient, error);
        let host = HeaderValue::try_from(origin.authority()).map_err(|error| broken(&error))?;
        // One buffer for head and body makes a small request one write, and one TLS record.
        let handshake = Builder::new().writev(false).handshake(TokioIo::new(stream));
        let (sender, driver) = handshake.await.map_err(|error| broken(&error))?;
        Ok(Link {
            origin: origin.clone(),
            host,
            identity: None,
            forwarded: false,
            sender,
            driver: Some(Box::new(driver)),
        })
    }

    pub fn serves(&self, origin: &Origin, identity: Option<&Identity>) -> bool {
        self.origin == *origin && self.identity.as_ref().map(Arc::as_ptr) == identity.map(Arc::as_ptr)
    }

    /// Says in a request where it is going.
    pub fn address(&self, request: &mut Request<Upload>) -> Result<(), Fault> {
        request.headers_mut().insert(header::HOST, self.host.clone());
        if self.forwarded && request.uri().scheme().is_none() {
            let url = format!("{}{}", self.origin, request.uri()).parse::<http::Uri>();
            *request.uri_mut() = url.map_err(|error| Fault::broken(FailureKind::Rejected, &error))?;
        }
        Ok(())
    }

    /// Moves bytes in both directions. Errors reach the response or its body, so they are not read here.
    pub fn drive(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.driver.as_mut().is_some_and(|driver| Pin::new(&mut **driver).poll(cx).is_pending()) {
            return Poll::Pending;
        }
        self.driver = None;
        Poll::Ready(())
    }

    /// Whether it can take a request, as far as is known without waiting.
    pub fn is_usable(&mut self) -> bool {
        self.drive(&mut Context::from_waker(Waker::noop())).is_pending() && self.sender.is_ready()
    }
}

/// The state of one request that its lease can see and end.
pub(crate) struct Exchange {
    state: Mutex<State>,
    entry: Option<Mutex<Box<Entry>>>,
}

#[derive(Default)]
pub(super) struct State {
    pub link: Option<Link>,
    pub write: WriteProgress,
    closed: bool,
    /// Of whoever waits for the response, and of the task that finishes an upload.
    wakers: [Option<Waker>; 2],
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum WriteProgress {
    #[default]
    Unsent,
    Sent,
    Answered,
}

#[derive(Clone, Copy)]
pub(super) enum Waiter {
    Caller,
    Uploader,
}

impl Exchange {
    pub fn new(entry: Option<Box<Entry>>) -> Self {
        Exchange { state: Mutex::default(), entry: entry.map(Mutex::new) }
    }

    /// Updates the request's audit entry, if there is a log.
    pub fn audit<T>(&self, update: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        self.entry.as_ref().map(|entry| update(&mut entry.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Nothing can be sent except through this, so nothing is sent after `close`.
    pub(super) fn state(&self) -> Result<MutexGuard<'_, State>, Fault> {
        Some(self.lock()).filter(|state| !state.closed).ok_or(Fault::Cancelled)
    }

    /// Polls `step`, unless the exchange is closed. Closing it wakes the waiter.
    pub(super) fn poll<T>(
        &self,
        waiter: Waiter,
        cx: &mut Context<'_>,
        step: impl FnOnce(&mut State, &mut Context<'_>) -> Poll<T>,
    ) -> Poll<Result<T, Fault>> {
        let mut state = self.state()?;
        let polled = step(&mut state, cx);
        let waker = &mut state.wakers[waiter as usize];
        match polled {
            Poll::Ready(_) => *waker = None,
            Poll::Pending => waker.get_or_insert_with(|| cx.waker().clone()).clone_from(cx.waker()),
        }
        polled.map(Ok)
    }

    /// Waits for `work`, unless the exchange is closed first.
    pub(super) async fn guard<T>(&self, work: impl Future<Output = T>) -> Result<T, Fault> {
        let mut work = pin!(work);
        poll_fn(|cx| self.poll(Waiter::Caller, cx, |_, cx| work.as_mut().poll(cx))).await
    }

    /// Drops the connection, if it is still in use, and adds what became of a write to `outcome`.
    pub fn close(&self, outcome: &mut Outcome) {
        let ended = std::mem::replace(&mut *self.lock(), State { closed: true, ..State::default() });
        outcome.write_sent |= ended.write != WriteProgress::Unsent;
        outcome.write_unanswered |= ended.write == WriteProgress::Sent;
        self.audit(Entry::finish);
        ended.wakers.into_iter().flatten().for_each(Waker::wake);
    }
}
