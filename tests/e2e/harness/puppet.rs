//! The scriptable provider in `tests/guests/puppet`: its build, the steps it takes, and what it saw.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Outcome;

const TARGET: &str = "wasm32-wasip2";

/// The room in the component for the script of `describe` and `schema`.
const PLACEHOLDER: [u8; 1024] = [b'~'; 1024];

pub fn component() -> &'static [u8] {
    static COMPONENT: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("guests");
        let status = Command::new(env!("CARGO"))
            .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("guests"))
            .args(["build", "--quiet", "--release", "--locked", "--target", TARGET, "--target-dir"])
            .arg(&target)
            // These are meant for the host's target.
            .env_remove("RUSTFLAGS")
            .env_remove("CARGO_ENCODED_RUSTFLAGS")
            .status();
        assert!(status.unwrap().success(), "the test guests did not build");
        fs::read(target.join(TARGET).join("release/puppet.wasm")).unwrap()
    });
    &COMPONENT
}

/// A component that follows `script` before it is configured. The host has to compile it afresh.
pub fn component_with(script: &Value) -> Vec<u8> {
    let mut bytes = component().to_vec();
    let start = bytes.windows(PLACEHOLDER.len()).position(|window| window == PLACEHOLDER).unwrap();
    let padded = format!("{:1$}", script.to_string(), PLACEHOLDER.len());
    bytes[start..][..PLACEHOLDER.len()].copy_from_slice(padded.as_bytes());
    bytes
}

pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

/// One thing for the puppet to try.
#[derive(Clone)]
pub struct Step(pub Value);

pub fn step(action: &str) -> Step {
    Step(json!({ "do": action }))
}

/// The URL is cut into its parts and not otherwise looked at, so that it can be malformed.
pub fn request(method: &str, url: &str) -> Step {
    let (scheme, rest) = url.split_once("://").unwrap();
    let (authority, path) = rest.split_at(rest.find('/').unwrap());
    Step(json!({ "do": "request", "method": method, "scheme": scheme, "authority": authority, "path": path }))
}

impl Step {
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0[key] = value.into();
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.0["headers"][name] = value.into();
        self
    }
}

/// The steps to take in each call.
pub fn script(calls: &[(&str, &[Step])]) -> Value {
    let steps = |steps: &[Step]| steps.iter().map(|step| step.0.clone()).collect::<Value>();
    calls.iter().map(|(call, list)| (*call, steps(list))).collect()
}

impl Outcome {
    /// Everything that the puppet's steps saw, a line or more for each. It logs that in hex.
    pub fn seen(&self) -> String {
        let lines = self.stdout.lines().chain(self.stderr.lines());
        let pieces = lines.filter_map(|line| Some(hex::decode(line.split_once(" saw:")?.1).unwrap()));
        String::from_utf8(pieces.flatten().collect()).unwrap()
    }

    #[track_caller]
    pub fn saw(self, text: &str) -> Self {
        assert!(
            self.seen().contains(text),
            "the guest should have seen {text:?} in {:?}\n{self}",
            self.seen()
        );
        self
    }

    /// Also fails if the guest reported nothing, which would prove nothing.
    #[track_caller]
    pub fn never_saw(self, text: &str) -> Self {
        let seen = self.seen();
        assert!(!seen.is_empty(), "the guest reported nothing\n{self}");
        assert!(!seen.to_lowercase().contains(&text.to_lowercase()), "the guest saw {text:?} in {seen:?}");
        self
    }
}
