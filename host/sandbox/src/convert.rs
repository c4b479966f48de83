//! Between the model's types and the contract's. Whatever comes from a guest is checked here.

use std::collections::HashMap;
use std::sync::Arc;

use cofferdam_model::{
    Asset, Change, Document, Failure, FailureKind, Found, Object, ObjectState, Path, PathStep, Planned,
    Subject, Value, Write,
};

use crate::bindings::{lifecycle, types};
use crate::limits::size;
use crate::verdict::Fault;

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
                    .with_help("Pass large content as an asset, which is streamed.".to_owned())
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

/// Reads one call's replies.
pub(crate) struct Decoder<'a> {
    pub limit: usize,
    pub assets: &'a Assets,
}

impl Decoder<'_> {
    pub fn admit(&self, bytes: usize) -> Result<(), Fault> {
        if bytes > self.limit {
            return Err(Fault::Broke(format!("its reply is larger than the limit of {}", size(self.limit))));
        }
        Ok(())
    }

    fn value(&self, document: types::Document, unknowns: Unknowns) -> Result<Value, Fault> {
        let types::Document { json, unknown, secret, assets } = document;
        self.admit(json.len())?;
        if unknowns == Unknowns::Refused && !unknown.is_empty() {
            return Err(Fault::malformed("it has an unknown where everything must be known"));
        }
        let assets = assets.into_iter().map(|(steps, asset)| Ok((path(steps), self.asset(asset)?)));
        let assets = assets.collect::<Result<_, Fault>>()?;
        Document { json, unknown: paths(unknown), secret: paths(secret), assets }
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
        Ok(Found { state: self.state(found.state, unknowns)?, marker: found.marker })
    }

    pub fn planned(&self, planned: lifecycle::Planned) -> Result<Planned, Fault> {
        let outputs = self.value(planned.outputs, Unknowns::Allowed)?;
        Ok(Planned {
            change: match planned.change {
                lifecycle::Change::Same => Change::Same,
                lifecycle::Change::Create => Change::Create,
                lifecycle::Change::Update(changed) => Change::Update(paths(changed)),
                lifecycle::Change::Replace(changed) => Change::Replace(paths(changed)),
            },
            delete_first: planned.delete_first,
            outputs: if outputs.is_unknown() { outputs } else { only_map(outputs)? },
            writes: writes(planned.writes),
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

pub(crate) fn writes(writes: Vec<lifecycle::Write>) -> Vec<Write> {
    let write = |write| match write {
        lifecycle::Write::Http(lifecycle::Request { method, url }) => Write::Http { method, url },
        lifecycle::Write::File(path) => Write::File(path),
    };
    writes.into_iter().map(write).collect()
}

pub(crate) fn failure(failure: types::Failure) -> Failure {
    let kind = match failure.kind {
        types::FailureKind::Rejected => FailureKind::Rejected,
        types::FailureKind::Transient => FailureKind::Transient,
        types::FailureKind::Uncertain => FailureKind::Uncertain,
        types::FailureKind::AbsentPrereq => FailureKind::AbsentPrereq,
        types::FailureKind::UnknownInput => FailureKind::UnknownInput,
    };
    Failure { kind, message: failure.message, help: None, path: failure.path.map(path) }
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

fn paths(paths: Vec<types::Path>) -> Vec<Path> {
    paths.into_iter().map(path).collect()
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
        Decoder { limit, assets: &encoder.assets }.map(document, unknowns)
    }

    #[test]
    fn marks_and_the_content_of_assets_come_back() {
        let asset = |content| Value::from(Asset { sha256: "ab".repeat(32).into(), size: 0, content });
        let value = Value::map([
            ("file", asset(Some(Arc::new(Nothing)))),
            ("list", Value::list([Value::unknown(), Value::from("x").secret()])),
            ("recorded", asset(None)),
        ]);
        let back = round_trip(&value, 100, Unknowns::Allowed).unwrap();
        assert_eq!((&back, back.secret_paths()), (&value, value.secret_paths()));
        assert!(matches!(back.get("file").unwrap().data(), Data::Asset(asset) if asset.content.is_some()));
    }

    #[test]
    fn a_reply_that_breaks_the_contract_is_refused() {
        let forged = Asset { sha256: "../x".into(), size: 0, content: None };
        for (part, reason) in [
            (Value::unknown(), "an unknown"),
            ("x".repeat(100).into(), "the limit of 100 bytes"),
            (forged.into(), "hex digits"),
        ] {
            let document = Encoder::new(1000).document(&Value::map([("k", part)])).unwrap();
            let fault = Decoder { limit: 100, assets: &Assets::new() }.map(document, Unknowns::Refused);
            assert!(matches!(&fault, Err(Fault::Broke(text)) if text.contains(reason)), "{fault:?}");
        }
        assert!(round_trip(&Value::list([]), 100, Unknowns::Allowed).is_err());
    }

    #[test]
    fn an_argument_past_the_limit_is_refused_without_being_written_out() {
        let vast = (0..60).fold(Value::null(), |value, _| Value::list([value.clone(), value]));
        assert!(Encoder::new(100).document(&vast).is_err());
        assert!(Encoder::new(100).document(&"x".repeat(99).into()).is_err());
        assert!(Encoder::new(100).document(&"x".repeat(98).into()).is_ok());
    }
}
