//! JSON over HTTP, with failures sorted by whether anything may have changed.

mod response;
mod url;

use std::time::Duration;

pub use response::Response;
use serde::Serialize;
pub use url::{BaseUrl, decode_segment, segment, split_origin};

use crate::{Backoff, Failure, Host, Level, Result};

/// With growing pauses, this many tries outlast a blip, and fail in seconds on a server that is down.
const MOST_TRIES: usize = 6;
/// Rate limits commonly reset each minute.
const RETRY_BUDGET: Duration = Duration::from_secs(120);

/// A request. Send it with `Context::send`.
#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    /// A request that accepts JSON.
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        let headers = vec![("accept".into(), "application/json".into())];
        Request { method: method.into(), url: url.into(), headers, body: Vec::new() }
    }

    /// Sets a header, in place of any with that name.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.headers.push((name.to_ascii_lowercase(), value.into()));
        self
    }

    /// Sets a JSON body, and the content type unless there is one.
    pub fn json(mut self, body: &impl Serialize) -> Result<Self> {
        self.body = serde_json::to_vec(body)
            .map_err(|error| Failure::rejected(format!("the body is not JSON: {error}")))?;
        if !self.headers.iter().any(|(name, _)| name == "content-type") {
            self.headers.push(("content-type".into(), "application/json".into()));
        }
        Ok(self)
    }
}

/// Why a request got no response.
#[derive(Clone, Debug)]
pub enum NoAnswer {
    /// It was not sent, and never would be.
    Refused(String),
    /// It was not sent, but might be later.
    Unreachable(String),
    /// The connection closed, as an idle one may. A read is tried again.
    Interrupted(String),
    /// It may have been sent.
    Lost(String),
}

fn is_write(method: &str) -> bool {
    !matches!(method, "GET" | "HEAD")
}

pub(crate) fn send(host: &dyn Host, request: Request) -> Result<Response> {
    let Request { method, url, .. } = &request;
    let mut backoff = Backoff::within(RETRY_BUDGET);
    let ask =
        || host.send(&request).map(|reply| Response { method: method.clone(), url: url.clone(), ..reply });
    let mut answer = ask();
    for _ in 1..MOST_TRIES {
        let at_least = match &answer {
            Ok(response) if response.is_busy() => response.retry_after(host),
            Err(NoAnswer::Interrupted(_)) if !is_write(method) => Duration::ZERO,
            _ => break,
        };
        let Some(pause) = backoff.pause(at_least) else { break };
        host.log(Level::Progress, &format!("trying {method} {url} again in {} ms", pause.as_millis()));
        host.sleep(pause);
        answer = ask();
    }
    match answer {
        Ok(response) => Ok(response),
        Err(NoAnswer::Refused(why)) => Err(Failure::rejected(format!("{method} {url} was not sent: {why}"))),
        Err(NoAnswer::Unreachable(why)) => {
            Err(Failure::transient(format!("{method} {url} was not sent: {why}")))
        }
        Err(NoAnswer::Interrupted(why) | NoAnswer::Lost(why)) => {
            let failure = Failure::transient(format!("{method} {url} got no answer: {why}"));
            Err(if is_write(method) { failure.after_write() } else { failure })
        }
    }
}
