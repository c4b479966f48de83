//! Where an asset's bytes come from, and the check that they are still those that were hashed.

use std::any::Any;
use std::io::{self, Cursor, Read};
use std::path::PathBuf;
use std::sync::Arc;

use cofferdam_model::{Asset, AssetContent, Loader};
use sha2::{Digest, Sha256};

use super::pack::{Entries, Format, Packing};

pub(super) enum Source {
    Text(Arc<str>),
    File { loader: Arc<dyn Loader>, path: PathBuf, executable: bool },
    Archive { format: Format, entries: Entries, work: u64, nesting: usize },
}

pub(super) struct Content {
    source: Source,
    sha256: Arc<str>,
    pub size: u64,
}

impl Source {
    pub fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        match self {
            Source::Text(text) => Ok(Box::new(Cursor::new(Arc::<[u8]>::from(text.clone())))),
            Source::File { loader, path, .. } => loader.open(path),
            Source::Archive { format, entries, .. } => Ok(Box::new(Packing::new(*format, entries.clone()))),
        }
    }
}

impl Content {
    pub fn asset(source: Source, sha256: String, size: u64) -> Asset {
        let sha256: Arc<str> = sha256.into();
        Asset { sha256: sha256.clone(), size, content: Some(Arc::new(Content { source, sha256, size })) }
    }

    /// `None` for an asset that came from state or from a guest.
    pub fn of(asset: &Asset) -> Option<Arc<Content>> {
        let content: Arc<dyn Any + Send + Sync> = asset.content.clone()?;
        content.downcast().ok()
    }

    pub fn is_executable(&self) -> bool {
        matches!(self.source, Source::File { executable: true, .. })
    }

    /// The bytes that are gone through to stream it, which for an archive can be far more than its size.
    pub fn work(&self) -> u64 {
        match self.source {
            Source::Archive { work, .. } => work.saturating_add(self.size),
            _ => self.size,
        }
    }

    /// The levels of archives in it, counting itself.
    pub fn nesting(&self) -> usize {
        if let Source::Archive { nesting, .. } = self.source { nesting } else { 0 }
    }
}

impl AssetContent for Content {
    fn open(&self) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(Verified {
            bytes: self.source.open()?,
            sha256: self.sha256.clone(),
            left: self.size,
            hasher: Sha256::new(),
            verdict: None,
        }))
    }
}

/// Gives the last bytes only once the whole has proved right, so that a receiver which knows the size
/// never sees a wrong upload complete.
struct Verified {
    bytes: Box<dyn Read + Send>,
    sha256: Arc<str>,
    left: u64,
    hasher: Sha256,
    verdict: Option<bool>,
}

impl Read for Verified {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut count = 0;
        if self.verdict.is_none() && !buffer.is_empty() {
            count = (&mut self.bytes).take(self.left).read(buffer)?;
            self.hasher.update(&buffer[..count]);
            self.left -= count as u64;
            if count == 0 || self.left == 0 {
                let has_ended = self.left == 0 && matches!(self.bytes.read(&mut [0]), Ok(0));
                self.verdict = Some(has_ended && hex::encode(self.hasher.finalize_reset()) == *self.sha256);
            }
        }
        match self.verdict {
            Some(false) => Err(io::Error::other("a file has changed since it was hashed; plan again")),
            _ => Ok(count),
        }
    }
}
