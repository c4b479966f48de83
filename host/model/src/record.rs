//! What state remembers about one object, and about one write that is under way.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{InstanceAddr, InstanceId, ObjectState, Origins, Path, ProviderAddr, ProviderSource, Value};

/// One generation of a managed instance.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub header: Header,
    pub status: Status,
    /// The object's identity, unless it is secret.
    pub identity: Option<Arc<str>>,
    pub contents: Guarded<Contents>,
}

/// The part of a record or intent that is readable without the key.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    pub id: InstanceId,
    pub address: InstanceAddr,
    pub provider: Arc<ProviderRef>,
    pub options: StoredOptions,
    pub edges: Edges,
}

/// Which provider made an object, and where.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProviderRef {
    pub address: ProviderAddr,
    pub source: ProviderSource,
    /// A digest of it if it holds a secret.
    pub location: Option<String>,
}

/// The options that must hold after the block is gone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredOptions {
    pub prevent_destroy: bool,
    pub retain: bool,
    pub delete_timeout_ms: Option<u64>,
}

/// What an instance depends on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edges {
    /// Where each input came from.
    pub inputs: Vec<(Path, Origins)>,
    /// What it only comes after.
    pub after: Origins,
}

impl Edges {
    pub fn origins(&self) -> impl Iterator<Item = &Origins> {
        self.inputs.iter().map(|(_, origins)| origins).chain([&self.after])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Complete,
    /// Its create got as far as a checkpoint. The next apply finishes it.
    HalfMade,
    /// An old generation that awaits deletion. The number orders retirements.
    Retired(u64),
}

/// Values that are sealed in storage if any of them is secret.
#[derive(Clone, Debug, PartialEq)]
pub enum Guarded<T> {
    Open(T),
    /// Loaded without the key. A store writes these bytes back as they are.
    Sealed(Arc<[u8]>),
}

impl<T> Guarded<T> {
    pub fn open(&self) -> Option<&T> {
        if let Guarded::Open(contents) = self { Some(contents) } else { None }
    }
}

/// A record's values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    /// The provider's settings, so that the object can be deleted after its provider block is gone.
    pub settings: Value,
    pub state: ObjectState,
}

impl Record {
    pub fn new(header: Header, status: Status, contents: Contents) -> Self {
        let identity = contents.state.object.readable_identity().map(Arc::from);
        Record { header, status, identity, contents: Guarded::Open(contents) }
    }

    /// Equal for two records exactly when they hold the same object. `None` if that is sealed.
    pub fn identity_key(&self) -> Option<(ProviderSource, Value)> {
        let open = self.contents.open().map(|contents| contents.state.object.identity.clone());
        Some((self.header.provider.source.clone(), open.or(self.identity.clone().map(Value::from))?))
    }

    pub fn is_retired(&self) -> bool {
        matches!(self.status, Status::Retired(_))
    }
}

/// A write that was about to be sent. It stays open until the result is known.
#[derive(Clone, Debug, PartialEq)]
pub struct Intent {
    /// As the record would have it after the write.
    pub header: Header,
    pub operation: Operation,
    /// Seconds since 1970 after which the write can no longer land.
    pub expires: u64,
    pub contents: Guarded<Intended>,
}

impl Intent {
    /// Whether the object of this create, once found, becomes the current generation. If another has
    /// been made in the meantime, it is an old generation from the start.
    pub fn supersedes(&self, current: Option<InstanceId>) -> bool {
        current.is_none() || self.operation == Operation::Create { replaces: current }
    }
}

/// An intent's values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intended {
    pub settings: Value,
    pub schema_version: u32,
    /// Null for a delete.
    pub inputs: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// Names the generation that the new one takes over from, if that still exists.
    Create {
        replaces: Option<InstanceId>,
    },
    Update,
    Delete,
}

/// Values that a store may have to seal.
pub trait Sealable {
    fn values(&self) -> impl Iterator<Item = &Value>;

    fn holds_secret(&self) -> bool {
        self.values().any(Value::contains_secret)
    }
}

impl Sealable for Contents {
    fn values(&self) -> impl Iterator<Item = &Value> {
        self.state.values().chain([&self.settings])
    }
}

impl Sealable for Intended {
    fn values(&self) -> impl Iterator<Item = &Value> {
        [&self.settings, &self.inputs].into_iter()
    }
}

impl Sealable for Value {
    fn values(&self) -> impl Iterator<Item = &Value> {
        std::iter::once(self)
    }
}
