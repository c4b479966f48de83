//! Which steps a call takes, and what it then answers.

use std::cell::RefCell;
use std::fmt::Write as _;
use std::hint::black_box;

use serde_json::{Value, json};

use crate::bindings::cofferdam::provider::host::{self, Level};
use crate::bindings::cofferdam::provider::types::{Document, Failure, FailureKind, Step};
use crate::bindings::exports::cofferdam::provider::lifecycle::Write;
use crate::steps;

/// `describe` and `schema` come before any settings, so a test writes their script over these bytes.
static EMBEDDED: [u8; 1024] = [b'~'; 1024];

/// The host shortens long log lines.
const LOGGED_AT_ONCE: usize = 128;

thread_local! {
    static SCRIPT: RefCell<Value> =
        RefCell::new(serde_json::from_slice(black_box(&EMBEDDED)).unwrap_or_default());
}

/// What a call's steps saw, and how they want it answered.
#[derive(Default)]
pub struct Report {
    seen: String,
    pub json: Option<String>,
    pub unknown: Vec<Vec<Step>>,
    pub failure: Option<String>,
    pub writes: Vec<Write>,
}

pub fn learn(settings: &str) {
    steps::remember(settings);
    SCRIPT.set(serde_json::from_str::<Value>(settings).unwrap_or_default()["script"].take());
}

pub fn perform(call: &str) -> Report {
    let mut report = Report::default();
    let script = SCRIPT.with_borrow(|script| script[call].clone());
    for step in script.as_array().into_iter().flatten() {
        let seen = steps::take(step, &mut report).unwrap_or_else(|error| format!("failed: {error}"));
        if !seen.is_empty() {
            // A log arrives even if the call fails, and in hex no later masking can hide a leak.
            for piece in format!("{seen}\n").as_bytes().chunks(LOGGED_AT_ONCE) {
                host::log(Level::Warning, &format!("saw:{}", hex(piece)));
            }
            report.seen += &seen;
        }
    }
    report
}

impl Report {
    pub fn outputs(self) -> Result<Document, Failure> {
        if let Some(message) = self.failure {
            return Err(Failure { kind: FailureKind::Rejected, message, path: None });
        }
        let json = self
            .json
            .unwrap_or_else(|| json!({"hex": hex(self.seen.as_bytes()), "seen": self.seen}).to_string());
        Ok(Document { json, unknown: self.unknown, secret: Vec::new(), assets: Vec::new() })
    }
}

pub fn unknown_outputs() -> Document {
    Document {
        json: r#"{"hex": null, "seen": null}"#.into(),
        unknown: ["hex", "seen"].map(|key| vec![Step::Key(key.into())]).into(),
        secret: Vec::new(),
        assets: Vec::new(),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut hex, byte| {
        write!(hex, "{byte:02x}").unwrap();
        hex
    })
}
