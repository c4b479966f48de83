//! Runs a provider natively, through the same code as its component, against a scripted host.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::bindings::wire;
use crate::http::{NoAnswer, Request, Response};
use crate::runtime::{Runtime, type_only};
use crate::{Change, Document, Failure, Host, Level, Provider, Result, Subject, Write, path};

/// What the fake host will answer, and what it has seen.
#[derive(Default)]
pub struct Script {
    pub answers: VecDeque<Result<Response, NoAnswer>>,
    pub directories: Vec<String>,
    pub origins: Vec<String>,
    /// Contents by SHA-256.
    pub assets: BTreeMap<String, Vec<u8>>,
    pub requests: Vec<Request>,
    pub pauses: Vec<Duration>,
    /// The identities that were checkpointed.
    pub checkpoints: Vec<String>,
    pub logs: Vec<String>,
    /// The state of the random numbers, which repeat from run to run.
    pub seed: u64,
}

impl Host for RefCell<Script> {
    fn send(&self, request: &Request) -> Result<Response, NoAnswer> {
        let mut script = self.borrow_mut();
        script.requests.push(request.clone());
        script
            .answers
            .pop_front()
            .unwrap_or_else(|| panic!("no answer is scripted for {} {}", request.method, request.url))
    }

    fn sleep(&self, time: Duration) {
        self.borrow_mut().pauses.push(time);
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.borrow().pauses.iter().sum::<Duration>()
    }

    fn random(&self, count: usize) -> Vec<u8> {
        let seed = &mut self.borrow_mut().seed;
        let word = || {
            let mut hasher = DefaultHasher::new();
            *seed += 1;
            seed.hash(&mut hasher);
            hasher.finish().to_le_bytes()
        };
        std::iter::repeat_with(word).flatten().take(count).collect()
    }

    fn origins(&self) -> Vec<String> {
        self.borrow().origins.clone()
    }

    fn directories(&self) -> Vec<String> {
        self.borrow().directories.clone()
    }

    fn read_asset(&self, sha256: &str, sink: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let bytes = self.borrow().assets.get(sha256).cloned();
        sink(&bytes.ok_or_else(|| Failure::rejected("there is no such asset"))?)
    }

    fn checkpoint(&self, object: wire::Object) -> Result<(), String> {
        self.borrow_mut().checkpoints.push(object.identity);
        Ok(())
    }

    fn log(&self, _: Level, message: &str) {
        self.borrow_mut().logs.push(message.into());
    }
}

/// A record, as the engine would keep it.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub identity: String,
    pub inputs: Document,
    pub outputs: Document,
    /// The marker that a `read` found.
    pub marker: Option<String>,
    state: wire::State,
}

impl Recorded {
    fn new(state: wire::State) -> Result<Self> {
        let inputs = Document::from_wire(state.inputs.clone())?;
        let outputs = Document::from_wire(state.object.outputs.clone())?;
        Ok(Recorded { identity: state.object.identity.clone(), inputs, outputs, marker: None, state })
    }
}

/// The answer to `diff`.
#[derive(Debug)]
pub struct Planned {
    pub change: Change,
    pub delete_first: bool,
    pub outputs: Document,
    pub writes: Vec<Write>,
}

/// These inputs, with the field under `keys` unknown.
pub fn with_unknown(inputs: impl Into<Document>, keys: &[&str]) -> Document {
    let mut inputs = inputs.into();
    inputs.forget(&path(keys));
    inputs
}

/// These inputs, with the field under `keys` secret.
pub fn with_secret(inputs: impl Into<Document>, keys: &[&str]) -> Document {
    let mut inputs = inputs.into();
    inputs.secret.insert(path(keys));
    inputs
}

/// Calls one resource type of a provider as the engine does.
pub struct Harness<P> {
    pub script: Rc<RefCell<Script>>,
    pub subject: Subject,
    pub location: Option<String>,
    runtime: Runtime<P>,
}

impl<P: Provider> Harness<P> {
    /// Configures the provider.
    pub fn new(resource_type: &str, settings: Value) -> Result<Self> {
        let script = Rc::new(RefCell::new(Script::default()));
        let mut runtime = Runtime::new(script.clone());
        let location = runtime.configure(Document::from(settings).to_wire())?;
        let subject = Subject {
            instance_id: "0123456789abcdef".repeat(2),
            marker: "marker".into(),
            ..type_only(resource_type)
        };
        Ok(Harness { script, subject, location, runtime })
    }

    /// Scripts the next response.
    pub fn answer(&self, status: u16, body: impl ToString) -> &Self {
        self.script.borrow_mut().answers.push_back(Ok(Response::new(status, body.to_string())));
        self
    }

    /// Adds a header to the response scripted last.
    pub fn with_header(&self, name: &str, value: &str) -> &Self {
        if let Some(Ok(response)) = self.script.borrow_mut().answers.back_mut() {
            response.headers.push((name.into(), value.into()));
        }
        self
    }

