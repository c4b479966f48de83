//! What a writer must know about the rows that are already stored.

use foldhash::HashMap;

use super::Checksum;
use super::row::{Form, Key, Kind};
use crate::Run;
use crate::data_key::WrappedKey;

/// Less dead weight than this loads faster than a snapshot commits.
const SLACK_BYTES: usize = 16 * 1024;

#[derive(Default)]
pub(crate) struct Ledger {
    /// Of all frames so far.
    pub checksum: Checksum,
    pub last_run: Option<Run>,
    pub wrapped_key: Option<WrappedKey>,
    live: HashMap<Key, Slot>,
    rows: usize,
    live_bytes: usize,
    all_bytes: usize,
    has_dead_clear_row: bool,
    sealed_since_snapshot: bool,
}

struct Slot {
    position: usize,
    bytes: usize,
    form: Form,
}

impl Ledger {
    /// Takes note of the next row.
    pub(super) fn note(&mut self, key: Key, form: Form, bytes: usize) {
        let replaced = if form == Form::Dropped {
            self.live.remove(&key)
        } else {
            self.live_bytes += bytes;
            self.live.insert(key, Slot { position: self.rows, bytes, form })
        };
        if let Some(replaced) = replaced {
            self.live_bytes -= replaced.bytes;
            self.has_dead_clear_row |= replaced.form == Form::Clear;
        }
        self.rows += 1;
        self.all_bytes += bytes;
        self.sealed_since_snapshot =
            key.0 != Kind::SnapshotEnd && (self.sealed_since_snapshot || form == Form::Sealed);
    }

    pub(super) fn has(&self, key: Key) -> bool {
        self.live.contains_key(&key)
    }

    /// For each row so far, whether it is the last for its key.
    pub(super) fn liveness(&self) -> Vec<bool> {
        let mut live = vec![false; self.rows];
        self.live.values().for_each(|slot| live[slot.position] = true);
        live
    }

    pub(super) fn holds_sealed(&self) -> bool {
        self.live.values().any(|slot| slot.form == Form::Sealed)
    }

    /// Whether a dead row might show in the clear what has been sealed since, under any key.
    pub fn may_leak(&self) -> bool {
        self.has_dead_clear_row && self.sealed_since_snapshot
    }

    /// Waiting until most bytes are dead keeps the cost of snapshots in proportion to the changes.
    pub fn is_mostly_dead(&self) -> bool {
        self.all_bytes > 2 * self.live_bytes + SLACK_BYTES
    }
}
