//! State in SQLite, in the stack's `.cofferdam` folder.

mod lock;
mod reader;
mod rewrite;
mod witness;
mod writer;

use std::path::{Path, PathBuf};
use std::{fs, io};

use cofferdam_model::{Diagnostic, State};

use crate::disk::{self, cannot};
use crate::format::{Ledger, Replay, Unreadable};
use crate::{Export, Run, Unseal};
pub use lock::Lock;
pub use rewrite::Imported;
use witness::Witness;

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
        Ok(self.with_replay(|replay| replay.history())?.unwrap_or_default())
    }

    /// The public keys for which the data key is wrapped. Needs no key.
    pub fn recipients(&self) -> Result<Vec<String>, Diagnostic> {
        let wrapped = self.with_replay(|replay| Ok(replay.ledger.wrapped_key))?.flatten();
        Ok(wrapped.iter().flat_map(|wrapped| wrapped.recipients()).map(String::from).collect())
    }

    /// All of the state with its secrets still sealed, or `None` if there has been no commit.
    pub fn export(&self) -> Result<Option<Export>, Diagnostic> {
        self.with_replay(|replay| Export::of(&replay, &self.stage))
    }

    /// Whether `path` is in the folder that holds state, or would be once it was made.
    pub fn owns(&self, path: &Path) -> bool {
        let parent = || std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
        let real = path.canonicalize().ok().or_else(parent).zip(self.folder.canonicalize().ok());
        real.is_some_and(|(path, folder)| path.starts_with(folder))
    }

    fn load(&self, unseal: &Unseal) -> Result<Option<(State, Ledger)>, Diagnostic> {
        self.with_replay(|replay| Ok((replay.state(unseal)?, replay.ledger)))
    }

    fn with_replay<T>(
        &self,
        work: impl FnOnce(Replay) -> Result<T, Unreadable>,
    ) -> Result<Option<T>, Diagnostic> {
        self.refuse_links()?;
        self.try_replay(work).map_err(|unreadable| unreadable.explain(self.database().display()))
    }

    fn try_replay<T>(
        &self,
        work: impl FnOnce(Replay) -> Result<T, Unreadable>,
    ) -> Result<Option<T>, Unreadable> {
        // Asked first, since a running apply moves both on.
        let witnessed = Witness::serial(self);
        let log = reader::read(self)?;
        let replay = log.as_ref().map(|log| log.replay()).transpose()?;
        let serial = replay.as_ref().and_then(|replay| replay.ledger.last_run.as_ref()).map(|run| run.serial);
        if witnessed > serial {
            return Err(Unreadable::damaged(format!(
                "its latest commits are missing, which an interrupted run left in {}",
                self.file("db-wal").display()
            )));
        }
        replay.map(work).transpose()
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
