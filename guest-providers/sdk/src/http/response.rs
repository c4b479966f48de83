use std::time::Duration;

use serde::de::DeserializeOwned;

use super::is_write;
use crate::{Failure, FailureKind, Host, Result};

/// Enough for an API's explanation, and too little for a whole page.
const LONGEST_QUOTE: usize = 400;

/// A whole response, and the request that it answers.
#[derive(Clone, Debug)]
pub struct Response {
    pub method: String,
    pub url: String,
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    /// A response with no headers, as a host gives it.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Response { method: String::new(), url: String::new(), status, headers: Vec::new(), body: body.into() }
    }

    /// The first header with this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(other, _)| other.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    /// The response if its status is 2xx, or else a failure of the kind that the status implies.
    pub fn success(self) -> Result<Self> {
        let kind = match self.status {
            200..300 => return Ok(self),
            _ if self.is_busy() => FailureKind::Transient,
            // A 302 or 303 is how a form says that it has done the work.
            302 | 303 | 500.. if is_write(&self.method) => FailureKind::Uncertain,
            500.. => FailureKind::Transient,
            _ => FailureKind::Rejected,
        };
        Err(Failure::new(kind, self.describe("")))
    }

    /// Like `success`, but `None` for 404 and 410. No other status means that an object is gone.
    pub fn unless_gone(self) -> Result<Option<Self>> {
        if matches!(self.status, 404 | 410) { Ok(None) } else { self.success().map(Some) }
    }

    /// The body as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let body = self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body);
        serde_json::from_slice(body)
            .map_err(|error| self.unexpected(&format!("not the JSON expected ({error})")))
    }

    /// A failure for a success whose body is `what` it should not be. After a write it is uncertain.
    pub fn unexpected(&self, what: &str) -> Failure {
        let failure = Failure::rejected(self.describe(&format!(", but the reply is {what}")));
        if is_write(&self.method) { failure.after_write() } else { failure }
    }

    /// The target of the `Link` header's `rel="next"`, as written.
    pub fn next_link(&self) -> Option<&str> {
        let is_next = |parameter: &str| {
            parameter.split_once('=').is_some_and(|(name, value)| {
                name.trim().eq_ignore_ascii_case("rel")
                    && value.split(['"', ' ']).any(|rel| rel.eq_ignore_ascii_case("next"))
            })
        };
        self.headers
            .iter()
            .filter(|(name, _)| name.eq_ignore_ascii_case("link"))
            .flat_map(|(_, value)| value.split('<').filter_map(|link| link.split_once('>')))
            .find(|(_, parameters)| parameters.split([';', ',']).any(is_next))
            .map(|(target, _)| target)
    }

    /// A proxy also answers 503 when it loses the server midway, so a bare one does not show that a
    /// POST did nothing. Sending that again could make a second object.
    pub(super) fn is_busy(&self) -> bool {
        let repeatable = matches!(self.method.as_str(), "GET" | "HEAD" | "PUT" | "DELETE");
        self.status == 429 || self.status == 503 && (repeatable || self.header("retry-after").is_some())
    }

    pub(super) fn retry_after(&self, host: &dyn Host) -> Duration {
        let Some(text) = self.header("retry-after").map(str::trim) else { return Duration::ZERO };
        let until_date = || httpdate::parse_http_date(text).ok()?.duration_since(host.now()).ok();
        text.parse().ok().map(Duration::from_secs).or_else(until_date).unwrap_or_default()
    }

    fn describe(&self, problem: &str) -> String {
        let answered = format!("{} {} answered {}{problem}", self.method, self.url, self.status);
        match quote(self.body.trim_ascii()) {
            quoted if quoted.is_empty() => answered,
            quoted => format!("{answered}: {quoted}"),
        }
    }
}

/// The host hides a secret only where it appears whole and plainly spelt. So JSON loses its optional
/// escapes and is cut between strings, other text is never cut, and markup, with its entities, is left out.
fn quote(body: &[u8]) -> String {
    let size = body.len();
    let Ok(json) = serde_json::from_slice::<serde_json::Value>(body) else {
        let is_plain = size <= LONGEST_QUOTE && !body.starts_with(b"<");
        return if is_plain { String::from_utf8_lossy(body).into_owned() } else { format!("({size} bytes)") };
    };
    let text = json.to_string();
    if text.len() <= LONGEST_QUOTE {
        return text;
    }
    let bytes = text.as_bytes();
    let end = (1..LONGEST_QUOTE).rfind(|&at| bytes[at] == b'"' && bytes[at - 1] != b'\\').unwrap_or(0);
    format!("{}... ({size} bytes in all)", &text[..end])
}
