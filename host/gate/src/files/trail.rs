//! Follows a path of the operator's, to tell whether the checkout has a say in where it leads.

use std::io;
use std::path::{Component, Path, PathBuf};

use super::Files;
use super::bounds::within;

/// Linux's own bound.
const MOST_LINKS: usize = 40;

#[derive(Default)]
pub(crate) struct Trail {
    /// Absolute, without links. It need not exist.
    pub end: PathBuf,
    /// Some step on the way is in the project.
    pub enters_project: bool,
    /// Some step on the way is a link in the project.
    pub follows_project_link: bool,
    links: usize,
}

impl Files {
    /// Resolving the path at once would hide a detour through the project and out again.
    pub(crate) fn trail(&self, path: &Path) -> io::Result<Trail> {
        let mut trail = Trail::default();
        trail.follow(&std::path::absolute(path)?, &self.root_path)?;
        Ok(trail)
    }
}

impl Trail {
    fn follow(&mut self, path: &Path, project: &Path) -> io::Result<()> {
        for component in path.components() {
            match component {
                Component::CurDir => continue,
                Component::ParentDir => _ = self.end.pop(),
                other => self.end.push(other),
            }
            let inside = within(&self.end, project);
            self.enters_project |= inside;
            if let Ok(target) = self.end.read_link() {
                self.links += 1;
                if self.links > MOST_LINKS {
                    return Err(io::Error::other("it has too many symbolic links"));
                }
                self.follows_project_link |= inside;
                self.end.pop();
                self.follow(&target, project)?;
            }
        }
        Ok(())
    }
}
