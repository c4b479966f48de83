//! A state as a whole: its export and import, its history and its lock.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use cofferdam_model::{Diagnostic, SourceFile};
use cofferdam_state::{Export, Imported, Run};

use crate::checkout::read_own;
use crate::state_edits::require_sound;
use crate::{Job, Project};

/// Room for several hundred thousand records, and little enough to parse in memory.
const LARGEST_EXPORT: u64 = 1 << 30;

impl Project {
    /// The state as of its last commit. Needs no key and no lock.
    pub fn export(&self) -> Result<Export, Diagnostic> {
        self.local(false)?.export()?.ok_or_else(|| {
            Diagnostic::error(format!("stage `{}` has no state to export", self.options.stage))
                .with_help("Check the folder and the stage.")
        })
    }

    /// Writes an export to a file that, if it is new, only its owner can read.
    pub fn save_export(&self, export: &Export, path: &Path) -> Result<(), Diagnostic> {
        let (json, mut options) = (export.to_json(), OpenOptions::new());
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = self.create(path, options.write(true).truncate(true))?;
        // A pipe cannot be synced.
        let is_plain = file.metadata().is_ok_and(|found| found.is_file());
        (file.write_all(json.as_bytes()).and_then(|()| if is_plain { file.sync_all() } else { Ok(()) }))
            .map_err(|error| Diagnostic::error(format!("cannot write {}: {error}", path.display())))
    }

    /// Replaces the state with the export in a file. `force` allows that to lose what the state knows.
    pub async fn import(&self, job: &Job, path: &Path, force: bool) -> Result<Imported, Diagnostic> {
        let name = path.display().to_string();
        let local = self.local(false)?;
        // The backups that imports make are in the state's folder, which the checkout's reader refuses.
        let bytes = match local.owns(path) && !path.is_symlink() {
            true => read_own(path, LARGEST_EXPORT)?,
            false => self.checkout.read(path, LARGEST_EXPORT)?,
        };
        let export = Export::parse(&*SourceFile::decode(&name, &bytes)?)?;
        let lock = local.lock(job.command, job.lock_timeout).await?;
        lock.import(export, &name, force, self.keyring.clone(), require_sound)
    }

    /// Every run that changed the state, oldest first.
    pub fn history(&self) -> Result<Vec<Run>, Diagnostic> {
        self.local(false)?.history()
    }

    /// Fails, naming the holder, unless the state's lock is free.
    pub fn check_unlocked(&self) -> Result<(), Diagnostic> {
        self.local(false)?.check_unlocked()
    }
}
