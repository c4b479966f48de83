//! Confines what a stack reads, and what providers mount, to the project.

mod bounds;
mod mounts;
mod trail;

use std::io;
use std::path::{Path, PathBuf};

use cap_fs_ext::{OpenOptionsSyncExt, ambient_authority};
use cap_std::fs::{Dir, Metadata, OpenOptions};
use cofferdam_model::{Diagnostic, FileInfo, Loader};

use self::bounds::OffLimits;
pub use self::bounds::is_reserved;
pub use self::mounts::Mount;
pub(crate) use self::mounts::{Folders, mount_path};

/// The files that a stack may read: those of the enclosing git work tree, or else of its own folder.
#[derive(Debug)]
pub struct Files {
    root: Dir,
    /// Absolute, without links.
    root_path: PathBuf,
    /// The stack's folder, from the root.
    stack: PathBuf,
    off_limits: OffLimits,
}

impl Files {
    /// Nothing in `off_limits`, `.git` or `.cofferdam` can be read, by any name, or lie in a granted
    /// folder. Those paths need not exist yet.
    pub fn open(stack_folder: &Path, mut off_limits: Vec<PathBuf>) -> Result<Files, Diagnostic> {
        let unusable = |error: io::Error| {
            Diagnostic::error(format!("cannot open the folder {}: {error}", stack_folder.display()))
        };
        let folder = stack_folder.canonicalize().map_err(unusable)?;
        let root_path = folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&folder);
        let root = Dir::open_ambient_dir(root_path, ambient_authority()).map_err(unusable)?;
        off_limits.extend([root_path.join(".git"), folder.join(".cofferdam")]);
        Ok(Files {
            root,
            stack: folder.components().skip(root_path.components().count()).collect(),
            root_path: root_path.into(),
            off_limits: OffLimits::new(&off_limits),
        })
    }

    pub(crate) fn encloses(&self, path: &Path) -> bool {
        bounds::real_path(path).starts_with(&self.root_path)
    }

    /// The git work tree that holds the stack, or else its folder. Absolute, and without links.
    pub fn root(&self) -> &Path {
        &self.root_path
    }

    /// Where a path leads, from the root and without links, if the stack may see it.
    fn locate(&self, path: &Path) -> io::Result<(PathBuf, Metadata)> {
        let written = match path.strip_prefix(&self.root_path) {
            Ok(inside) => Path::new(".").join(inside),
            Err(_) => Path::new(".").join(&self.stack).join(path),
        };
        let hidden = || denied("it is off limits: stacks cannot read .git, .cofferdam, keys or credentials");
        // Before looking, so that a stack cannot tell which hidden files exist.
        if path.iter().any(is_reserved) || self.off_limits.covers(&self.root_path.join(&written)) {
            return Err(hidden());
        }
        let real = self.root.canonicalize(&written).map_err(|error| match error.kind() {
            // An escape is the one denial that comes from cap-std and not from the system.
            io::ErrorKind::PermissionDenied if error.raw_os_error().is_none() => {
                denied(format!("it leads outside the project, which is {}", self.root_path.display()))
            }
            _ => error,
        })?;
        let metadata = self.root.metadata(&real)?;
        if real.iter().any(is_reserved)
            || self.off_limits.covers(&self.root_path.join(&real))
            || self.off_limits.is_linked_to(&metadata)
        {
            return Err(hidden());
        }
        Ok((real, metadata))
    }
}

impl Loader for Files {
    fn open(&self, path: &Path) -> io::Result<Box<dyn io::Read + Send>> {
        let (real, metadata) = self.locate(path)?;
        if describe(&metadata)? == FileInfo::Folder {
            return Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder, not a file"));
        }
        // Should it have become a pipe since the check, opening it still must not wait.
        let file = self.root.open_with(real, OpenOptions::new().read(true).nonblock(true))?;
        describe(&file.metadata()?)?;
        Ok(Box::new(file))
    }

    fn info(&self, path: &Path) -> io::Result<FileInfo> {
        describe(&self.locate(path)?.1)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileInfo)>> {
        let mut listed = Vec::new();
        for entry in self.root.read_dir(self.locate(folder)?.0)? {
            let name = entry?.file_name();
            // What cannot be read is left out: hidden files, pipes, and links that lead nowhere or outside.
            let Ok(info) = self.info(&folder.join(&name)) else { continue };
            let name = name.into_string().map_err(|name| {
                io::Error::new(
                    io::ErrorKind::InvalidData,
                    format!("the name {} is not UTF-8", name.display()),
                )
            })?;
            listed.push((name, info));
        }
        listed.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        Ok(listed)
    }
}

fn denied(why: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, why.into())
}

fn describe(metadata: &Metadata) -> io::Result<FileInfo> {
    #[cfg(unix)]
    let executable = cap_std::fs::MetadataExt::mode(metadata) & 0o100 != 0;
    #[cfg(not(unix))]
    let executable = false;
    match metadata.file_type() {
        kind if kind.is_dir() => Ok(FileInfo::Folder),
        kind if kind.is_file() => Ok(FileInfo::File { size: metadata.len(), executable }),
        _ => Err(denied("it is not a regular file")),
    }
}
