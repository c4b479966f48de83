//! What a component says about itself. It only asks; the grants decide.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Schema, SchemaOf};

/// The answer of a provider's `describe`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    pub name: String,
    pub version: String,
    pub description: String,
    pub resources: Vec<String>,
    pub data_sources: Vec<String>,
    pub capabilities: Wishes,
}

/// The capabilities that a provider asks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Wishes {
    pub http: Vec<HttpWish>,
    pub dirs: Vec<DirWish>,
}

/// Requests that a provider would like to make.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HttpWish {
    /// Absent if the stack chooses it.
    pub origin: Option<String>,
    pub paths: Vec<String>,
    pub methods: Vec<String>,
    pub reason: String,
}

/// A folder that a provider would like to use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DirWish {
    /// Absent if the stack chooses it.
    pub path: Option<String>,
    pub write: bool,
    pub reason: String,
}

/// What can be learnt about a component without granting it anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Inspection {
    /// `sha256:` and the file's hash, as a grant pins it.
    pub digest: String,
    /// Bytes in the file.
    pub size: u64,
    pub imports: Vec<ComponentImport>,
    pub exports: Vec<String>,
    pub description: Description,
}

/// What a provider's reference is written from.
pub struct Manual {
    pub description: Description,
    pub schemas: Vec<(SchemaOf, Arc<Schema>)>,
}

/// An interface that a component imports.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ComponentImport {
    pub name: String,
    pub reach: Reach,
}

/// What an import leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// Requests, within an `http` grant.
    Http,
    /// Files, within a `dir` grant.
    Files,
    /// Clocks, random numbers, logs and the contract's own interfaces, which need no grant.
    Basic,
    /// Nothing: it is always empty or refused.
    Inert,
}
