//! What a plan read from the project, so that its apply can read the same.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use cofferdam_gate::Files;
use cofferdam_model::{FileInfo, Loader};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// `None` stands for something that was not there.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// In base64.
    files: BTreeMap<PathBuf, Option<String>>,
    infos: BTreeMap<PathBuf, Option<FileInfo>>,
    listings: BTreeMap<PathBuf, Option<Vec<(String, FileInfo)>>>,
    /// The SHA-256 of each file that is streamed as an asset.
    pub assets: BTreeMap<PathBuf, Option<String>>,
    /// Components are large and have a home of their own, so only their SHA-256 is kept.
    pub components: BTreeMap<PathBuf, String>,
}

/// Answers from the snapshot where it can, and otherwise from the project, adding to the snapshot.
pub(crate) struct Recorder {
    files: Arc<Files>,
    snapshot: Mutex<Snapshot>,
}

impl Recorder {
    pub fn new(files: Arc<Files>, snapshot: Snapshot) -> Arc<Self> {
        Arc::new(Recorder { files, snapshot: Mutex::new(snapshot) })
    }

    pub fn snapshot(&self) -> MutexGuard<'_, Snapshot> {
        self.snapshot.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn remembered<T: Clone>(
    memory: &mut BTreeMap<PathBuf, Option<T>>,
    path: &Path,
    fetch: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    if !memory.contains_key(path) {
        let found = match fetch() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            result => Some(result?),
        };
        memory.insert(path.into(), found);
    }
    memory[path].clone().ok_or(io::ErrorKind::NotFound.into())
}

impl Loader for Recorder {
    /// What is streamed may be of any size, and is compared by hash.
    fn open(&self, path: &Path) -> io::Result<Box<dyn io::Read + Send>> {
        self.files.open(path)
    }

    fn info(&self, path: &Path) -> io::Result<FileInfo> {
        remembered(&mut self.snapshot().infos, path, || self.files.info(path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileInfo)>> {
        remembered(&mut self.snapshot().listings, folder, || self.files.list(folder))
    }

    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let fetch = || Ok(BASE64_STANDARD.encode(self.files.read(path, limit)?));
        BASE64_STANDARD.decode(remembered(&mut self.snapshot().files, path, fetch)?).map_err(io::Error::other)
    }

    fn sha256(&self, path: &Path) -> io::Result<String> {
        remembered(&mut self.snapshot().assets, path, || self.files.sha256(path))
    }
}

/// Reads components from the project, and refuses one that is not what the snapshot saw.
pub(crate) struct Pinned(pub Arc<Recorder>);

impl Loader for Pinned {
    fn open(&self, path: &Path) -> io::Result<Box<dyn io::Read + Send>> {
        self.0.files.open(path)
    }

    fn info(&self, path: &Path) -> io::Result<FileInfo> {
        self.0.files.info(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileInfo)>> {
        self.0.files.list(folder)
    }

    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let bytes = self.0.files.read(path, limit)?;
        let digest = hex::encode(Sha256::digest(&bytes));
        if *self.0.snapshot().components.entry(path.into()).or_insert(digest.clone()) != digest {
            return Err(io::Error::other("it has changed since the plan was made"));
        }
        Ok(bytes)
    }
}
