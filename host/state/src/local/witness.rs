//! Remembers, outside SQLite's write-ahead log, how far that log had got.
//!
//! SQLite takes a cut, altered or missing log for a shorter one, which would silently forget objects.
//! The witness is written after each commit and never synced: it may lag after a power cut, but is never
//! ahead. It is there only as long as the log is.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, Write};

use super::LocalState;
use crate::disk;

const EXTENSION: &str = "db-serial";

pub(super) struct Witness {
    local: LocalState,
    file: Option<File>,
}

impl Witness {
    pub fn new(local: &LocalState) -> Self {
        Witness { local: local.clone(), file: None }
    }

    /// A serial that the state is known to have reached.
    pub fn serial(local: &LocalState) -> Option<u64> {
        let mut halves = [[0; 8]; 2];
        let mut file = File::open(local.file(EXTENSION)).ok()?;
        file.read_exact(halves.as_flattened_mut()).ok()?;
        // A database that changed afterwards has taken the log in, or is a backup put in its place.
        let witnessed = changed(&file.metadata().ok()?);
        if fs::metadata(local.database()).is_ok_and(|database| changed(&database) > witnessed) {
            return None;
        }
        let [serial, inverse] = halves.map(u64::from_le_bytes);
        (serial == !inverse).then_some(serial)
    }

    /// The commit is durable already, so a failure here must not fail it.
    pub fn saw(&mut self, serial: u64) {
        self.file = self.file.take().or_else(|| disk::open_private(&self.local.file(EXTENSION)).ok());
        if let Some(file) = &mut self.file {
            let halves = [serial, !serial].map(u64::to_le_bytes);
            drop(file.rewind().and_then(|()| file.write_all(halves.as_flattened())));
        }
    }

    pub fn dismiss(local: &LocalState) -> io::Result<()> {
        disk::remove(&local.file(EXTENSION))
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        if self.file.take().is_some() && !self.local.file("db-wal").exists() {
            drop(Witness::dismiss(&self.local));
        }
    }
}

/// Unlike the time of modification, this is not carried over by a copy or a move.
#[cfg(unix)]
fn changed(file: &Metadata) -> (i64, i64) {
    use std::os::unix::fs::MetadataExt;
    (file.ctime(), file.ctime_nsec())
}

#[cfg(not(unix))]
fn changed(file: &Metadata) -> Option<std::time::SystemTime> {
    file.modified().ok().max(file.created().ok())
}