    /// The requests since the last call, as `METHOD URL`.
    pub fn sent(&self) -> Vec<String> {
        self.script
            .borrow_mut()
            .requests
            .drain(..)
            .map(|request| format!("{} {}", request.method, request.url))
            .collect()
    }

    /// The provider's description.
    pub fn describe(&self) -> Value {
        self.runtime.describe().parse().unwrap_or_default()
    }

    /// The resource type's schema; null if there is no such type.
    pub fn schema(&self) -> Value {
        let text = self.runtime.schema(wire::SchemaOf::ResourceType(self.subject.resource_type.clone()));
        text.and_then(|text| text.parse().ok()).unwrap_or_default()
    }

    /// `check`, then `diff`.
    pub fn plan(&self, before: Option<&Recorded>, inputs: impl Into<Document>) -> Result<Planned> {
        let before = before.map(|record| record.state.clone());
        let wire::Planned { change, delete_first, outputs, writes } =
            self.runtime.diff(&self.subject, before, self.check(inputs.into())?)?;
        Ok(Planned { change, delete_first, outputs: Document::from_wire(outputs)?, writes })
    }

    /// `check`, `diff`, then `reconcile`. Panics if a foretold output does not come true.
    pub fn apply(&self, before: Option<&Recorded>, inputs: impl Into<Document>) -> Result<Recorded> {
        let inputs = inputs.into();
        let foretold = self.plan(before, inputs.clone())?.outputs;
        let inputs = self.check(inputs)?;
        let object = self.runtime.reconcile(
            &self.subject,
            before.map(|record| record.state.clone()),
            inputs.clone(),
        )?;
        let schema_version = self.schema()["version"].as_u64().unwrap_or_default() as u32;
        let record = Recorded::new(wire::State { schema_version, inputs, object })?;
        for place in crate::diff::changes(&record.outputs, &foretold, &[]) {
            assert!(foretold.is_unknown(&place), "the foretold output {place:?} did not come true");
        }
        Ok(record)
    }

    /// `read` by record.
    pub fn refresh(&self, record: &Recorded) -> Result<Option<Recorded>> {
        self.read(wire::Locator::ByRecord(record.state.clone()))
    }

    /// `read` by inputs. `None` if the object is absent or undiscoverable.
    pub fn find(&self, inputs: impl Into<Document>) -> Result<Option<Recorded>> {
        self.read(wire::Locator::ByInputs(self.check(inputs.into())?))
    }

    /// `read` by import id.
    pub fn import(&self, id: &str) -> Result<Option<Recorded>> {
        self.read(wire::Locator::ByImportId(id.into()))
    }

    /// `delete`. Gives the writes that were foreseen.
    pub fn delete(&self, record: &Recorded) -> Result<Vec<Write>> {
        let writes = self.runtime.foresee_delete(&self.subject, record.state.clone());
        self.runtime.delete(&self.subject, record.state.clone()).map(|()| writes)
    }

    /// `upgrade`, of this record as if an older `version` had written it.
    pub fn upgrade(&self, version: u32, record: &Recorded) -> Result<Recorded> {
        let old = wire::State { schema_version: version, ..record.state.clone() };
        Recorded::new(self.runtime.upgrade(&self.subject.resource_type, old)?)
    }

    /// One page of `enumerate`, and the next cursor.
    pub fn enumerate(&self, cursor: Option<&str>) -> Result<(Vec<Recorded>, Option<String>)> {
        let page = self.runtime.enumerate(&self.subject.resource_type, cursor)?;
        Ok((
            page.items.into_iter().map(|found| Recorded::new(found.state)).collect::<Result<_>>()?,
            page.next,
        ))
    }

    /// Reads a data source.
    pub fn data(&self, name: &str, inputs: Value) -> Result<Value> {
        Ok(Document::from_wire(self.runtime.invoke(name, Document::from(inputs).to_wire())?)?.json)
    }

    fn read(&self, locator: wire::Locator) -> Result<Option<Recorded>> {
        match self.runtime.read(&self.subject, locator)? {
            wire::Presence::Found(found) => {
                Ok(Some(Recorded { marker: found.marker, ..Recorded::new(found.state)? }))
            }
            wire::Presence::Absent | wire::Presence::Undiscoverable => Ok(None),
        }
    }

    /// Fills in top-level defaults as the host does. Gives the first failure.
    fn check(&self, mut inputs: Document) -> Result<wire::Document> {
        for (name, property) in self.schema()["inputs"]["properties"].as_object().into_iter().flatten() {
            if inputs.json.get(name).is_none() && !property["default"].is_null() {
                inputs.set(name, property["default"].clone());
            }
        }
        self.runtime.check(&self.subject, inputs.to_wire()).map_err(|mut failures| failures.remove(0))
    }
}
