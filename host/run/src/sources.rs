//! Rewrites the files that users write in the canonical style.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use cofferdam_model::{Diagnostic, Diagnostics, FileInfo, Loader, SourceFile};

use crate::Project;
use crate::checkout::LARGEST_FILE;

/// What `fmt` came upon.
#[derive(Default)]
pub struct Formatted {
    /// The files that were not in the canonical style, from the stack's folder.
    pub changed: Vec<PathBuf>,
    pub errors: Diagnostics,
}

fn is_source(name: &str) -> bool {
    matches!(name, "vars.hcl" | crate::grants::FILE_NAME)
        || name.ends_with(".stack.hcl")
        || name.ends_with(".vars.hcl")
}

impl Project {
    pub fn format(&self, recursive: bool, write: bool) -> Result<Formatted, Diagnostic> {
        let (files, mut formatted, mut folders) =
            (self.files(None)?, Formatted::default(), vec![PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            let listed = files.list(&Path::new(".").join(&folder));
            let listed = listed.map_err(|error| {
                Diagnostic::error(format!("cannot list {}: {error}", self.folder.join(&folder).display()))
            })?;
            for (name, info) in listed {
                let path = folder.join(&name);
                match info {
                    // What a link leads to is formatted where it really is.
                    _ if name.starts_with('.') || self.folder.join(&path).is_symlink() => {}
                    FileInfo::Folder => folders.extend(recursive.then_some(path)),
                    FileInfo::File { .. } if is_source(&name) => {
                        match self.format_file(&*files, &path, write) {
                            Ok(changed) => formatted.changed.extend(changed.then_some(path)),
                            Err(error) => formatted.errors.push(error),
                        }
                    }
                    FileInfo::File { .. } => {}
                }
            }
        }
        formatted.changed.sort();
        Ok(formatted)
    }

    fn format_file(&self, files: &dyn Loader, path: &Path, write: bool) -> Result<bool, Diagnostic> {
        let failed = |verb, error| Diagnostic::error(format!("cannot {verb} {}: {error}", path.display()));
        let bytes = files.read(path, LARGEST_FILE).map_err(|error| failed("read", error))?;
        let file = SourceFile::decode(&path.display().to_string(), &bytes)?;
        let text = cofferdam_lang::format(&file)?;
        if text != file.text && write {
            // Through a new file, so that a full disk cannot leave half a stack.
            let (target, draft) = (self.folder.join(path), self.folder.join(path).with_extension("hcl.fmt"));
            let mut out = self.create(&draft, OpenOptions::new().write(true).create_new(true))?;
            let written = (out.write_all(text.as_bytes()))
                .and_then(|()| out.set_permissions(target.metadata()?.permissions()))
                .and_then(|()| std::fs::rename(&draft, &target));
            written
                .inspect_err(|_| drop(std::fs::remove_file(&draft)))
                .map_err(|error| failed("write", error))?;
        }
        Ok(text != file.text)
    }
}
