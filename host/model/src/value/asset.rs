use std::any::Any;
use std::cmp::Ordering;
use std::sync::Arc;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

/// File content that is compared by hash, kept out of state, and streamed when a provider asks.
#[derive(Clone, Serialize, Deserialize)]
pub struct Asset {
    /// Lower-case hex.
    pub sha256: Arc<str>,
    pub size: u64,
    /// Absent in an asset that came from state or from a guest.
    #[serde(skip)]
    pub content: Option<Arc<dyn AssetContent>>,
}

/// The bytes of an [`Asset`].
pub trait AssetContent: Any + Send + Sync {
    fn open(&self) -> io::Result<Box<dyn io::Read + Send>>;
}

impl Ord for Asset {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sha256.cmp(&other.sha256)
    }
}

impl PartialOrd for Asset {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Asset {
    fn eq(&self, other: &Self) -> bool {
        self.sha256 == other.sha256
    }
}

impl Eq for Asset {}

impl fmt::Debug for Asset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "asset({})", self.sha256)
    }
}
