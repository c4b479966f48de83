//! Keeps frames in SQLite. A commit is one append to its write-ahead log, and one sync.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use cofferdam_model::Diagnostic;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::lock::LockFile;
use super::reader::{BUSY_TIMEOUT, WAL_INDEX, read_log};
use super::witness::Witness;
use super::{APPLICATION_ID, LocalState};
use crate::disk::{self, cannot};
use crate::format::{Checksum, Log, VERSION};
use crate::journal::Backend;

const INSERT: &str = "INSERT INTO frames (rows) VALUES (?1)";

const FLAGS: OpenFlags = OpenFlags::SQLITE_OPEN_READ_WRITE.union(OpenFlags::SQLITE_OPEN_NO_MUTEX);

const DISPLACED: &str = "something else changed it while this run held the lock";

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

pub(super) struct Database {
    local: LocalState,
    exists: bool,
    connection: Option<Connection>,
    /// After the connection, so that it is dropped once the log has been folded into the database.
    witness: Witness,
    /// Last, so that it is released after the connection has closed.
    _lock: Arc<LockFile>,
}

impl Database {
    pub fn new(local: LocalState, exists: bool, lock: Arc<LockFile>) -> Self {
        Database { witness: Witness::new(&local), local, exists, connection: None, _lock: lock }
    }

    /// Puts a new database in place of whatever is there, readable or not.
    pub fn overwrite(&mut self, log: &Log) -> Result<(), Diagnostic> {
        let outcome = self.draft(&log.frames, log.checksum).and_then(|draft| {
            // SQLite would replay the old file's log into the new one.
            ["db-wal", "db-shm"].into_iter().try_for_each(|name| disk::remove(&self.local.file(name)))?;
            let path = self.local.database();
            fs::rename(draft, &path)?;
            Witness::dismiss(&self.local)?;
            Ok(disk::sync_name(&path)?)
        });
        self.explain(outcome)
    }

    fn create(&mut self, frame: &[u8]) -> Outcome<()> {
        let (draft, path) = (self.draft(&[frame], Checksum::default().then(frame))?, self.local.database());
        tempfile::TempPath::try_from_path(draft)?.persist_noclobber(&path).map_err(|failed| failed.error)?;
        self.exists = true;
        Ok(disk::sync_name(&path)?)
    }

    /// Builds the file under another name, so that an empty or partial state is always damage.
    fn draft(&self, frames: &[impl AsRef<[u8]>], checksum: Checksum) -> Outcome<PathBuf> {
        let draft = self.local.file("db-new");
        disk::remove(&draft)?;
        let file = disk::open_private(&draft)?;
        let connection = Connection::open_with_flags(&draft, FLAGS)?;
        connection.execute_batch(&format!(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF;
             PRAGMA secure_delete = ON;
             BEGIN;
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};
             CREATE TABLE head (checksum INTEGER NOT NULL);
             CREATE TABLE frames (position INTEGER PRIMARY KEY, rows BLOB NOT NULL);
             INSERT INTO head VALUES ({});",
            checksum.0.cast_signed()
        ))?;
        frames.iter().try_for_each(|frame| connection.execute(INSERT, [frame.as_ref()]).map(drop))?;
        connection.execute_batch("COMMIT; PRAGMA journal_mode = WAL;")?;
        connection.close().map_err(|(_, error)| error)?;
        file.sync_all()?;
        Ok(draft)
    }

    fn connection(&mut self) -> Outcome<&mut Connection> {
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => {
                let _connecting = WAL_INDEX.write().expect("no holder panics");
                let connection = Connection::open_with_flags(self.local.database(), FLAGS)?;
                connection.busy_timeout(BUSY_TIMEOUT)?;
                connection.execute_batch(
                    "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
                     PRAGMA temp_store = MEMORY;",
                )?;
                // The first read maps the index.
                connection.query_row("SELECT checksum FROM head", [], |_| Ok(()))?;
                connection
            }
        };
        Ok(self.connection.insert(connection))
    }

    fn commit(
        &mut self,
        expected: Checksum,
        next: Checksum,
        change: impl FnOnce(&Connection) -> rusqlite::Result<()>,
    ) -> Outcome<()> {
        let transaction = self.connection()?.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let moved = (transaction.prepare_cached("UPDATE head SET checksum = ?1 WHERE checksum = ?2")?)
            .execute([next.0.cast_signed(), expected.0.cast_signed()])?;
        if moved != 1 {
            return Err(DISPLACED.into());
        }
        change(&transaction)?;
        transaction.commit()?;
        // SQLite goes on writing to a file that was deleted, as by `git clean`.
        if self.local.database().exists() { Ok(()) } else { Err(DISPLACED.into()) }
    }

    fn explain(&self, outcome: Outcome<()>) -> Result<(), Diagnostic> {
        outcome.map_err(|error| cannot("write the state in", &self.local.database(), error))
    }
}

impl Backend for Database {
    fn append(&mut self, expected: Checksum, frame: &[u8], serial: u64) -> Result<(), Diagnostic> {
        let insert = |connection: &Connection| connection.prepare_cached(INSERT)?.execute([frame]).map(drop);
        let outcome = if self.exists {
            self.commit(expected, expected.then(frame), insert).map(|()| self.witness.saw(serial))
        } else {
            self.create(frame)
        };
        self.explain(outcome)
    }

    fn compact(&mut self, expected: Checksum, snapshot: &Log) -> Result<(), Diagnostic> {
        let outcome = self.commit(expected, snapshot.checksum, |connection| {
            connection.execute("DELETE FROM frames", [])?;
            let mut insert = connection.prepare_cached(INSERT)?;
            snapshot.frames.iter().try_for_each(|frame| insert.execute([frame]).map(drop))
        });
        self.explain(outcome)
    }

    fn snapshot(&mut self) -> Result<Log, Diagnostic> {
        let path = self.local.database();
        let connection = self.connection().map_err(|error| cannot("open", &path, error))?;
        (read_log(connection, &path).and_then(|log| Ok(log.replay()?.snapshot())))
            .map_err(|unreadable| unreadable.explain(path.display()))
    }

    /// Closing would do the same, but only if no reader is connected.
    fn scrub(&mut self) -> Result<(), Diagnostic> {
        let outcome = self.connection().and_then(|connection| {
            let blocked = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
            if blocked {
                Err("it is saved, but a reader keeps old values from being erased".into())
            } else {
                Ok(())
            }
        });
        self.explain(outcome)
    }
}
