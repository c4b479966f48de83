//! The project's folder as something that a stranger may have written.
//!
//! The operator names files for a run to read and write. Outside the checkout, those are the
//! operator's own. Inside it, the name is the operator's but what stands there may be anyone's.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use cofferdam_gate::Files;
use cofferdam_model::{Diagnostic, Loader, SourceFile};

use crate::Home;

/// Far more than anyone writes by hand, and little enough to parse in a second.
pub(crate) const LARGEST_FILE: u64 = 16 << 20;

pub(crate) struct Checkout {
    pub files: Arc<Files>,
}

impl Checkout {
    pub fn open(folder: &Path, home: &Home) -> Result<Self, Diagnostic> {
        Files::open(folder, home.off_limits()).map(|files| Checkout { files: files.into() })
    }

    /// `path` from the checkout's root, if it ends in the checkout or passes through a link there.
    fn inside(&self, path: &Path) -> Option<PathBuf> {
        let mut outside = PathBuf::new();
        let absolute = std::path::absolute(path).ok()?;
        let mut rest = absolute.components();
        while let Some(component) = rest.next() {
            outside = outside.join(component).canonicalize().ok()?;
            let Ok(entered) = outside.strip_prefix(self.files.root()) else { continue };
            // Real folders and `..` may yet lead out again, as they do to a sibling checkout.
            if !is_plain_folder(&outside, rest.as_path()) {
                return Some(entered.join(rest.as_path()));
            }
        }
        None
    }

    pub fn read_text(&self, path: &Path) -> Result<Arc<SourceFile>, Diagnostic> {
        SourceFile::decode(&path.display().to_string(), &self.read(path, LARGEST_FILE)?)
    }

    pub fn read(&self, path: &Path, limit: u64) -> Result<Vec<u8>, Diagnostic> {
        let read = match self.inside(path) {
            Some(inside) => self.files.read(&self.files.root().join(inside), limit),
            None => read_within(path, limit),
        };
        read.map_err(|error| cannot_read(path, &error))
    }

    /// Opens a file for writing, through no link that the checkout holds.
    pub fn create(&self, path: &Path, options: &mut OpenOptions) -> Result<File, Diagnostic> {
        let inside = self.inside(path).unwrap_or_default();
        let mut steps = inside.ancestors().map(|step| self.files.root().join(step));
        if let Some(link) = steps.find(|step| step.is_symlink()) {
            return Err(Diagnostic::error(format!(
                "cannot write {}: {} is a link",
                path.display(),
                link.display()
            ))
            .with_help("Links in the project are not followed for writing. Name a file outside it."));
        }
        options
            .create(true)
            .open(path)
            .map_err(|error| Diagnostic::error(format!("cannot write {}: {error}", path.display())))
    }

    /// State that came with a commit could be anyone's, and would make an apply delete what it names.
    pub fn refuse_tracked_state(&self, folder: &Path, untrusted: bool) -> Result<(), Diagnostic> {
        let state = folder.join(".cofferdam");
        match self.is_tracked(&state) {
            Ok(true) => Err(Diagnostic::error(format!(
                "git tracks {}, so the state in it is not used",
                state.display()
            ))
            .with_help(
                "If that state is your own, run `git rm -r --cached .cofferdam`. If not, delete the folder.",
            )),
            Err(error) if untrusted => Err(cannot_ask(&state, &error)),
            _ => Ok(()),
        }
    }

    pub fn refuse_tracked_grants(&self, path: &Path) -> Result<(), Diagnostic> {
        let Some(inside) = self.inside(path) else { return Ok(()) };
        let file = self.files.root().join(inside);
        if file.ancestors().any(Path::is_symlink)
            || self.is_tracked(&file).map_err(|error| cannot_ask(path, &error))?
        {
            return Err(Diagnostic::error(format!("{} is part of the untrusted checkout", path.display()))
                .with_help("Pass a copy of the grants from the base branch, kept outside the checkout."));
        }
        Ok(())
    }

    /// Whether the index has `path` or anything under it.
    fn is_tracked(&self, path: &Path) -> io::Result<bool> {
        let root = self.files.root();
        let repository = root.join(".git");
        let (true, Ok(relative)) = (path.exists() && repository.exists(), path.strip_prefix(root)) else {
            return Ok(false);
        };
        let mut pattern = std::ffi::OsString::from(":(top,literal,icase)");
        pattern.push(relative);
        let mut git = Command::new("git");
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_"))
        {
            git.env_remove(name);
        }
        // Started elsewhere and told the repository, git cannot take a committed folder for one.
        git.current_dir(root.ancestors().last().unwrap_or(root));
        git.arg("--git-dir").arg(&repository).arg("--work-tree").arg(root);
        let output = git
            .args(["-c", "core.fsmonitor=false", "ls-files", "--"])
            .arg(pattern)
            .stdin(Stdio::null())
            .output()?;
        match output.status.success() {
            true => Ok(!output.stdout.is_empty()),
            false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
        }
    }
}

/// Whether the next step of `rest` is a folder, and no link.
fn is_plain_folder(from: &Path, rest: &Path) -> bool {
    rest.iter()
        .next()
        .is_some_and(|next| from.join(next).symlink_metadata().is_ok_and(|found| found.is_dir()))
}

fn cannot_ask(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot ask git whether it tracks {}: {error}", path.display()))
        .with_help("An untrusted plan needs git, to tell your files from the checkout's.")
}

/// Reads a file that is known to be the operator's own, wherever it is.
pub(crate) fn read_own(path: &Path, limit: u64) -> Result<Vec<u8>, Diagnostic> {
    read_within(path, limit).map_err(|error| cannot_read(path, &error))
}

fn read_within(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    let too_large = || io::Error::other(format!("it is larger than the limit of {} MiB", limit >> 20));
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

fn cannot_read(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot read {}: {error}", path.display()))
}
