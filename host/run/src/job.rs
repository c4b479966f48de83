//! What one plan or apply is asked to do.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cofferdam_lang::Inputs;
use cofferdam_model::{Diagnostic, Request, SourceFile};

/// Far more than anyone writes by hand, and little enough to parse in a second.
pub(crate) const LARGEST_FILE: u64 = 16 << 20;

#[derive(Clone)]
pub struct Job {
    /// Shown to others who wait for the lock, and kept in the history.
    pub command: &'static str,
    pub request: Request,
    /// Variables from the environment, without the prefix.
    pub environment: Vec<(String, String)>,
    pub variable_files: Vec<PathBuf>,
    pub assignments: Vec<(String, String)>,
    pub parallelism: usize,
    pub lock_timeout: Duration,
}

impl Job {
    pub(crate) fn inputs(&self) -> Result<Inputs, Diagnostic> {
        let files = self.variable_files.iter().map(|path| read_named_file(path)).collect::<Result<_, _>>()?;
        Ok(Inputs { environment: self.environment.clone(), files, assignments: self.assignments.clone() })
    }
}

/// Reads a file that the operator named, and which is therefore not confined to the project.
pub(crate) fn read_named_file(path: &Path) -> Result<Arc<SourceFile>, Diagnostic> {
    let (name, mut bytes) = (path.display().to_string(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(|error| Diagnostic::error(format!("cannot read {name}: {error}")))?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(Diagnostic::error(format!(
            "{name} is larger than the limit of {} MiB",
            LARGEST_FILE >> 20
        )));
    }
    SourceFile::decode(&name, &bytes)
}
