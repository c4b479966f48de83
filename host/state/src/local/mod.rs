//! State in SQLite, in the stack's `.cofferdam` folder.

mod lock;
mod reader;
mod writer;

use std::path::{Path, PathBuf};
use std::{fs, io};

use cofferdam_model::{Diagnostic, State};

use crate::disk::{self, cannot};
use crate::format::{Ledger, Log, Unreadable};
use crate::{Run, Unseal};
pub use lock::Lock;

const FOLDER: &str = ".cofferdam";

/// A stage's name also goes into labels and host names, which end at this length.
const LONGEST_STAGE: usize = 63;

/// Tells our databases from others: "Cfdm".
const APPLICATION_ID: u32 = 0x4366_646d;

/// The state of one stage of one stack, on this machine.
#[derive(Clone, Debug)]
pub struct LocalState {
    folder: PathBuf,
    stage: String,
}

impl LocalState {
    /// Creates nothing.
    pub fn new(stack_folder: &Path, stage: &str) -> Result<LocalState, Diagnostic> {
        // No capitals, since two stages that differ in case would share a file on macOS and Windows.
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        if !stage.starts_with(is_plain)
            || !stage.chars().all(|c| is_plain(c) || c == '-' || c == '_')
            || stage.len() > LONGEST_STAGE
        {
            return Err(Diagnostic::error(format!("`{stage}` is not a valid stage name")).with_help(format!(
                "Use up to {LONGEST_STAGE} lower-case letters, digits, `-` and `_`, starting with a letter or digit."
            )));
        }
        let folder = stack_folder.join(FOLDER);
        let folder = std::path::absolute(&folder).map_err(|error| cannot("find", &folder, error))?;
        let local = LocalState { folder, stage: stage.into() };
        local.refuse_links().map(|()| local)
    }

    /// The state as of its last commit, or `None` if there has been none. Takes no lock and writes nothing.
    pub fn read(&self, unseal: Unseal) -> Result<Option<State>, Diagnostic> {
        Ok(self.load(&unseal)?.map(|(state, _)| state))
    }

    /// Every run that changed the state, oldest first.
    pub fn history(&self) -> Result<Vec<Run>, Diagnostic> {
        Ok(self.with_log(|log| log.replay()?.history())?.unwrap_or_default())
    }

    fn load(&self, unseal: &Unseal) -> Result<Option<(State, Ledger)>, Diagnostic> {
        self.with_log(|log| {
            let replay = log.replay()?;
            Ok((replay.state(unseal)?, replay.ledger))
        })
    }

    fn with_log<T>(&self, work: impl FnOnce(&Log) -> Result<T, Unreadable>) -> Result<Option<T>, Diagnostic> {
        self.refuse_links()?;
        reader::read(self)
            .and_then(|log| log.as_ref().map(work).transpose())
            .map_err(|unreadable| unreadable.explain(self.database().display()))
    }

    fn database(&self) -> PathBuf {
        self.file("db")
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", self.stage))
    }

    /// A checkout could otherwise aim our writes at any file of the user's.
    fn refuse_links(&self) -> Result<(), Diagnostic> {
        let find = || -> io::Result<Option<PathBuf>> {
            if !fs::symlink_metadata(&self.folder)?.is_dir() {
                return Ok(Some(self.folder.clone()));
            }
            for entry in fs::read_dir(&self.folder)? {
                let entry = entry?;
                if entry.file_type().is_ok_and(|kind| !kind.is_file() && !kind.is_dir()) {
                    return Ok(Some(entry.path()));
                }
            }
            Ok(None)
        };
        match find() {
            Ok(Some(path)) => {
                let what = if path.is_symlink() { "a link" } else { "not what Cofferdam keeps there" };
                Err(Diagnostic::error(format!("{} is {what}", path.display())).with_help(format!(
                    "State is kept only in plain files in a real {FOLDER} folder. Move it away."
                )))
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(cannot("read", &self.folder, error)),
            _ => Ok(()),
        }
    }

    fn create_folder(&self) -> Result<(), Diagnostic> {
        self.refuse_links()?;
        disk::create_private_folder(&self.folder).map_err(|error| cannot("create", &self.folder, error))?;
        let ignore = self.folder.join(".gitignore");
        if fs::metadata(&ignore).is_ok_and(|file| file.len() > 0) {
            return Ok(());
        }
        fs::write(&ignore, "*\n").map_err(|error| cannot("write", &ignore, error))
    }
}
