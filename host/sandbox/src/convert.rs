//! Between the model's types and the contract's. Whatever comes from a guest is checked here.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;

use cofferdam_model::{
    Asset, Change, Document, Failure, FailureKind, Found, Object, ObjectState, Path, PathStep, Planned,
    Subject, Value, Write,
};

use crate::bindings::{lifecycle, types};
use crate::limits::{Exceeded, quoted, size};
use crate::verdict::Fault;

/// A document of the largest size may have one value for each this many bytes.
const LEAST_BYTES_A_PART: usize = 16;
/// What a value takes in the host beside its text, with its key and its allocation.
const PART_COST: usize = 64;
/// A failure's path that takes more than this points at no real input.
const LARGEST_FAILURE_PATH: usize = 4096;

/// The assets named in one call's documents, by hash.
pub(crate) type Assets = HashMap<Arc<str>, Asset>;

/// Writes one call's arguments.
pub(crate) struct Encoder {
    limit: usize,
    pub assets: Assets,
}

impl Encoder {
    pub fn new(limit: usize) -> Self {
        Encoder { limit, assets: Assets::new() }
    }

    pub fn document(&mut self, value: &Value) -> Result<types::Document, Failure> {
        /// A value's weight is less than this many times the length of its JSON.
        const MOST_WEIGHT_A_BYTE: usize = 8;
        // The weight goes first, since a value with shared parts can be vast once it is written out.
        let Document { json, unknown, secret, assets } = (value.weight() / MOST_WEIGHT_A_BYTE <= self.limit)
            .then(|| Document::encode(value))
            .filter(|document| document.json.len() <= self.limit)
            .ok_or_else(|| {
                Failure::rejected(format!("the value is larger than the limit of {}", size(self.limit)))
                    .with_help("Pass large content as an asset, which is streamed, or raise `document_mib` in the grants' `limits`.".to_owned())
            })?;
        let assets = assets.into_iter().map(|(path, asset)| {
            let named = types::Asset { sha256: asset.sha256.to_string(), size: asset.size };
            if asset.content.is_some() || !self.assets.contains_key(&asset.sha256) {
                self.assets.insert(asset.sha256.clone(), asset);
            }
            (steps(&path), named)
        });
        Ok(types::Document {
            json,
            unknown: unknown.iter().map(steps).collect(),
            secret: secret.iter().map(steps).collect(),
            assets: assets.collect(),
        })
    }

    pub fn state(&mut self, state: &ObjectState) -> Result<types::State, Failure> {
        let Object { identity, outputs, notes } = &state.object;
        let object = types::Object {
            identity: identity.as_str().unwrap_or_default().to_owned(),
            outputs: self.document(outputs)?,
            notes: notes.as_ref().map(|notes| self.document(notes)).transpose()?,
        };
        Ok(types::State {
            schema_version: state.schema_version,
            inputs: self.document(&state.inputs)?,
            object,
        })
    }
}

/// Whether a document may hold unknowns.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unknowns {
    Allowed,
    Refused,
}

impl Unknowns {
    /// A guest may hand back unknowns only if it was given some.
    pub fn as_in(given: &Value) -> Self {
        if given.contains_unknown() { Unknowns::Allowed } else { Unknowns::Refused }
    }
}

/// Reads one call's replies, and adds up what they will take in the host.
pub(crate) struct Decoder<'a> {
    limit: usize,
    assets: &'a Assets,
    cost: Cell<usize>,
}

impl<'a> Decoder<'a> {
    pub fn new(limit: usize, assets: &'a Assets) -> Self {
        Decoder { limit, assets, cost: Cell::new(0) }
    }

    pub fn cost(&self) -> usize {
        self.cost.get()
    }

    pub fn admit(&self, bytes: usize) -> Result<(), Fault> {
        if bytes > self.limit {
            let what = format!("its reply is larger than the limit of {}", size(self.limit));
            return Err(Exceeded::new("document_mib", what).into());
        }
        self.cost.set(self.cost.get() + bytes);
        Ok(())
    }

    /// Two bytes of JSON can make a value of dozens, so values are counted before any is made.
    pub fn admit_json(&self, json: &str) -> Result<(), Fault> {
        self.admit(json.len())?;
        let (parts, most) = (parts_in(json), self.limit / LEAST_BYTES_A_PART);
        if parts > most {
            let what = format!("its reply has more than the limit of {most} values");
            return Err(Exceeded::new("document_mib", what).into());
        }
        self.cost.set(self.cost.get() + parts * PART_COST);
        Ok(())
    }

    pub fn text(&self, text: Option<String>) -> Result<Option<String>, Fault> {
        self.admit(text.as_ref().map_or(0, String::len)).map(|()| text)
    }

