//! State as bytes, for any store that can keep a list of frames and one checksum.
//!
//! A frame is one commit: a run of rows, each of which sets or drops one key. The last row for a key
//! wins, and a snapshot is the winning rows alone. So replaying and compacting need no parsing of
//! values, and no key.

mod contents;
mod decode;
mod encode;
mod ledger;
mod log;
mod row;

use cofferdam_model::{Diagnostic, Path, Status, StoredOptions};
use serde::{Deserialize, Serialize};

pub(crate) use decode::scope;
pub(crate) use encode::{Encoder, Sealer};
pub(crate) use ledger::Ledger;
pub(crate) use log::{Checksum, Log, Replay};

/// Raised whenever an older program could misread what this one writes.
pub(crate) const VERSION: u32 = 1;

/// Why stored bytes are not a state.
#[derive(Debug)]
pub(crate) enum Unreadable {
    Damaged(String),
    Newer(u32),
    /// The bytes may be sound, but they or their key are out of reach.
    Unavailable(Diagnostic),
}

impl Unreadable {
    pub fn damaged(why: impl ToString) -> Self {
        Unreadable::Damaged(why.to_string())
    }

    /// `place` names the store.
    pub fn explain(self, place: impl std::fmt::Display) -> Diagnostic {
        match self {
            Self::Damaged(why) => Diagnostic::error(format!("the state in {place} is damaged: {why}")).with_help(
                "It was left as it is. Restore a backup, or an export with `cofferdam state import --force FILE`. \
                 Starting afresh would forget every object in it.",
            ),
            Self::Newer(version) => Diagnostic::error(format!(
                "the state in {place} was written by a newer Cofferdam (format {version}; this one reads {VERSION})"
            ))
            .with_help("It was left as it is. Upgrade Cofferdam."),
            Self::Unavailable(diagnostic) => diagnostic,
        }
    }
}

/// The readable part of a record or intent, besides its address and provider.
#[derive(Serialize, Deserialize)]
struct Details<P, T> {
    #[serde(default, skip_serializing_if = "is_default")]
    options: StoredOptions,
    /// The inputs that have origins, in the order of the row's links. The last link is `Edges::after`.
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    inputs: Vec<P>,
    of: T,
}

type OwnedDetails<T> = Details<Path, T>;

/// A record's status, and its identity unless that is secret.
type RecordDetails = (Status, Option<std::sync::Arc<str>>);

fn is_default(options: &StoredOptions) -> bool {
    *options == StoredOptions::default()
}
