//! The right to write a local state. The operating system holds it, so it dies with its holder.

use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cofferdam_model::{Diagnostic, State, StateId};

use super::LocalState;
use super::writer::Database;
use crate::disk::{self, cannot};
use crate::format::{Encoder, Ledger};
use crate::{Actor, Journal, Keyring, Unseal};

/// Short enough not to be noticed; a blocking wait could not be timed out or cancelled.
const RETRY_INTERVAL: Duration = Duration::from_millis(20);

/// Far more than a holder's description takes.
const MOST_HOLDER_BYTES: u64 = 16 * 1024;

/// Held until it is dropped and its journal is closed.
pub struct Lock {
    pub(super) local: LocalState,
    pub(super) actor: Actor,
    /// Shared only with an open journal.
    file: Arc<LockFile>,
    /// From the last load, so that the journal need not read everything again.
    ledger: Mutex<Option<Ledger>>,
}

pub(super) struct LockFile(File);

impl LocalState {
    /// Waits up to `timeout` for the lock. `command` is shown to others who want it, and kept in the
    /// history, so it must hold no secret.
    pub async fn lock(&self, command: &str, timeout: Duration) -> Result<Lock, Diagnostic> {
        self.create_folder()?;
        let path = self.file("lock");
        let mut file = disk::open_private(&path).map_err(|error| cannot("open", &path, error))?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(cannot("lock", &path, error)),
                Err(TryLockError::WouldBlock) if started.elapsed() >= timeout => {
                    return Err(self.refusal(&path));
                }
                Err(TryLockError::WouldBlock) => tokio::time::sleep(RETRY_INTERVAL).await,
            }
        }
        let actor = Actor::current(command);
        let holder = serde_json::to_vec(&actor).expect("an actor is plain data");
        // Cut after writing: some file systems flush a file that was emptied and then written.
        (file.write_all(&holder).and_then(|()| file.set_len(holder.len() as u64)))
            .map_err(|error| cannot("write", &path, error))?;
        Ok(Lock { local: self.clone(), actor, file: Arc::new(LockFile(file)), ledger: Mutex::default() })
    }

    /// Fails, naming the holder, unless the lock is free. Creates and changes nothing.
    pub fn check_unlocked(&self) -> Result<(), Diagnostic> {
        self.refuse_links()?;
        let path = self.file("lock");
        let file = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            opened => opened.map_err(|error| cannot("open", &path, error))?,
        };
        match file.try_lock_shared() {
            Ok(()) => Ok(()),
            Err(TryLockError::Error(error)) => Err(cannot("lock", &path, error)),
            Err(TryLockError::WouldBlock) => Err(self.refusal(&path).with_help(
                "That process is still running, so its lock is left alone. Stop it, and the lock frees itself.",
            )),
        }
    }

    fn refusal(&self, path: &Path) -> Diagnostic {
        let holder = (File::open(path).ok())
            .and_then(|file| serde_json::from_reader::<_, Actor>(file.take(MOST_HOLDER_BYTES)).ok())
            .map_or("another process".into(), |actor| actor.to_string());
        Diagnostic::error(format!("the state of stage `{}` is locked by {holder}", self.stage))
            .with_help("Wait for it with --lock-timeout. The lock frees itself when that process ends.")
    }
}

impl Lock {
    /// As [`LocalState::read`].
    pub fn load(&self, unseal: Unseal) -> Result<Option<State>, Diagnostic> {
        let is_settled = !self.has_journal();
        let (state, ledger) = self.local.load(&unseal)?.unzip();
        *self.ledger.lock().expect("no holder panics") = ledger.filter(|_| is_settled);
        Ok(state)
    }

    /// Opens the state for writing; `id` must be the stored state's, if there is one. Nothing on disk
    /// changes until the first entry. Close one journal before opening the next.
    pub fn journal(&self, id: StateId, keyring: Arc<Keyring>) -> Result<Arc<Journal>, Diagnostic> {
        let mut loaded = self.ledger.lock().expect("no holder panics");
        if self.has_journal() {
            return Err(Diagnostic::error("the state's journal is already open"));
        }
        let ledger = match loaded.take() {
            Some(ledger) => Some(ledger),
            None => self.local.with_replay(|replay| Ok(replay.ledger))?,
        };
        let database = Database::new(self.local.clone(), ledger.is_some(), self.file.clone());
        Journal::start(Encoder::new(ledger.unwrap_or_default(), id, self.actor.clone(), keyring)?, database)
    }

    /// For a write of the whole state, after which what was loaded is out of date.
    pub(super) fn database(&self) -> Result<Database, Diagnostic> {
        if self.has_journal() {
            return Err(Diagnostic::error("the state's journal is already open"));
        }
        self.ledger.lock().expect("no holder panics").take();
        Ok(Database::new(self.local.clone(), true, self.file.clone()))
    }

    fn has_journal(&self) -> bool {
        Arc::strong_count(&self.file) > 1
    }
}

impl Drop for LockFile {
    /// Closing is not enough while a child that is being spawned still shares the descriptor.
    fn drop(&mut self) {
        drop(self.0.unlock());
    }
}
