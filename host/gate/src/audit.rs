//! The audit log: JSON lines that say who asked for what, and what became of it.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use cofferdam_model::Secrets;
use http::{Method, Uri};
use serde::Serialize;

use crate::permit::Holder;
use crate::policy::refusal::{Refusal, origin_shown};
use crate::{Call, Denial, Permit};

/// A guest chooses the text, and could otherwise write megabytes with each refused request.
const LONGEST_FIELD: usize = 2048;

pub(crate) struct Audit {
    /// After a failed write, which may have left half a line, nothing more is written or allowed.
    sink: Mutex<io::Result<Box<dyn Write + Send>>>,
    secrets: Arc<Secrets>,
    entries: AtomicU64,
}

#[derive(Serialize)]
struct Line<'a> {
    time: String,
    id: u64,
    phase: &'static str,
    #[serde(flatten)]
    subject: &'a Subject,
    #[serde(flatten)]
    result: &'a Ending,
}

#[derive(Serialize)]
struct Subject {
    kind: &'static str,
    provider: String,
    digest: String,
    resource: Option<String>,
    call: &'static str,
    method: String,
    origin: Option<String>,
    path: String,
}

#[derive(Serialize)]
struct Ending {
    verdict: &'static str,
    reason: Option<String>,
    status: Option<u16>,
    bytes: u64,
}

impl Audit {
    pub fn new(sink: Box<dyn Write + Send>, secrets: Arc<Secrets>) -> Self {
        Audit { sink: Mutex::new(Ok(sink)), secrets, entries: AtomicU64::new(1) }
    }

    /// `kind` is `request` for a guest's own, and `token` for an exchange on its behalf.
    pub fn request(
        self: &Arc<Self>,
        kind: &'static str,
        permit: &Permit,
        call: &Call,
        method: &Method,
        url: &Uri,
    ) -> Entry {
        let path = self.masked(permit, url.path());
        self.entry(kind, &permit.holder, call, method.as_str(), Some(&origin_shown(url)), &path)
    }

    /// A stack may have been given a credential as a plain variable too, and put it in a path.
    pub fn masked<'a>(&self, permit: &Permit, text: &'a str) -> Cow<'a, str> {
        let scrubber = (!permit.shared.offline).then(|| permit.credentials.scrubber()).flatten();
        let masked = scrubber.and_then(|scrubber| {
            String::from_utf8(scrubber.masked(self.secrets.hide(text).as_bytes())?).ok()
        });
        masked.map_or(text.into(), Cow::Owned)
    }

    pub fn denial(self: &Arc<Self>, holder: &Holder, call: &Call, denial: Denial) {
        self.entry(denial.kind, holder, call, denial.method, denial.origin, denial.path)
            .refused(denial.reason);
    }

    pub fn mount(self: &Arc<Self>, holder: &Holder, call: &Call, path: &str, writable: bool) -> Entry {
        self.entry("mount", holder, call, if writable { "WRITE" } else { "READ" }, None, path)
    }

    fn entry(
        self: &Arc<Self>,
        kind: &'static str,
        holder: &Holder,
        call: &Call,
        method: &str,
        origin: Option<&str>,
        path: &str,
    ) -> Entry {
        let subject = Subject {
            kind,
            provider: holder.provider.to_string(),
            digest: if holder.digest.is_empty() { holder.source.to_string() } else { holder.digest.clone() },
            resource: call.address.as_ref().map(|address| self.field(&address.to_string())),
            call: call.name,
            method: self.field(method),
            origin: origin.map(|origin| self.field(origin)),
            path: self.field(path),
        };
        Entry {
            audit: self.clone(),
            id: self.entries.fetch_add(1, Ordering::Relaxed),
            subject,
            ending: Ending { verdict: "allowed", reason: None, status: None, bytes: 0 },
            announced: false,
            whole: false,
            done: false,
        }
    }

    /// Hides before it cuts, since half a secret would not be recognised.
    fn field(&self, text: &str) -> String {
        let mut text = self.secrets.hide(text);
        if text.len() > LONGEST_FIELD {
            text.replace_range(text.floor_char_boundary(LONGEST_FIELD).., "...");
        }
        text
    }
}

/// One request or mount. Its `done` line is written however it ends, at the latest when it is dropped.
pub(crate) struct Entry {
    audit: Arc<Audit>,
    id: u64,
    subject: Subject,
    ending: Ending,
    announced: bool,
    whole: bool,
    done: bool,
}

impl Entry {
    /// Must succeed before anything leaves, so that even a killed process has accounted for it.
    pub fn announce(&mut self) -> Result<(), Refusal> {
        if std::mem::replace(&mut self.announced, true) { Ok(()) } else { self.write("sending") }
    }

    pub fn refused(&mut self, reason: &str) {
        (self.ending.verdict, self.ending.reason) = ("refused", Some(self.audit.field(reason)));
    }

    /// `reason` is the host's own text, never a server's.
    pub fn failed(&mut self, reason: &dyn std::fmt::Display) {
        self.ending.reason.get_or_insert_with(|| reason.to_string());
    }

    pub fn answered(&mut self, status: http::StatusCode) {
        self.ending.status = Some(status.as_u16());
    }

    pub fn received(&mut self, bytes: usize) {
        self.ending.bytes += bytes as u64;
    }

    /// It ran to its end.
    pub fn completed(&mut self) {
        self.whole = true;
    }

    pub fn finish(&mut self) -> Result<(), Refusal> {
        if std::mem::replace(&mut self.done, true) {
            return Ok(());
        }
        if !self.whole {
            self.failed(&"it was cancelled");
        }
        self.write("done")
    }

    fn write(&self, phase: &'static str) -> Result<(), Refusal> {
        let time = format!("{:.6}", jiff::Timestamp::now());
        let line = Line { time, id: self.id, phase, subject: &self.subject, result: &self.ending };
        let mut text = Vec::with_capacity(512);
        serde_json::to_writer(&mut text, &line).map_err(|error| Refusal::Unaudited(error.to_string()))?;
        text.push(b'\n');
        let mut sink = self.audit.sink.lock().unwrap_or_else(PoisonError::into_inner);
        if let Ok(open) = &mut *sink
            && let Err(error) = open.write_all(&text).and_then(|()| open.flush())
        {
            *sink = Err(error);
        }
        sink.as_ref().map(drop).map_err(|error| Refusal::Unaudited(error.to_string()))
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        // The log remembers a failure, and refuses the next request for it.
        let _ = self.finish();
    }
}
