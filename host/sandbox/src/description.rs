//! What a component says about itself. It only asks; the grants decide.

use serde::{Deserialize, Serialize};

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
