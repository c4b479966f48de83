use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bindings::wire;
use crate::{Context, Document, Failure, Path, Plan, Provider, Result, Write, path};

/// A type of thing that a provider manages. Only `read`, `reconcile` and `delete` are required.
#[allow(unused_variables, reason = "the names document the optional hooks")]
pub trait Resource: Sized + 'static {
    type Provider: Provider;
    /// What the user writes. Its doc comment describes the resource type.
    type Inputs: Serialize + DeserializeOwned + JsonSchema + Clone;
    /// What the provider adds. A stack sees these laid over the inputs.
    type Outputs: Serialize + DeserializeOwned + JsonSchema;

    /// The type's name in a stack, such as `notes_note`.
    const NAME: &'static str;
    /// Raise it when old records need [`Resource::upgrade`].
    const VERSION: u32 = 1;

    /// The object as it is now, or `None` if it is gone. Write-only inputs are filled in afterwards.
    fn read(cx: &Context<Self::Provider>, recorded: State<Self>) -> Result<Option<Found<Self>>>;

    /// Makes the object match `inputs`. With no `before` it creates, and must not take over another's.
    fn reconcile(
        cx: &Context<Self::Provider>,
        before: Option<State<Self>>,
        inputs: Self::Inputs,
    ) -> Result<Object<Self::Outputs>>;

    /// An object that is already gone is a success.
    fn delete(cx: &Context<Self::Provider>, before: State<Self>) -> Result<()>;

    /// Looks for an object with no record: before a create, and after a crash during one.
    fn find(cx: &Context<Self::Provider>, inputs: Self::Inputs) -> Result<Presence<Self>> {
        Ok(Presence::Undiscoverable)
    }

    /// Reads the object that an `import` block names.
    fn import(cx: &Context<Self::Provider>, id: &str) -> Result<Option<Found<Self>>> {
        Err(Failure::rejected(format!("a `{}` cannot be imported", Self::NAME)))
    }

    /// Validates inputs, which may hold unknowns, and fills in what the schema cannot.
    fn check(cx: &Context<Self::Provider>, inputs: &mut Document) -> Vec<Failure> {
        Vec::new()
    }

    /// Refines the plan that the annotations gave: more replace rules, delete-first, foretold outputs
    /// and foreseen writes. `cx.inputs` may hold unknowns.
    fn plan(cx: &Context<Self::Provider>, before: Option<&State<Self>>, plan: &mut Plan) -> Result<()> {
        Ok(())
    }

    /// What `delete` would write, so that a missing grant fails the plan.
    fn foresee_delete(cx: &Context<Self::Provider>, before: &State<Self>) -> Vec<Write> {
        Vec::new()
    }

    /// Rewrites a record of an older `version` into today's shape.
    fn upgrade(version: u32, inputs: &mut Document, outputs: &mut Document) -> Result<()> {
        Err(Failure::rejected(format!("a `{}` cannot be upgraded from version {version}", Self::NAME)))
    }

    /// One page of the objects that carry a marker, for `sweep`.
    fn enumerate(cx: &Context<Self::Provider>, cursor: Option<&str>) -> Result<Page<Self>> {
        Ok(Page { items: Vec::new(), next: None })
    }
}

/// Something that exists remotely.
#[derive(Clone, Debug)]
pub struct Object<O> {
    /// Equal for two objects exactly when they are the same remote thing, such as its full URL.
    pub identity: String,
    pub outputs: O,
    /// Kept for the provider's next call; null for none.
    pub notes: Value,
    /// Outputs that are secret this time, besides those annotated.
    pub secret: Vec<Path>,
}

impl<O> Object<O> {
    /// An object with no notes.
    pub fn new(identity: impl Into<String>, outputs: O) -> Self {
        Object { identity: identity.into(), outputs, notes: Value::Null, secret: Vec::new() }
    }

    /// Marks an output secret, as when it is derived from a secret input.
    pub fn secret_if(mut self, secret: bool, keys: &[&str]) -> Self {
        self.secret.extend(secret.then(|| path(keys)));
        self
    }
}

impl<O: Serialize> Object<O> {
    pub(crate) fn to_wire(&self, always_secret: &[Path]) -> Result<wire::Object> {
        let mut outputs = Document::of(&self.outputs)?;
        outputs.secret.extend(self.secret.iter().chain(always_secret).cloned());
        let notes = (!self.notes.is_null()).then(|| Document::from(self.notes.clone()).to_wire());
        Ok(wire::Object { identity: self.identity.clone(), outputs: outputs.to_wire(), notes })
    }
}

/// An object and the inputs that produce it.
pub struct State<R: Resource> {
    pub inputs: R::Inputs,
    pub object: Object<R::Outputs>,
}

/// An object as it is now. Inputs that differ from the recorded ones are drift.
pub struct Found<R: Resource> {
    pub state: State<R>,
    /// The ownership marker stored on the object, where the API has room for one.
    pub marker: Option<String>,
}

impl<R: Resource> Found<R> {
    /// An object with no marker.
    pub fn new(inputs: R::Inputs, object: Object<R::Outputs>) -> Self {
        Found { state: State { inputs, object }, marker: None }
    }
}

/// The answer to [`Resource::find`].
pub enum Presence<R: Resource> {
    Absent,
    Found(Found<R>),
    /// Inputs alone cannot tell, as when the server picks the id.
    Undiscoverable,
}

impl<R: Resource> From<Option<Found<R>>> for Presence<R> {
    fn from(found: Option<Found<R>>) -> Self {
        found.map_or(Presence::Absent, Presence::Found)
    }
}

/// Part of a listing, and the cursor of the rest.
pub struct Page<R: Resource> {
    pub items: Vec<Found<R>>,
    pub next: Option<String>,
}
