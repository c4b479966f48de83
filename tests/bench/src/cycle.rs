//! Takes one tool through each phase of a workload, and checks that it did the work.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use example_api::{Action, Api, Moment, Options};
use serde_json::Value;

use crate::measure::Cost;
use crate::tool::{Job, TOKEN, Tool};
use crate::workload::Workload;

/// A case that has taken this long is slow enough for noise not to matter.
const REPEAT_BUDGET: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Create,
    Plan,
    Replace,
    Destroy,
}

impl fmt::Display for Phase {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Create => "create",
            Self::Plan => "no-change plan",
            Self::Replace => "replace",
            Self::Destroy => "destroy",
        })
    }
}

/// One phase of one run.
pub struct Sample {
    pub phase: Phase,
    pub cost: Cost,
    /// As counted by the server.
    pub requests: usize,
}

/// A sample for each of the workload's phases.
pub type Run = Vec<Sample>;

/// Runs at least one cycle and at most `most`.
pub fn repeat(tool: &dyn Tool, workload: &Workload, size: usize, most: usize) -> Result<Vec<Run>> {
    let start = Instant::now();
    let mut runs = vec![run(tool, workload, size)?];
    while runs.len() < most && start.elapsed() < REPEAT_BUDGET {
        runs.push(run(tool, workload, size)?);
    }
    Ok(runs)
}

/// Runs one cycle, with a new server and a new folder.
pub fn run(tool: &dyn Tool, workload: &Workload, size: usize) -> Result<Run> {
    let api = Api::start(Options { token: Some(TOKEN.into()), ..Options::default() })?;
    let latency = workload.latency;
    if !latency.is_zero() {
        api.set_hook(move |moment, _| match moment {
            Moment::Before => Action::Delay(latency),
            Moment::After => Action::Continue,
        });
    }
    let folder = tempfile::tempdir()?;
    let job = Job { workload, size, api: api.address(), folder: folder.path() };
    tool.prepare(&job)?;

    let sample = |phase| {
        let (earlier_requests, before) = (api.request_count(), api.objects().list("items"));
        let cost = tool.run(&job, phase)?;
        let requests = api.request_count() - earlier_requests;
        let (held, wanted) = (api.objects().count(), if phase == Phase::Destroy { 0 } else { size });
        ensure!(held == wanted, "the server holds {held} objects, not {wanted}");
        ensure!(requests >= size, "only {requests} requests were sent for {size} objects");
        check_objects(workload, phase, &before, &api.objects().list("items"))?;
        Ok(Sample { phase, cost, requests })
    };
    workload.phases().into_iter().map(|phase| sample(phase).context(phase)).collect()
}

/// Both lists are in order of id.
fn check_objects(workload: &Workload, phase: Phase, before: &[Value], after: &[Value]) -> Result<()> {
    for object in after {
        let parent = object["id"].as_str().and_then(workload.parent_of);
        ensure!(object["parent"].as_str() == parent.as_deref(), "{object} should have the parent {parent:?}");
    }
    for (old, new) in before.iter().zip(after) {
        if phase == Phase::Replace {
            ensure!(old["created_at"] != new["created_at"], "{old} was not replaced");
        } else {
            ensure!(old == new, "{old} became {new}");
        }
    }
    Ok(())
}
