//! Assets and archives: content that is hashed once in a run, and streamed when a provider asks.

mod content;
mod folder;
mod pack;

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cofferdam_model::{Asset, FileInfo, Loader, sha256_of};
use foldhash::{HashMap, HashSet};
use sha2::{Digest, Sha256};

use crate::limits::{Budget, Excess};
use content::{Content, Source};
pub(crate) use pack::Format;

/// Several times a large `node_modules`. A zip's index is held in memory while it is packed.
const MOST_ENTRIES: usize = 100_000;
/// Each level keeps a compressor open.
const MOST_NESTING: usize = 8;
/// The longest path that Linux opens.
const LONGEST_NAME: usize = 4096;
/// Opening a file, or starting an entry, takes about as long as this many steps.
const STEPS_PER_FILE: usize = 200;
/// Or as long as packing this many bytes.
const BYTES_PER_ENTRY: u64 = 4096;

/// Why there is no asset.
pub(crate) enum Refusal {
    Excess(Excess),
    /// What is wrong, and then details that may quote a path.
    Invalid(&'static str, String),
}

impl From<Excess> for Refusal {
    fn from(excess: Excess) -> Self {
        Refusal::Excess(excess)
    }
}

/// The assets that a run has hashed, kept for all of its passes.
pub(crate) struct Assets {
    loader: Arc<dyn Loader>,
    files: HashMap<PathBuf, Asset>,
    folders: HashMap<(PathBuf, Format), Asset>,
    /// By a hash of the format and the entries.
    archives: HashMap<[u8; 32], Asset>,
    limit: u64,
    bytes_read: u64,
}

/// An asset of text that is in memory already.
pub(crate) fn of_text(text: Arc<str>) -> Asset {
    let (sha256, size) = (hex::encode(Sha256::digest(&*text)), text.len() as u64);
    Content::asset(Source::Text(text), sha256, size)
}

impl Assets {
    /// `limit` bounds the bytes that are hashed and packed.
    pub fn new(loader: Arc<dyn Loader>, limit: u64) -> Self {
        let (files, folders, archives) = Default::default();
        Assets { loader, files, folders, archives, limit, bytes_read: 0 }
    }

    pub fn file(&mut self, path: &str, budget: &mut Budget) -> Result<Asset, Refusal> {
        let path = tidy(path);
        if let Some(asset) = self.files.get(&path) {
            return Ok(asset.clone());
        }
        budget.spend(STEPS_PER_FILE)?;
        match self.loader.info(&path).map_err(unreadable(&path))? {
            FileInfo::File { size, executable } => self.hashed(path, size, executable),
            FileInfo::Folder => {
                Err(Refusal::Invalid("the path is a folder; use `filearchive`", path.display().to_string()))
            }
        }
    }

    fn hashed(&mut self, path: PathBuf, size: u64, executable: bool) -> Result<Asset, Refusal> {
        if let Some(asset) = self.files.get(&path) {
            return Ok(asset.clone());
        }
        self.bytes_read = self.allow(size)?;
        let sha256 = self.loader.sha256(&path).map_err(unreadable(&path))?;
        let source = Source::File { loader: self.loader.clone(), path: path.clone(), executable };
        Ok(self.files.entry(path).or_insert(Content::asset(source, sha256, size)).clone())
    }

    pub fn folder(&mut self, path: &str, format: Format, budget: &mut Budget) -> Result<Asset, Refusal> {
        let key = (tidy(path), format);
        if let Some(asset) = self.folders.get(&key) {
            return Ok(asset.clone());
        }
        let files = folder::files_under(&*self.loader, &key.0, budget)?;
        self.allow(files.iter().fold(0, |total, file| file.size.saturating_add(total)))?;
        let mut entries = Vec::with_capacity(files.len());
        for file in files {
            let asset = self.hashed(key.0.join(&file.name), file.size, file.executable)?;
            entries.push((file.name.into(), asset));
        }
        let asset = self.archive(entries, format, budget)?;
        Ok(self.folders.entry(key).or_insert(asset).clone())
    }

