//! Reads a database without creating or changing any file, while another process may be writing it.

use std::path::Path;
use std::sync::RwLock;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::{APPLICATION_ID, LocalState};
use crate::disk::cannot;
use crate::format::{Checksum, Log, Unreadable, VERSION};

/// How long to wait for another connection. They hold SQLite's locks only for one read or checkpoint.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// A read is torn only when a writer starts or ends during it, so a few attempts are plenty.
const ATTEMPTS: u32 = 8;

/// The size of SQLite's smallest page. Every database is a whole number of them.
const SMALLEST_PAGE: u64 = 512;

/// SQLite syncs a log's header before its first page, so a crash can leave that alone. A connection that may
/// not write the index retries such a log for seconds, and then fails.
const WAL_HEADER_BYTES: u64 = 32;

/// A process maps each log's index once, in the mode of the first connection to ask. So a writer must not
/// connect while a reader in the same process has it read-only.
pub(super) static WAL_INDEX: RwLock<()> = RwLock::new(());

/// What can be told about the files without opening them. Closing a descriptor of our own would drop the
/// locks that SQLite holds for a journal in this process.
#[derive(PartialEq)]
struct Files {
    database: Option<(u64, Option<SystemTime>)>,
    wal_bytes: u64,
    has_wal_index: bool,
}

impl Files {
    fn of(local: &LocalState) -> Result<Files, Unreadable> {
        let look = |extension| match fs::metadata(local.file(extension)) {
            Ok(file) => Ok(Some((file.len(), file.modified().ok()))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Unreadable::Unavailable(cannot("read", &local.file(extension), error))),
        };
        let wal_bytes = look("db-wal")?.map_or(0, |(bytes, _)| bytes);
        Ok(Files { wal_bytes, has_wal_index: look("db-shm")?.is_some(), database: look("db")? })
    }
}

pub(super) fn read(local: &LocalState) -> Result<Option<Log>, Unreadable> {
    let mut attempt = 1;
    loop {
        let files = Files::of(local)?;
        let outcome = read_once(&local.database(), &files);
        if outcome.is_ok() || attempt == ATTEMPTS {
            return outcome;
        }
        // The pause lets a writer that tore this read move on, which shows in the files.
        std::thread::sleep(Duration::from_millis(attempt.into()));
        if files.wal_bytes <= WAL_HEADER_BYTES && Files::of(local)? == files {
            return outcome;
        }
        attempt += 1;
    }
}

fn read_once(path: &Path, files: &Files) -> Result<Option<Log>, Unreadable> {
    // SQLite would take an empty file for a new database, and discard the write-ahead log beside it.
    match files.database {
        None if files.wal_bytes == 0 => return Ok(None),
        None => return Err(Unreadable::damaged("the file is missing, but its -wal file is there")),
        Some((0, _)) => return Err(Unreadable::damaged("the file is empty")),
        Some((bytes, _)) if bytes % SMALLEST_PAGE != 0 => {
            return Err(Unreadable::damaged("the file is cut short, or is not a database"));
        }
        Some(_) => {}
    }
    let mode = match files {
        // Even a read-only connection would create the log and its index. The checksum shows a torn read.
        Files { wal_bytes: 0..=WAL_HEADER_BYTES, .. } => "immutable=1",
        Files { has_wal_index: true, .. } => "readonly_shm=1",
        // A crashed run's files were copied without the index, which SQLite has to rebuild.
        _ => "mode=ro",
    };
    let uri =
        format!("file:{}?{mode}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
    let flags =
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let _reading = WAL_INDEX.read().expect("no holder panics");
    let connection = Connection::open_with_flags(uri, flags).map_err(|error| classify(path, error))?;
    read_log(&connection, path).map(Some)
}

pub(super) fn read_log(connection: &Connection, path: &Path) -> Result<Log, Unreadable> {
    let attempt = || -> rusqlite::Result<Result<Log, Unreadable>> {
        connection.busy_timeout(BUSY_TIMEOUT)?;
        let transaction = connection.unchecked_transaction()?;
        let number = |pragma| transaction.pragma_query_value(None, pragma, |row| row.get::<_, i32>(0));
        match (number("application_id")?.cast_unsigned(), number("user_version")?.cast_unsigned()) {
            (APPLICATION_ID, VERSION) => {}
            (APPLICATION_ID, version) if version > VERSION => return Ok(Err(Unreadable::Newer(version))),
            _ => return Ok(Err(Unreadable::damaged("the file is not a Cofferdam state"))),
        }
        // The checksum covers the rows; this covers the free list, where damage would spread on a write.
        if transaction.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? != "ok" {
            return Ok(Err(Unreadable::damaged("its pages are inconsistent")));
        }
        let checksum: i64 = transaction.query_row("SELECT checksum FROM head", [], |row| row.get(0))?;
        let mut select = transaction.prepare("SELECT rows FROM frames ORDER BY position")?;
        let frames = select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        Ok(Log::verified(frames, Checksum(checksum.cast_unsigned())))
    };
    attempt().map_err(|error| classify(path, error))?
}

fn classify(path: &Path, error: rusqlite::Error) -> Unreadable {
    use ErrorCode::*;
    match error.sqlite_error_code() {
        None | Some(DatabaseCorrupt | NotADatabase | Unknown | TooBig) => Unreadable::damaged(error),
        Some(_) => Unreadable::Unavailable(cannot("read the state in", path, error)),
    }
}
