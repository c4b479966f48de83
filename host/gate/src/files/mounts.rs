//! The folders that `dir` grants lend to providers.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cap_fs_ext::{DirExt, ambient_authority};
use cap_std::fs::Dir;
use cofferdam_model::{Failure, ProviderAddr};

use super::bounds::{OffLimits, is_reserved, real_path};
use super::{Files, denied};
use crate::audit::{Audit, Entry};
use crate::grants::DirGrant;
use crate::permit::Holder;
use crate::{Call, Capability};

/// Deeper than real trees, and a bound on the stack and descriptors that inspecting one takes.
const DEEPEST_FOLDER: usize = 100;

/// A folder for a guest to see during one call.
#[derive(Debug)]
pub struct Mount {
    /// Where the guest finds it.
    pub guest_path: String,
    /// Already open. Opening it again by path could follow a link.
    pub dir: Dir,
    /// Whether this call may change it.
    pub writable: bool,
}

/// A path in the form in which folders are mounted and matched.
pub(crate) fn mount_path(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || text.contains(|c: char| c == '\\' || c.is_control()) {
        return Err("the path is empty, or has a backslash or a control character");
    }
    let names: Vec<&str> = text.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    let absolute = text.starts_with('/');
    if names.iter().skip_while(|name| **name == ".." && !absolute).any(|name| *name == "..") {
        return Err("`..` may only start a path");
    }
    if names.iter().any(|name| is_reserved(name.as_ref())) {
        return Err(".git and .cofferdam are off limits");
    }
    Ok(match names.join("/") {
        joined if absolute => format!("/{joined}"),
        joined if joined.is_empty() => ".".into(),
        joined => joined,
    })
}

/// One provider's granted folders.
pub(crate) struct Folders {
    files: Arc<Files>,
    /// Each with its absolute path.
    granted: Vec<(DirGrant, PathBuf)>,
    empty: OnceLock<io::Result<Dir>>,
}

impl Folders {
    /// Fails if a folder cannot be granted. None may contain one of `grants_files`.
    pub fn new<'a>(
        files: &Arc<Files>,
        provider: &ProviderAddr,
        dirs: &'a [DirGrant],
        grants_files: &[PathBuf],
    ) -> Result<Self, (&'a DirGrant, Failure)> {
        let granted = dirs.iter().map(|dir| {
            let path = vetted(files, &dir.path, &OffLimits::new(grants_files)).map_err(|error| {
                let help = "Grant a plain folder that holds only what the provider works on, such as `out`.";
                (dir, unusable(provider, dir, &error).with_help(help.to_owned()))
            })?;
            Ok((dir.clone(), path))
        });
        Ok(Self { files: files.clone(), granted: granted.collect::<Result<_, _>>()?, empty: OnceLock::new() })
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.granted.iter().map(|(dir, _)| dir.path.as_str())
    }

    /// The innermost folder that holds a path from [`mount_path`], which is the one that a guest uses.
    pub fn holding(&self, path: &str) -> Option<&DirGrant> {
        let holds = |dir: &&DirGrant| {
            Path::new(path).strip_prefix(&dir.path).is_ok_and(|rest| !rest.starts_with(".."))
        };
        self.granted.iter().map(|(dir, _)| dir).filter(holds).max_by_key(|dir| dir.path.len())
    }

    pub fn mounts(
        &self,
        holder: &Holder,
        capability: Capability,
        call: &Call,
        audit: Option<&Arc<Audit>>,
    ) -> Result<Vec<Mount>, Failure> {
        if capability == Capability::None {
            return Ok(Vec::new());
        }
        let mount = |(grant, path): &(DirGrant, PathBuf)| {
            let writable = grant.write && capability == Capability::Write;
            let mut entry = audit.map(|audit| audit.mount(holder, call, &grant.path, writable));
            // Before opening, which may make the folder.
            let logged = entry.as_mut().map_or(Ok(()), Entry::announce);
            let dir = (logged.map_err(|_| io::Error::other("the audit log cannot be written")))
                .and_then(|()| open(&self.files, path, writable)?.map_or_else(|| self.empty(), Ok));
            if let Some(entry) = &mut entry {
                match &dir {
                    Ok(_) => entry.completed(),
                    Err(error) => entry.refused(&error.to_string()),
                }
            }
            let dir = dir.map_err(|error| unusable(&holder.provider, grant, &error))?;
            Ok(Mount { guest_path: grant.path.clone(), dir, writable })
        };
        self.granted.iter().map(mount).collect()
    }

    /// A temporary folder, removed as soon as it is open, so that it stays empty and leaves no trace.
    fn empty(&self) -> io::Result<Dir> {
        let made =
            self.empty.get_or_init(|| Dir::open_ambient_dir(tempfile::tempdir()?, ambient_authority()));
        made.as_ref()
            .map_err(|error| io::Error::other(format!("no temporary folder can stand in for it: {error}")))?
            .try_clone()
    }
}