    fn paths(&self, paths: Vec<types::Path>) -> Result<Vec<Path>, Fault> {
        let paths: Vec<_> = paths.into_iter().map(path).collect();
        self.admit(paths.iter().map(path_cost).sum()).map(|()| paths)
    }

    pub fn writes(&self, writes: Vec<lifecycle::Write>) -> Result<Vec<Write>, Fault> {
        let mut cost = writes.len() * size_of::<Write>();
        let write = |write| match write {
            lifecycle::Write::Http(lifecycle::Request { method, url }) => {
                cost += method.len() + url.len();
                Write::Http { method, url }
            }
            lifecycle::Write::File(path) => {
                cost += path.len();
                Write::File(path)
            }
        };
        let writes = writes.into_iter().map(write).collect();
        self.admit(cost).map(|()| writes)
    }

    fn value(&self, document: types::Document, unknowns: Unknowns) -> Result<Value, Fault> {
        let types::Document { json, unknown, secret, assets } = document;
        self.admit_json(&json)?;
        self.admit(assets.len() * size_of::<(Path, Asset)>())?;
        if unknowns == Unknowns::Refused && !unknown.is_empty() {
            return Err(Fault::malformed("it has an unknown where everything must be known"));
        }
        let assets = assets.into_iter().map(|(steps, asset)| Ok((path(steps), self.asset(asset)?)));
        let assets = assets.collect::<Result<_, Fault>>()?;
        Document { json, unknown: self.paths(unknown)?, secret: self.paths(secret)?, assets }
            .decode()
            .map_err(Fault::malformed)
    }

    fn asset(&self, types::Asset { sha256, size }: types::Asset) -> Result<Asset, Fault> {
        if let Some(own) = self.assets.get(&*sha256) {
            return Ok(own.clone());
        }
        if sha256.len() != 64 || !sha256.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')) {
            return Err(Fault::malformed("an asset's hash is not 64 lower-case hex digits"));
        }
        Ok(Asset { sha256: sha256.into(), size, content: None })
    }

    pub fn map(&self, document: types::Document, unknowns: Unknowns) -> Result<Value, Fault> {
        self.value(document, unknowns).and_then(only_map)
    }

    pub fn object(&self, object: types::Object) -> Result<Object, Fault> {
        self.admit(object.identity.len())?;
        Ok(Object {
            identity: object.identity.into(),
            outputs: self.map(object.outputs, Unknowns::Refused)?,
            notes: object.notes.map(|notes| self.value(notes, Unknowns::Refused)).transpose()?,
        })
    }

    /// `unknowns` is about the inputs; the object is always known.
    pub fn state(&self, state: types::State, unknowns: Unknowns) -> Result<ObjectState, Fault> {
        let types::State { schema_version, inputs, object } = state;
        Ok(ObjectState { schema_version, inputs: self.map(inputs, unknowns)?, object: self.object(object)? })
    }

    pub fn found(&self, found: types::Found, unknowns: Unknowns) -> Result<Found, Fault> {
        Ok(Found { state: self.state(found.state, unknowns)?, marker: self.text(found.marker)? })
    }

    pub fn planned(&self, planned: lifecycle::Planned) -> Result<Planned, Fault> {
        let outputs = self.value(planned.outputs, Unknowns::Allowed)?;
        Ok(Planned {
            change: match planned.change {
                lifecycle::Change::Same => Change::Same,
                lifecycle::Change::Create => Change::Create,
                lifecycle::Change::Update(changed) => Change::Update(self.paths(changed)?),
                lifecycle::Change::Replace(changed) => Change::Replace(self.paths(changed)?),
            },
            delete_first: planned.delete_first,
            outputs: if outputs.is_unknown() { outputs } else { only_map(outputs)? },
            writes: self.writes(planned.writes)?,
        })
    }
}

fn only_map(value: Value) -> Result<Value, Fault> {
    match value.as_map() {
        Some(_) => Ok(value),
        None => Err(Fault::malformed(format_args!("it has {} in place of an object", value.type_name()))),
    }
}

pub(crate) fn subject(subject: &Subject) -> types::Subject {
    types::Subject {
        resource_type: String::from(&*subject.address.block.type_name),
        stack: subject.deployment.stack.clone(),
        stage: subject.deployment.stage.clone(),
        address: subject.address.to_string(),
        instance_id: hex::encode(subject.id.0.to_be_bytes()),
        marker: subject.marker(),
    }
}