    /// The names must differ.
    pub fn archive(
        &mut self,
        mut entries: Vec<(Arc<str>, Asset)>,
        format: Format,
        budget: &mut Budget,
    ) -> Result<Asset, Refusal> {
        entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        check_names(&entries)?;
        let mut recipe = Sha256::new_with_prefix([format as u8]);
        let (mut packed, mut work, mut nesting) = (Vec::with_capacity(entries.len()), 0u64, 1);
        for (name, asset) in entries {
            let Some(content) = Content::of(&asset) else {
                let problem =
                    "only the hash of an entry is at hand; use the asset itself, not a resource's copy";
                return Err(Refusal::Invalid(problem, name.to_string()));
            };
            recipe.update(format!("{name}\0{}{}", asset.sha256, u8::from(content.is_executable())));
            work = work.saturating_add(content.work()).saturating_add(BYTES_PER_ENTRY);
            nesting = nesting.max(content.nesting() + 1);
            packed.push((name, content));
        }
        let recipe: [u8; 32] = recipe.finalize().into();
        if let Some(asset) = self.archives.get(&recipe) {
            return Ok(asset.clone());
        }
        if nesting > MOST_NESTING {
            let limit = format!("the limit is {MOST_NESTING} levels");
            return Err(Refusal::Invalid("archives are nested too deeply", limit));
        }
        budget.spend((packed.len() + 1) * STEPS_PER_FILE)?;
        self.bytes_read = self.allow(work)?;
        let source = Source::Archive { format, entries: packed.into(), work, nesting };
        let (sha256, size) = (source.open().and_then(sha256_of))
            .map_err(|error| Refusal::Invalid("the archive cannot be packed", error.to_string()))?;
        Ok(self.archives.entry(recipe).or_insert(Content::asset(source, sha256, size)).clone())
    }

    /// The bytes that the run will have read after these.
    fn allow(&self, bytes: u64) -> Result<u64, Excess> {
        let total = self.bytes_read.saturating_add(bytes);
        if total > self.limit { Err(Excess::AssetBytes(self.limit)) } else { Ok(total) }
    }
}

/// Drops the `.` parts, so that `${path.module}/NAME` and `NAME` are hashed once.
fn tidy(path: &str) -> PathBuf {
    let parts: PathBuf = Path::new(path).components().filter(|part| *part != Component::CurDir).collect();
    if parts.as_os_str().is_empty() && !path.is_empty() { ".".into() } else { parts }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> Refusal {
    move |error| Refusal::Invalid("the path cannot be read", format!("{}: {error}", path.display()))
}

fn too_many_entries() -> Refusal {
    Refusal::Invalid("the archive has too many entries", format!("the limit is {MOST_ENTRIES}"))
}

/// Refuses what could unpack outside its folder on any system, or over another entry.
fn check_names(entries: &[(Arc<str>, Asset)]) -> Result<(), Refusal> {
    if entries.len() > MOST_ENTRIES {
        return Err(too_many_entries());
    }
    let names: HashSet<&str> = entries.iter().map(|(name, _)| &**name).collect();
    for (name, _) in entries {
        if name.len() > LONGEST_NAME {
            let limit = format!("the limit is {LONGEST_NAME} bytes");
            return Err(Refusal::Invalid("an entry's name is too long", limit));
        }
        let has_drive = matches!(name.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
        let problem = if has_drive || name.split('/').any(|part| matches!(part, "" | "." | "..")) {
            "an entry's name must be a relative path with no `..`, `.` or empty part"
        } else if name.contains(['\\', '\0']) {
            "an entry's name cannot hold a backslash or a NUL"
        } else if name.match_indices('/').any(|(end, _)| names.contains(&name[..end])) {
            "an entry lies inside another, which is a file"
        } else {
            continue;
        };
        return Err(Refusal::Invalid(problem, format!("{name:?}")));
    }
    Ok(())
}
