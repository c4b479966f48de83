//! The writes that replace all of a state at once: a new data key, and an import.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferdam_model::{Diagnostic, State};

use super::witness::Witness;
use super::{LocalState, Lock};
use crate::data_key::DataKey;
use crate::disk::{self, cannot};
use crate::export::sealed_count;
use crate::format::{Checksum, Encoder, Log, Sealer, Unreadable};
use crate::journal::Backend;
use crate::{Export, Keyring, PublicKey, Unseal};

/// Added to an export's serial when nothing tells how far its state went afterwards. It is more entries
/// than are written between two backups, so no plan saved in that time can pass for current.
const SERIAL_LEAP: u64 = 1_000_000_000;

/// What an import did.
pub struct Imported {
    /// As it now stands. What the key at hand does not open is sealed, and was not checked.
    pub state: State,
    /// Where what it replaced was put.
    pub backup: Option<PathBuf>,
}

impl Imported {
    /// How many sealed values were taken on trust.
    pub fn unchecked(&self) -> usize {
        sealed_count(&self.state)
    }
}

/// What an import finds in its way.
enum Stored {
    Nothing,
    Sound(Box<Export>, Checksum),
    Unreadable,
}

impl Lock {
    /// Seals everything in `state`, which was loaded with its key, under a fresh data key that only
    /// `recipients` can unwrap, and erases the old key and all that it sealed.
    pub fn rekey(
        &self,
        state: &State,
        recipients: &[PublicKey],
        keyring: Arc<Keyring>,
    ) -> Result<(), Diagnostic> {
        if recipients.is_empty() || sealed_count(state) > 0 {
            return Err(Diagnostic::error("a new data key needs a recipient, and the key to the old one"));
        }
        let stored = self.local.with_replay(|replay| Ok((replay.history()?, replay.ledger.checksum)))?;
        let (history, expected) = stored.unzip();
        let sealer = Sealer::with_key(keyring, DataKey::generate(recipients)?);
        let state = State { serial: state.serial + 1, ..state.clone() };
        self.replace(
            expected,
            &Encoder::whole(&state, history.unwrap_or_default(), self.actor.clone(), sealer)?,
        )
    }

    /// Makes `export` the state, if `check` accepts it. Without `force`, only an earlier moment of the
    /// same state is replaced. `name` is the export's, for messages.
    pub fn import(
        &self,
        export: Export,
        name: &str,
        force: bool,
        keyring: Arc<Keyring>,
        check: impl FnOnce(&State) -> Result<(), Diagnostic>,
    ) -> Result<Imported, Diagnostic> {
        let local = &self.local;
        let read =
            local.try_replay(|replay| Ok((Export::of(&replay, &local.stage)?, replay.ledger.checksum)));
        let stored = match read {
            Ok(None) => Stored::Nothing,
            Ok(Some((stored, checksum))) => Stored::Sound(Box::new(stored), checksum),
            Err(Unreadable::Damaged(_) | Unreadable::Newer(_)) if force => Stored::Unreadable,
            Err(unreadable) => return Err(unreadable.explain(local.database().display())),
        };
        if let Some(objection) = objection(&export, &stored, &local.stage).filter(|_| !force) {
            return Err(Diagnostic::error(format!("{name} {objection}")).with_help(
                "Check the folder and the stage. --force imports it anyway, and keeps a backup of what it replaces.",
            ));
        }
        let Export { mut state, data_key, mut history, .. } = export;
        state.serial = match &stored {
            Stored::Sound(stored, _) if stored.state.id == state.id => {
                if stored.state.serial >= state.serial {
                    history = stored.history.clone();
                }
                stored.state.serial.max(state.serial) + 1
            }
            _ => state.serial + SERIAL_LEAP,
        };
        let sealer = Sealer::new(keyring.clone(), data_key, sealed_count(&state) > 0);
        let log = Encoder::whole(&state, history, self.actor.clone(), sealer)?;
        let state = (log.replay().and_then(|replay| replay.state(&Unseal::IfPossible(keyring))))
            .map_err(|unreadable| Diagnostic::error(unreadable.explain(name).summary.clone()))?;
        check(&state)?;
        let (backup, expected) = match stored {
            Stored::Nothing => (None, None),
            Stored::Sound(stored, checksum) => (Some(local.keep_export(&stored)?), Some(checksum)),
            Stored::Unreadable => (local.keep_files()?, None),
        };
        self.replace(expected, &log)?;
        Ok(Imported { state, backup })
    }

    /// `expected` is the checksum of the stored log, if that can be read.
    fn replace(&self, expected: Option<Checksum>, log: &Log) -> Result<(), Diagnostic> {
        let mut database = self.database()?;
        let Some(expected) = expected else { return database.overwrite(log) };
        // Another state may have a lower serial.
        Witness::dismiss(&self.local).map_err(|error| cannot("write in", &self.local.folder, error))?;
        database.compact(expected, log)?;
        database.scrub()
    }
}

fn objection(export: &Export, stored: &Stored, stage: &str) -> Option<String> {
    if export.stage != stage {
        return Some(format!("is an export of stage `{}`, not `{stage}`", export.stage));
    }
    let Stored::Sound(stored, _) = stored else { return None };
    let (new, old) = (&export.state, &stored.state);
    if new.id != old.id {
        return Some(format!("is an export of a different state ({}; this one is {})", new.id, old.id));
    }
    (new.serial < old.serial)
        .then(|| format!("is older than the state (serial {}; the state is at {})", new.serial, old.serial))
}

impl LocalState {
    fn keep_export(&self, export: &Export) -> Result<PathBuf, Diagnostic> {
        let path = self.file(&format!("{}.json", self.unused_backup()));
        keep(export.to_json().as_bytes(), &path).map(|()| path)
    }

    /// Copies the database and its log under names that still go together.
    fn keep_files(&self) -> Result<Option<PathBuf>, Diagnostic> {
        let (backup, mut first) = (self.unused_backup(), None);
        for extension in ["db", "db-wal"] {
            let (from, to) = (self.file(extension), self.file(&format!("{backup}.{extension}")));
            if from.exists() {
                keep(File::open(&from).map_err(|error| cannot("read", &from, error))?, &to)?;
                first.get_or_insert(to);
            }
        }
        Ok(first)
    }

    fn unused_backup(&self) -> String {
        let is_free = |backup: &String| {
            ["json", "db", "db-wal"]
                .iter()
                .all(|extension| !self.file(&format!("{backup}.{extension}")).exists())
        };
        (1u64..).map(|number| format!("backup-{number}")).find(is_free).expect("a folder has fewer files")
    }
}

fn keep(mut contents: impl Read, path: &Path) -> Result<(), Diagnostic> {
    let mut write = || {
        let mut file = disk::open_private(path)?;
        io::copy(&mut contents, &mut file)?;
        file.sync_all()?;
        disk::sync_name(path)
    };
    write().map_err(|error| cannot("write the backup", path, error))
}