pub(crate) fn failure(failure: types::Failure) -> Failure {
    let kind = match failure.kind {
        types::FailureKind::Rejected => FailureKind::Rejected,
        types::FailureKind::Transient => FailureKind::Transient,
        types::FailureKind::Uncertain => FailureKind::Uncertain,
        types::FailureKind::AbsentPrereq => FailureKind::AbsentPrereq,
        types::FailureKind::UnknownInput => FailureKind::UnknownInput,
    };
    let path = failure.path.map(path).filter(|path| path_cost(path) <= LARGEST_FAILURE_PATH);
    Failure { kind, message: quoted(&failure.message).into_owned(), help: None, path }
}

fn steps(path: &Path) -> types::Path {
    let step = |step: &PathStep| match step {
        PathStep::Key(key) => types::Step::Key(String::from(&**key)),
        PathStep::Index(index) => types::Step::Index(*index),
    };
    path.0.iter().map(step).collect()
}

fn path(steps: types::Path) -> Path {
    let step = |step| match step {
        types::Step::Key(key) => PathStep::Key(key.into()),
        types::Step::Index(index) => PathStep::Index(index),
    };
    Path(steps.into_iter().map(step).collect())
}

fn path_cost(path: &Path) -> usize {
    let text = |step: &PathStep| if let PathStep::Key(key) = step { key.len() } else { 0 };
    size_of::<Path>() + path.0.iter().map(|step| size_of::<PathStep>() + text(step)).sum::<usize>()
}

pub(crate) fn failure_cost(failure: &Failure) -> usize {
    size_of::<Failure>() + failure.message.len() + failure.path.as_ref().map_or(0, path_cost)
}

/// About how many values there are in the collections of some JSON.
fn parts_in(json: &str) -> usize {
    let (mut parts, mut in_string, mut bytes) = (0, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b',' | b'[' | b'{' if !in_string => parts += 1,
            _ => {}
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use std::io;

    use cofferdam_model::{AssetContent, Data};

    use super::*;

    struct Nothing;

    impl AssetContent for Nothing {
        fn open(&self) -> io::Result<Box<dyn io::Read + Send>> {
            Ok(Box::new(io::empty()))
        }
    }

    fn round_trip(value: &Value, limit: usize, unknowns: Unknowns) -> Result<Value, Fault> {
        let mut encoder = Encoder::new(usize::MAX);
        let document = encoder.document(value).unwrap();
        Decoder::new(limit, &encoder.assets).map(document, unknowns)
    }

    #[test]
    fn marks_and_the_content_of_assets_come_back() {
        let asset = |content| Value::from(Asset { sha256: "ab".repeat(32).into(), size: 0, content });
        let value = Value::map([
            ("file", asset(Some(Arc::new(Nothing)))),
            ("list", Value::list([Value::unknown(), Value::from("x").secret()])),
            ("recorded", asset(None)),
        ]);
        let back = round_trip(&value, 1000, Unknowns::Allowed).unwrap();
        assert_eq!((&back, back.secret_paths()), (&value, value.secret_paths()));
        assert!(matches!(back.get("file").unwrap().data(), Data::Asset(asset) if asset.content.is_some()));
    }

    #[test]
    fn a_reply_that_breaks_the_contract_is_refused() {
        let forged = Asset { sha256: "../x".into(), size: 0, content: None };
        for (part, reason) in [
            (Value::unknown(), "an unknown"),
            ("x".repeat(200).into(), "the limit of 200 bytes"),
            (Value::list(vec![Value::from(0_u64); 12]), "the limit of 12 values"),
            (forged.into(), "hex digits"),
        ] {
            let document = Encoder::new(1000).document(&Value::map([("k", part)])).unwrap();
            let fault = Decoder::new(200, &Assets::new()).map(document, Unknowns::Refused);
            let message = fault.unwrap_err().failure("p").message;
            assert!(message.contains(reason), "{message}");
        }
        assert!(round_trip(&Value::list([]), 100, Unknowns::Allowed).is_err());
    }

    #[test]
    fn punctuation_in_strings_makes_no_values() {
        assert_eq!(parts_in(r#"{"a,\",[": [1, "\\", {}]}"#), 5);
    }

    #[test]
    fn a_failure_is_bounded() {
        let path = Some(vec![types::Step::Index(0); 1000]);
        let vast = failure(types::Failure {
            kind: types::FailureKind::Rejected,
            message: "x".repeat(1 << 20),
            path,
        });
        assert!(failure_cost(&vast) < 200 && vast.message.contains("1048576 bytes"));
    }

    #[test]
    fn an_argument_past_the_limit_is_refused_without_being_written_out() {
        let vast = (0..60).fold(Value::null(), |value, _| Value::list([value.clone(), value]));
        assert!(Encoder::new(100).document(&vast).is_err());
        assert!(Encoder::new(100).document(&"x".repeat(99).into()).is_err());
        assert!(Encoder::new(100).document(&"x".repeat(98).into()).is_ok());
    }
}
