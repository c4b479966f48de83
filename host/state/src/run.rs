//! Who changed state, when, and by how much.

use std::fmt;

use cofferdam_model::{Entry, StateId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Everything that one journal wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// Counted from 1.
    pub number: u64,
    pub state: StateId,
    /// The state's serial after this run's last entry.
    pub serial: u64,
    pub actor: Actor,
    pub counts: Counts,
}

/// A command that holds, or held, a state's lock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Actor {
    pub command: String,
    pub user: String,
    pub process: u32,
    /// When it took the lock, in seconds since 1970.
    pub since: i64,
}

/// How many records were written, dropped with their objects, and dropped without them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub put: u64,
    pub removed: u64,
    pub released: u64,
}

impl Run {
    pub(crate) fn count(&mut self, entry: &Entry) {
        self.serial += 1;
        match entry {
            Entry::Put(_) => self.counts.put += 1,
            Entry::Remove(_) => self.counts.removed += 1,
            Entry::Release(_) => self.counts.released += 1,
            Entry::Intend(_) | Entry::Resolve(_) | Entry::Output(..) => {}
        }
    }
}

impl Actor {
    /// When it took the lock, in RFC 3339.
    pub fn time(&self) -> String {
        Timestamp::from_second(self.since).unwrap_or_default().to_string()
    }

    pub(crate) fn current(command: &str) -> Self {
        let user = ["USER", "USERNAME", "LOGNAME"].into_iter().find_map(|name| std::env::var(name).ok());
        Actor {
            command: command.into(),
            user: user.unwrap_or_else(|| "an unknown user".into()),
            process: std::process::id(),
            since: Timestamp::now().as_second(),
        }
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let since = self.time();
        write!(f, "`{}` (process {}, run by {}) since {since}", self.command, self.process, self.user)
    }
}
