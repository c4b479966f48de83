//! Finds the files that `filearchive` packs.

use std::path::Path;

use cofferdam_model::{FileInfo, Loader};

use super::{MOST_ENTRIES, Refusal, STEPS_PER_FILE, too_many_entries, unreadable};
use crate::limits::Budget;

/// Below the 40 links that one path may follow, so that a loop of links is refused and not cut short.
const MOST_LEVELS: usize = 32;

pub(super) struct File {
    /// From the folder, with `/` on every system.
    pub name: String,
    pub size: u64,
    pub executable: bool,
}

/// Every file that the loader shows in or below `root`.
pub(super) fn files_under(
    loader: &dyn Loader,
    root: &Path,
    budget: &mut Budget,
) -> Result<Vec<File>, Refusal> {
    let (mut files, mut seen) = (Vec::new(), 0);
    let mut pending = vec![(root.to_owned(), String::new(), 0)];
    while let Some((folder, prefix, level)) = pending.pop() {
        if level > MOST_LEVELS {
            let detail = format!("{} is more than {MOST_LEVELS} levels down", folder.display());
            return Err(Refusal::Invalid("folders are nested too deeply, or a link makes a loop", detail));
        }
        budget.spend(STEPS_PER_FILE)?;
        let listing = loader.list(&folder).map_err(unreadable(&folder))?;
        // The loader resolves each path from its start.
        budget.spend(listing.len() * STEPS_PER_FILE * (1 + level / 4))?;
        seen += listing.len();
        if seen > MOST_ENTRIES {
            return Err(too_many_entries());
        }
        for (name, info) in listing {
            match info {
                FileInfo::Folder => pending.push((folder.join(&name), format!("{prefix}{name}/"), level + 1)),
                FileInfo::File { size, executable } => {
                    files.push(File { name: format!("{prefix}{name}"), size, executable });
                }
            }
        }
    }
    Ok(files)
}
