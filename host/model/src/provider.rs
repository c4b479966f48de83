//! The engine's view of providers. `wit/provider.wit` says what each call means.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    Diagnostic, InstanceAddr, InstanceId, Path, ProviderAddr, ProviderSource, Schema, StateId, Value,
};

/// A provider block, evaluated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProviderSpec {
    pub address: ProviderAddr,
    pub source: ProviderSource,
    /// A map.
    pub settings: Value,
}

/// Where the engine gets providers.
#[async_trait]
pub trait Providers: Send + Sync {
    /// Needs no settings and no grant. An unknown type is a failure that suggests a near name.
    async fn schema(&self, source: &ProviderSource, of: &SchemaOf) -> Result<Arc<Schema>, Failure>;

    /// Configures a provider under its grant. The settings are known and fit their schema.
    async fn connect(&self, spec: &ProviderSpec) -> Result<Arc<dyn Provider>, Failure>;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SchemaOf {
    Settings,
    Resource(Arc<str>),
    DataSource(Arc<str>),
}

/// A configured provider. Any number of calls may be in flight.
#[async_trait]
pub trait Provider: Send + Sync {
    /// Where its objects live, such as a server's origin.
    fn location(&self) -> Option<&str>;

    /// Fails if the grant would refuse this write.
    fn permits(&self, subject: &Subject, write: &Write) -> Result<(), Failure>;

    async fn check(&self, subject: &Subject, inputs: &Value) -> Result<Value, Vec<Failure>>;

    async fn diff(
        &self,
        subject: &Subject,
        before: Option<&ObjectState>,
        inputs: &Value,
    ) -> Result<Planned, Failure>;

    async fn foresee_delete(&self, subject: &Subject, before: &ObjectState) -> Result<Vec<Write>, Failure>;

    async fn read(&self, subject: &Subject, locator: Locator<'_>) -> Result<Presence, Failure>;

    /// `timeout` can only shorten the host's own limit.
    async fn reconcile(
        &self,
        subject: &Subject,
        before: Option<&ObjectState>,
        inputs: &Value,
        timeout: Option<Duration>,
        checkpoint: Arc<dyn Checkpoint>,
    ) -> Result<Object, Failure>;

    async fn delete(
        &self,
        subject: &Subject,
        before: &ObjectState,
        timeout: Option<Duration>,
    ) -> Result<(), Failure>;

    /// Reads the data source at `address`.
    async fn invoke(&self, address: &InstanceAddr, arguments: &Value) -> Result<Value, Failure>;

    /// Every object that carries a marker, with its type. Empty if the provider cannot list them.
    async fn enumerate(&self) -> Result<Vec<(Arc<str>, Found)>, Failure>;

    /// Brings a record from an older schema version up to date.
    async fn upgrade(&self, subject: &Subject, old: &ObjectState) -> Result<ObjectState, Failure>;
}

/// Records a half-made object during `reconcile`.
#[async_trait]
pub trait Checkpoint: Send + Sync {
    /// Durable on return.
    async fn record(&self, object: Object) -> Result<(), Diagnostic>;
}

/// One stage of one stack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deployment {
    pub stack: String,
    pub stage: String,
    pub state: StateId,
}

/// Which resource a call is about.
#[derive(Clone, Debug)]
pub struct Subject {
    pub deployment: Arc<Deployment>,
    pub address: InstanceAddr,
    pub id: InstanceId,
}

impl Subject {
    pub fn marker(&self) -> String {
        self.deployment.state.marker(self.id)
    }
}

/// Something that exists remotely.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    /// A string, and a value only so that it can be secret.
    pub identity: Value,
    /// A map.
    pub outputs: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notes: Option<Value>,
}

impl Object {
    /// The identity, unless it is secret.
    pub fn readable_identity(&self) -> Option<&str> {
        self.identity.as_str().filter(|_| !self.identity.is_secret())
    }
}

/// An object with the inputs that produce it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ObjectState {
    pub schema_version: u32,
    pub inputs: Value,
    pub object: Object,
}

impl ObjectState {
    /// What a reference to the instance gives.
    pub fn attributes(&self) -> Value {
        self.inputs.overlaid(&self.object.outputs)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        [&self.inputs, &self.object.identity, &self.object.outputs].into_iter().chain(&self.object.notes)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let Object { identity, outputs, notes } = &mut self.object;
        [&mut self.inputs, identity, outputs].into_iter().chain(notes)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Locator<'a> {
    Record(&'a ObjectState),
    Inputs(&'a Value),
    ImportId(&'a str),
}

#[derive(Clone, Debug)]
pub enum Presence {
    Absent,
    Found(Box<Found>),
    /// Cannot be looked up from inputs alone.
    Undiscoverable,
}

impl Presence {
    pub fn found(self) -> Option<Box<Found>> {
        if let Presence::Found(found) = self { Some(found) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Found {
    pub state: ObjectState,
    pub marker: Option<String>,
}

/// The answer of `diff`.
#[derive(Clone, Debug)]
pub struct Planned {
    pub change: Change,
    /// Whether a new generation could not exist beside the old one.
    pub delete_first: bool,
    pub outputs: Value,
    pub writes: Vec<Write>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Same,
    Create,
    Update(Vec<Path>),
    Replace(Vec<Path>),
}

/// A write that a provider foresees.
#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    Http { method: String, url: String },
    File(String),
}

/// Why a call failed, from the provider or from the host on its behalf.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    pub help: Option<String>,
    /// The input at fault.
    pub path: Option<Path>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// Nothing was changed remotely.
    Rejected,
    /// Nothing was changed, and the same call may work later.
    Transient,
    /// A write may have happened.
    Uncertain,
    AbsentPrereq,
    UnknownInput,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Failure { kind, message: message.into(), help: None, path: None }
    }

    pub fn rejected(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Rejected, message)
    }

    pub fn with_help(self, help: impl Into<Option<String>>) -> Self {
        Failure { help: help.into(), ..self }
    }

    pub fn at(self, path: Path) -> Self {
        Failure { path: Some(path), ..self }
    }
}

impl From<Failure> for Diagnostic {
    fn from(failure: Failure) -> Self {
        let mut diagnostic = Diagnostic::error(failure.message);
        diagnostic.help = failure.help;
        diagnostic
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Failure::rejected(&diagnostic.summary).with_help(diagnostic.help.clone())
    }
}
