//! Takes a request from its socket through the hook and the token check to the objects.

use std::error::Error;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use crate::hook::Hook;
use crate::{Action, Moment, Objects, Options, Reply, Request};

/// Well above the largest document that a provider may handle.
const MAX_BODY_BYTES: usize = 64 << 20;

/// Accepting fails while descriptors are short; the pause lets connections close.
const ACCEPT_PAUSE: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(crate) struct Server {
    authorization: Option<String>,
    record: bool,
    pub objects: Mutex<Objects>,
    pub recorded: Mutex<Vec<Request>>,
    pub arrived: AtomicUsize,
    pub hook: Mutex<Option<Hook>>,
}

impl Server {
    pub fn new(options: Options) -> Self {
        let authorization = options.token.map(|token| format!("Bearer {token}"));
        Self { authorization, record: options.record, ..Self::default() }
    }

    pub async fn accept(self: Arc<Self>, listener: TcpListener) {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            // Only speed depends on this.
            let _ = stream.set_nodelay(true);
            let server = self.clone();
            let service = service_fn(move |request| server.clone().serve(request));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    }

    /// An error closes the connection without a reply.
    async fn serve(
        self: Arc<Self>,
        request: hyper::Request<Incoming>,
    ) -> Result<Response<Full<Bytes>>, Box<dyn Error + Send + Sync>> {
        let (head, body) = request.into_parts();
        let request = Request {
            body: Limited::new(body, MAX_BODY_BYTES).collect().await?.to_bytes(),
            method: head.method,
            path: head.uri.path().to_owned(),
            query: head.uri.query().map(str::to_owned),
            headers: head.headers,
        };
        self.arrived.fetch_add(1, Ordering::Relaxed);
        if self.record {
            lock(&self.recorded).push(request.clone());
        }
        let hook = lock(&self.hook).clone();
        let reply = match hook {
            None => self.answer(&request),
            // A task of its own outlives the connection, as a real server's work does.
            Some(hook) => tokio::spawn(self.answer_through(hook, request)).await?.ok_or("dropped")?,
        };
        let mut response = Response::builder().status(reply.status);
        for (name, value) in reply.headers {
            response = response.header(name, value);
        }
        Ok(response.body(Full::new(reply.body))?)
    }

    async fn answer_through(self: Arc<Self>, hook: Hook, request: Request) -> Option<Reply> {
        let mut reply = None;
        for moment in [Moment::Before, Moment::After] {
            match hook(moment, &request) {
                Action::Continue => {}
                Action::Delay(duration) => tokio::time::sleep(duration).await,
                Action::Hold(latch) => latch.pass().await,
                Action::Reply(instead) => return Some(instead),
                Action::Drop => return None,
            }
            reply.get_or_insert_with(|| self.answer(&request));
        }
        reply
    }

    fn answer(&self, request: &Request) -> Reply {
        match self.authorization.as_deref() {
            Some(wanted) if request.header("authorization") != Some(wanted) => {
                Reply::error(StatusCode::UNAUTHORIZED, "a valid bearer token is required")
            }
            _ => lock(&self.objects).answer(request),
        }
    }
}

/// Ignores poisoning, so that a failed assertion in one test is the only panic reported.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
