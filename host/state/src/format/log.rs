//! Verifies stored frames, replays them, and compacts them.

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::row::{Fields, Form, Key, Kind, Row};
use super::{Ledger, Unreadable};
use crate::Run;

/// Keeps the frames of a snapshot far below any store's limit on one value.
const SNAPSHOT_FRAME_BYTES: usize = 1 << 20;

/// Chained through every frame, so that it also shows one that is missing or out of order.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Checksum(pub u64);

impl Checksum {
    pub fn then(self, frame: &[u8]) -> Self {
        Checksum(xxh3_64_with_seed(frame, self.0))
    }

    fn of(frames: &[Vec<u8>]) -> Self {
        frames.iter().fold(Checksum::default(), |checksum, frame| checksum.then(frame))
    }
}

/// Frames that match their checksum.
pub(crate) struct Log {
    pub frames: Vec<Vec<u8>>,
    pub checksum: Checksum,
}

/// The live rows of a log, in the order they were written.
pub(crate) struct Replay<'a> {
    pub(super) rows: Vec<Row<'a>>,
    pub ledger: Ledger,
}

impl Log {
    pub fn verified(frames: Vec<Vec<u8>>, checksum: Checksum) -> Result<Log, Unreadable> {
        if Checksum::of(&frames) != checksum {
            return Err(Unreadable::damaged("its journal does not match its checksum"));
        }
        Ok(Log { frames, checksum })
    }

    pub fn replay(&self) -> Result<Replay<'_>, Unreadable> {
        let (mut rows, mut ledger) = (Vec::new(), Ledger::default());
        ledger.checksum = self.checksum;
        for frame in &self.frames {
            let mut fields = Fields(frame);
            while !fields.0.is_empty() {
                let row = Row::read(&mut fields)?;
                ledger.note(row.key, row.form, row.bytes.len());
                rows.push(row);
            }
        }
        let mut liveness = ledger.liveness().into_iter();
        rows.retain(|_| liveness.next() == Some(true));
        let last = |kind| rows.iter().rfind(|row| row.key.0 == kind).map(|row| Fields(row.body));
        ledger.last_run = last(Kind::Run).map(|mut body| body.json()).transpose()?;
        ledger.wrapped_key = last(Kind::DataKey).map(|mut body| body.json()).transpose()?;
        Ok(Replay { rows, ledger })
    }
}

impl Replay<'_> {
    pub fn history(&self) -> Result<Vec<Run>, Unreadable> {
        self.rows.iter().filter(|row| row.key.0 == Kind::Run).map(|row| Fields(row.body).json()).collect()
    }

    /// The same state without dead rows, or origins that nothing uses.
    pub fn snapshot(&self) -> Log {
        // Users come after what they use, so one pass backwards finds everything in use.
        let (mut used, mut kept) = (HashSet::default(), Vec::new());
        for row in self.rows.iter().rev().filter(|row| row.key.0 != Kind::SnapshotEnd) {
            if !row.key.0.is_origin() || used.contains(&row.key.1) {
                used.extend(row.links());
                kept.push(row.bytes);
            }
        }
        let (mut frames, mut frame) = (Vec::new(), Vec::new());
        for bytes in kept.into_iter().rev() {
            frame.extend_from_slice(bytes);
            if frame.len() >= SNAPSHOT_FRAME_BYTES {
                frames.push(std::mem::take(&mut frame));
            }
        }
        Row::write(&mut frame, Key(Kind::SnapshotEnd, 0), Form::Bare, [], &[]);
        frames.push(frame);
        Log { checksum: Checksum::of(&frames), frames }
    }
}
