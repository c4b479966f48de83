//! The files that neither a stack nor a provider may reach.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use cap_fs_ext::MetadataExt;
use cap_std::fs::Metadata;

/// Whether a name is `.git` or `.cofferdam`, on file systems that ignore case or trailing dots too.
pub fn is_reserved(name: &OsStr) -> bool {
    let name = name.to_str().unwrap_or_default().trim_end_matches(['.', ' ']);
    name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case(".cofferdam")
}

/// An absolute path without links, as far as it exists.
pub(super) fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let resolved = |above: &Path| {
        let mut real = above.canonicalize().ok()?;
        real.extend(path.strip_prefix(above).ok()?);
        Some(real)
    };
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.clone())
}

/// Files and folders, by their real paths.
#[derive(Debug)]
pub(super) struct OffLimits(Vec<PathBuf>);

impl OffLimits {
    pub fn new(paths: &[PathBuf]) -> Self {
        Self(paths.iter().map(|path| real_path(path)).collect())
    }

    /// Whether a real path is one of these, or inside one.
    pub fn covers(&self, path: &Path) -> bool {
        self.0.iter().any(|hidden| within(path, hidden))
    }

    /// One of these that is inside `folder`.
    pub fn inside(&self, folder: &Path) -> Option<&Path> {
        self.0.iter().map(PathBuf::as_path).find(|hidden| within(hidden, folder))
    }

    /// Whether a file is a hard link to one of these.
    pub fn is_linked_to(&self, file: &Metadata) -> bool {
        file.is_file()
            && file.nlink() > 1
            && self.linked().any(|identity| identity == (file.dev(), file.ino()))
    }

    /// The identities of those that are files with more than one name.
    pub fn linked(&self) -> impl Iterator<Item = (u64, u64)> {
        let files = self
            .0
            .iter()
            .filter_map(|hidden| std::fs::metadata(hidden).ok())
            .map(Metadata::from_just_metadata);
        files.filter(|file| file.is_file() && file.nlink() > 1).map(|file| (file.dev(), file.ino()))
    }
}

/// Ignores case, as some file systems do.
pub(super) fn within(path: &Path, folder: &Path) -> bool {
    let mut names = path.iter();
    folder.iter().all(|expected| names.next().is_some_and(|name| name.eq_ignore_ascii_case(expected)))
}
