//! What happens during a run. Planning and applying never print; they emit these.

use std::sync::Arc;
use std::time::Duration;

use crate::{Diagnostic, InstanceAddr, ProviderAddr};

/// Receives events, from any thread. Must not block for long.
pub trait Events: Send + Sync {
    fn emit(&self, event: Event);
}

#[derive(Clone, Debug)]
pub enum Event {
    /// A plan begins, with this many records to read.
    PlanStarted {
        records: usize,
    },
    /// One record has been read.
    Refreshed(InstanceAddr),
    PlanFinished,
    /// An apply begins, with about this many tasks to run.
    ApplyStarted {
        tasks: usize,
    },
    TaskStarted(Task),
    /// `identity` is set unless it is secret.
    TaskFinished {
        task: Task,
        elapsed: Duration,
        identity: Option<Arc<str>>,
    },
    /// The diagnostics come with the result of the apply.
    TaskFailed {
        task: Task,
        elapsed: Duration,
    },
    /// A planned change was not made, because something that it needs was not.
    Skipped(InstanceAddr),
    ApplyFinished,
    /// A guest's log line or output. The text is the guest's own, and raw.
    Log {
        provider: ProviderAddr,
        address: Option<InstanceAddr>,
        level: LogLevel,
        message: String,
    },
    /// A warning or a note.
    Notice(Diagnostic),
}

/// One call that an apply makes to a provider.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Task {
    pub address: InstanceAddr,
    pub activity: Activity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    Create,
    Read,
    Update,
    Delete,
    /// Deleting an old generation.
    DeleteRetired,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogLevel {
    Debug,
    Progress,
    Warning,
}
