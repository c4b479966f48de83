//! What one plan or apply is asked to do.

use std::path::PathBuf;
use std::time::Duration;

use cofferdam_model::Request;

#[derive(Clone, Default)]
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
    /// The file that the audit log is added to.
    pub audit: Option<PathBuf>,
    /// The checkout is a stranger's: no key is loaded, no lock is taken and no question is asked.
    pub untrusted: bool,
}
