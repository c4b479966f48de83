//! The stacks to time.

mod flat;
mod linked;

use std::time::Duration;

use anyhow::{Context, Result};
use example_api::Method;

use crate::cycle::Phase;

pub use flat::FLAT;

/// A shape of stack, at any size. A stack of size N makes N objects under `/items`.
pub struct Workload {
    pub name: &'static str,
    /// How long the server waits before each answer.
    pub latency: Duration,
    /// Cofferdam's resource blocks.
    pub stack: fn(usize) -> String,
    /// An edit of those blocks that replaces every object.
    pub replacement: Option<fn(usize) -> String>,
    /// The id that the object with this id holds in its `parent` field, if any.
    pub parent_of: fn(&str) -> Option<String>,
    /// Absent if only Cofferdam runs this workload.
    pub translation: Option<Translation>,
}

/// The same work for the other tools.
pub struct Translation {
    /// The resource blocks for OpenTofu and Terraform.
    pub peer_stack: fn(usize) -> String,
    /// The requests that Cofferdam sends, in batches. Those of a batch do not wait for each other.
    pub requests: fn(usize, Phase) -> Vec<Vec<BareRequest>>,
}

/// A method, a path and a body.
pub type BareRequest = (Method, String, String);

pub const WORKLOADS: &[Workload] = &[
    FLAT,
    Workload { name: "flat-20ms", latency: Duration::from_millis(20), ..FLAT },
    linked::CHAIN,
    linked::INDEXED,
    linked::DEPENDS_ON,
    linked::REPLACEMENT,
];

impl Workload {
    pub fn phases(&self) -> Vec<Phase> {
        let replace = self.replacement.map(|_| Phase::Replace);
        [Phase::Create, Phase::Plan].into_iter().chain(replace).chain([Phase::Destroy]).collect()
    }

    pub fn translation(&self) -> Result<&Translation> {
        self.translation.as_ref().context("only Cofferdam runs this workload; pass `--tools cofferdam`")
    }
}