fn unusable(provider: &ProviderAddr, dir: &DirGrant, error: &io::Error) -> Failure {
    Failure::rejected(format!("provider `{provider}` cannot be given the folder `{}`: {error}", dir.path))
}

/// The absolute path of a folder that is fit to grant.
fn vetted(files: &Files, written: &str, grants_files: &OffLimits) -> io::Result<PathBuf> {
    let mut path = files.root_path.join(&files.stack);
    for component in Path::new(written).components() {
        match component {
            Component::ParentDir => _ = path.pop(),
            Component::CurDir => {}
            other => path.push(other),
        }
    }
    if written.starts_with('/') {
        // Links outside the project are the operator's own. Those inside it are left for `open` to refuse.
        let entry = path.ancestors().filter(|above| real_path(above).starts_with(&files.root_path)).last();
        let entry = entry.unwrap_or(&path);
        let mut real = real_path(entry);
        real.extend(path.iter().skip(entry.iter().count()));
        path = real;
    } else if !path.starts_with(&files.root_path) {
        return Err(denied(format!("it is outside the project, which is {}", files.root_path.display())));
    }
    if files.off_limits.covers(&path) {
        return Err(denied("it is off limits"));
    }
    if let Some(hidden) = files.off_limits.inside(&path).or(grants_files.inside(&path)) {
        return Err(contains(hidden));
    }
    if let Some(dir) = open(files, &path, false)? {
        let linked =
            [&files.off_limits, grants_files].into_iter().filter(|hidden| hidden.linked().next().is_some());
        inspect(&dir, Path::new(written), &linked.collect::<Vec<_>>(), 0)?;
    }
    Ok(path)
}

fn contains(hidden: &Path) -> io::Error {
    denied(format!("it would expose {}", hidden.display()))
}

/// Looks for another repository or state, and for hard links to the files in `linked`.
fn inspect(dir: &Dir, path: &Path, linked: &[&OffLimits], depth: usize) -> io::Result<()> {
    if depth > DEEPEST_FOLDER {
        return Err(denied(format!("it has folders more than {DEEPEST_FOLDER} deep")));
    }
    for entry in dir.entries()? {
        let entry = entry?;
        let name = entry.file_name();
        let is_link_to =
            |hidden: &&OffLimits| dir.symlink_metadata(&name).is_ok_and(|file| hidden.is_linked_to(&file));
        if is_reserved(&name) || linked.iter().any(is_link_to) {
            return Err(contains(&path.join(name)));
        }
        if entry.file_type()?.is_dir() {
            inspect(&dir.open_dir_nofollow(&name)?, &path.join(name), linked, depth + 1)?;
        }
    }
    Ok(())
}

/// Opens a folder one name at a time, following no link. None if it is missing and not to be made.
fn open(files: &Files, path: &Path, make: bool) -> io::Result<Option<Dir>> {
    let (mut dir, below) = match path.strip_prefix(&files.root_path) {
        Ok(below) => (files.root.try_clone()?, below),
        Err(_) => {
            let top = path.ancestors().last().unwrap_or(path);
            (Dir::open_ambient_dir(top, ambient_authority())?, path.strip_prefix(top).unwrap_or(path))
        }
    };
    for name in below {
        let mut opened = dir.open_dir_nofollow(name);
        if opened.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            if !make {
                return Ok(None);
            }
            // Another call may make it first.
            opened = match dir.create_dir(name) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
                _ => dir.open_dir_nofollow(name),
            };
        }
        dir = opened.map_err(|error| match dir.symlink_metadata(name) {
            Ok(found) if found.is_symlink() => denied(format!("`{}` is a symbolic link", name.display())),
            _ => error,
        })?;
    }
    Ok(Some(dir))
}
