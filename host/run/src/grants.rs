//! Finds the grants, and remembers which of those found in a project the user has accepted.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use cofferdam_gate::{Files, Grants};
use cofferdam_model::{Diagnostic, Diagnostics, Loader, SourceFile};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Project;
use crate::checkout::{Checkout, LARGEST_FILE};

pub(crate) const FILE_NAME: &str = "grants.hcl";
const ACCEPTANCE_VERSION: u32 = 1;

/// How a project's grants differ from what the user last accepted. Each line is one thing allowed.
pub struct GrantsChange {
    pub path: PathBuf,
    /// Whether an earlier version of the file was accepted.
    pub was_trusted: bool,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub kept: Vec<String>,
}

/// What is stored for an accepted file.
#[derive(PartialEq, Serialize, Deserialize)]
struct Acceptance {
    version: u32,
    /// Of the file's text.
    sha256: String,
    /// These hold the digests of the keys and certificates that the file names.
    allowances: Vec<String>,
    /// Kept here, or a change to the checkout could expose them by removing or breaking the grants.
    /// Relative to the stack's folder where possible, as JSON cannot hold every folder's name.
    secret_files: Vec<PathBuf>,
}

/// A `grants.hcl` that nobody named.
struct Found {
    path: PathBuf,
    grants: Grants,
    acceptance: Acceptance,
    /// Where acceptance of a file at this path is kept.
    receipt: PathBuf,
}

impl Project {
    /// The grants in force, and their file.
    pub(crate) fn grants(&self, untrusted: bool) -> Result<(Grants, Option<PathBuf>), Diagnostics> {
        if let Some(path) = &self.options.grants {
            if untrusted {
                self.checkout.refuse_tracked_grants(path)?;
            }
            return Ok((self.named_grants(path)?, Some(path.clone())));
        }
        let Some(found) = self.find_grants()? else { return Ok((Grants::default(), None)) };
        let accepted = found.accepted();
        if accepted.as_ref() != Some(&found.acceptance) {
            let change = found.change(accepted);
            if untrusted || !self.operator.accepts(&change) {
                let state = if change.was_trusted {
                    "has changed since it was trusted"
                } else {
                    "is not trusted yet"
                };
                return Err(Diagnostic::error(format!("{} {state}", found.path.display()))
                    .with_help("Read it, then run `cofferdam trust`. In CI, pass a copy that you control with --grants.")
                    .into());
            }
            found.accept()?;
        }
        Ok((found.grants, Some(found.path)))
    }

    /// The grants, trusted or not, for a command that grants nothing.
    pub(crate) fn grants_as_written(&self) -> Result<Option<Grants>, Diagnostics> {
        match &self.options.grants {
            Some(path) => self.named_grants(path).map(Some),
            None => Ok(self.find_grants()?.map(|found| found.grants)),
        }
    }

    /// What the stack may read in a command that grants nothing. Credentials stay off limits.
    pub(crate) fn ungranted_files(&self) -> Result<Arc<Files>, Diagnostics> {
        Ok(self.files(self.grants_as_written()?.iter().flat_map(Grants::secret_files))?)
    }

    /// The operator names the file, but the checkout may have made it a link to a credential.
    pub(crate) fn read_variables(&self, path: &Path) -> Result<Arc<SourceFile>, Diagnostics> {
        let named = self.options.grants.as_ref().map(|path| self.named_grants(path)).transpose()?;
        Ok(Checkout { files: self.files(named.iter().flat_map(Grants::secret_files))? }.read_text(path)?)
    }

    fn named_grants(&self, path: &Path) -> Result<Grants, Diagnostics> {
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        parse(&self.checkout.read_text(path)?, folder)
    }

    /// Accepts the project's `grants.hcl` as it is now.
    pub fn trust(&self) -> Result<GrantsChange, Diagnostics> {
        let Some(found) = self.find_grants()? else {
            let error =
                Diagnostic::error(format!("there is no {FILE_NAME} in {}", self.options.folder.display()));
            return Err(error
                .with_help("A file named by --grants or COFFERDAM_GRANTS is trusted already.")
                .into());
        };
        let change = found.change(found.accepted());
        found.accept()?;
        Ok(change)
    }

    fn find_grants(&self) -> Result<Option<Found>, Diagnostics> {
        // Confined like the rest of the checkout: an error would show a line of whatever it links to.
        let bytes = match self.files(None)?.read(Path::new(FILE_NAME), LARGEST_FILE) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            result => {
                result.map_err(|error| Diagnostic::error(format!("cannot read {FILE_NAME}: {error}")))?
            }
        };
        let file = SourceFile::decode(FILE_NAME, &bytes)?;
        let grants = parse(&file, &self.folder)?;
        let sha256 = hex::encode(Sha256::digest(&file.text));
        let relative = |path: &PathBuf| path.strip_prefix(&self.folder).unwrap_or(path).to_owned();
        let acceptance = Acceptance {
            version: ACCEPTANCE_VERSION,
            sha256,
            allowances: grants.allowances(),
            secret_files: grants.secret_files().iter().map(relative).collect(),
        };
        Ok(Some(Found { path: self.folder.join(FILE_NAME), grants, acceptance, receipt: self.receipt() }))
    }

    fn receipt(&self) -> PathBuf {
        let name = hex::encode(Sha256::digest(self.folder.join(FILE_NAME).as_os_str().as_encoded_bytes()));
        self.options.home.trust_folder().join(name + ".json")
    }

    /// The credential files of the grants last accepted here, whatever has become of those since.
    pub(crate) fn accepted_secret_files(&self) -> Vec<PathBuf> {
        let files = accepted(&self.receipt()).map_or(Vec::new(), |acceptance| acceptance.secret_files);
        files.iter().map(|path| self.folder.join(path)).collect()
    }
}

/// A receipt that cannot be read only means asking again.
fn accepted(receipt: &Path) -> Option<Acceptance> {
    serde_json::from_slice(&fs::read(receipt).ok()?).ok()
}

fn parse(file: &Arc<SourceFile>, folder: &Path) -> Result<Grants, Diagnostics> {
    Grants::read(&cofferdam_lang::parse(file)?, file, folder)
}

impl Found {
    fn accepted(&self) -> Option<Acceptance> {
        accepted(&self.receipt)
    }

    fn change(&self, accepted: Option<Acceptance>) -> GrantsChange {
        let was_trusted = accepted.is_some();
        let (mut removed, now) =
            (accepted.map_or(Vec::new(), |old| old.allowances), &self.acceptance.allowances);
        // Both lists are sorted.
        let (kept, added) = now.iter().cloned().partition(|line| removed.binary_search(line).is_ok());
        removed.retain(|line| now.binary_search(line).is_err());
        GrantsChange { path: self.path.clone(), was_trusted, added, removed, kept }
    }

    fn accept(&self) -> Result<(), Diagnostic> {
        let write = || {
            self.receipt.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(&self.receipt, serde_json::to_vec_pretty(&self.acceptance)?)
        };
        write()
            .map_err(|error| Diagnostic::error(format!("cannot write {}: {error}", self.receipt.display())))
    }
}
