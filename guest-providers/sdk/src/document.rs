use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::bindings::wire;
use crate::{Asset, Failure, Result, Step};

/// A place in a document.
pub type Path = Vec<Step>;

/// The path through these object keys.
pub fn path(keys: &[&str]) -> Path {
    keys.iter().map(|key| Step::Key((*key).into())).collect()
}

/// JSON that may hold unknowns, secrets and assets. An unknown or an asset is `null` in `json`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    pub json: Value,
    pub unknown: BTreeSet<Path>,
    pub secret: BTreeSet<Path>,
    pub assets: BTreeMap<Path, Asset>,
}

/// What a document holds at one place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field<'a> {
    /// Missing, or null.
    Unset,
    /// Not known until apply.
    Unknown,
    Asset(&'a Asset),
    /// Parts of a list or an object may still be unknown.
    Known(&'a Value),
}

impl<'a> Field<'a> {
    /// The value, if there is one yet.
    pub fn known(self) -> Option<&'a Value> {
        if let Field::Known(value) = self { Some(value) } else { None }
    }

    /// The value, if it is a known string.
    pub fn as_str(self) -> Option<&'a str> {
        self.known()?.as_str()
    }
}

impl Document {
    /// What is under these object keys.
    pub fn field(&self, keys: &[&str]) -> Field<'_> {
        let place = path(keys);
        match self.get(&place) {
            Some(value) if !value.is_null() => Field::Known(value),
            _ if self.is_unknown(&place) => Field::Unknown,
            _ => self.assets.get(&place).map_or(Field::Unset, Field::Asset),
        }
    }

    /// The JSON at a place.
    pub fn get(&self, place: &[Step]) -> Option<&Value> {
        place.iter().try_fold(&self.json, |value, step| match step {
            Step::Key(key) => value.get(key),
            Step::Index(index) => value.get(*index as usize),
        })
    }

    /// Whether this place, or something that holds it, is unknown.
    pub fn is_unknown(&self, place: &[Step]) -> bool {
        covers(&self.unknown, place)
    }

    /// Whether any part of this place is unknown.
    pub fn has_unknown(&self, place: &[Step]) -> bool {
        touches(&self.unknown, place)
    }

    /// Whether any part of this place is secret.
    pub fn has_secret(&self, place: &[Step]) -> bool {
        touches(&self.secret, place)
    }

    /// Sets a top-level field to a known value. A secret field stays secret.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        let place = path(&[name]);
        self.unknown.retain(|marked| !marked.starts_with(&place));
        self.assets.retain(|marked, _| !marked.starts_with(&place));
        self.json[name] = value.into();
    }

    /// The document as a Rust type. An unknown field reads as missing, and an asset as a `Content`.
    pub fn typed<T: DeserializeOwned>(&self) -> Result<T> {
        let mut json = self.json.clone();
        for (place, asset) in &self.assets {
            if let Some(slot) = slot(&mut json, place) {
                *slot = json!({"sha256": asset.sha256, "size": asset.size});
            }
        }
        for (last, parent) in self.unknown.iter().filter_map(|place| place.split_last()) {
            if let (Step::Key(key), Some(Value::Object(fields))) = (last, slot(&mut json, parent)) {
                fields.remove(key);
            }
        }
        serde_json::from_value(json)
            .map_err(|error| Failure::rejected(format!("a value does not fit: {error}")))
    }

    /// Puts what `source` has at `place` here too, with its marks, or removes what it lacks.
    pub(crate) fn copy_from(&mut self, source: &Document, place: &[Step]) {
        let Some((Step::Key(key), parent)) = place.split_last() else { return };
        let Some(Value::Object(fields)) = slot(&mut self.json, parent) else { return };
        match source.get(place) {
            Some(value) => fields.insert(key.clone(), value.clone()),
            None => fields.remove(key),
        };
        self.unknown.retain(|marked| !marked.starts_with(place));
        self.unknown.extend(source.unknown.iter().filter(|marked| marked.starts_with(place)).cloned());
        self.secret.extend(source.secret.iter().filter(|marked| marked.starts_with(place)).cloned());
        self.assets.retain(|marked, _| !marked.starts_with(place));
        for (marked, asset) in source.assets.iter().filter(|(marked, _)| marked.starts_with(place)) {
            self.assets.insert(marked.clone(), asset.clone());
        }
    }

    /// Makes a field unknown, if the object that would hold it exists.
    pub(crate) fn forget(&mut self, place: &[Step]) {
        if let Some((Step::Key(key), parent)) = place.split_last()
            && let Some(Value::Object(fields)) = slot(&mut self.json, parent)
        {
            fields.insert(key.clone(), Value::Null);
            self.unknown.insert(place.to_vec());
        }
    }

    pub(crate) fn of(value: &impl Serialize) -> Result<Self> {
        let json = serde_json::to_value(value);
        Ok(json.map_err(|error| Failure::rejected(format!("a value is not JSON: {error}")))?.into())
    }

    pub(crate) fn from_wire(document: wire::Document) -> Result<Self> {
        let json: serde_json::Result<Value> = serde_json::from_str(&document.json);
        let json = json.map_err(|error| Failure::rejected(format!("a value cannot be read: {error}")))?;
        let mut parsed = Document::from(json);
        parsed.unknown.extend(document.unknown);
        parsed.secret.extend(document.secret);
        parsed.assets.extend(document.assets);
        Ok(parsed)
    }

    /// Marks on places that no longer exist are dropped, as the contract requires.
    pub(crate) fn to_wire(&self) -> wire::Document {
        let present = |marks: &BTreeSet<Path>| {
            marks.iter().filter(|place| self.get(place).is_some()).cloned().collect()
        };
        wire::Document {
            json: serde_json::to_string(&self.json).expect("a JSON value serialises"),
            unknown: present(&self.unknown),
            secret: present(&self.secret),
            assets: self.assets.iter().map(|(place, asset)| (place.clone(), asset.clone())).collect(),
        }
    }
}

impl From<Value> for Document {
    fn from(json: Value) -> Self {
        Document { json, ..Document::default() }
    }
}

fn covers(marks: &BTreeSet<Path>, place: &[Step]) -> bool {
    !marks.is_empty() && (0..=place.len()).any(|length| marks.contains(&place[..length]))
}

fn touches(marks: &BTreeSet<Path>, place: &[Step]) -> bool {
    let mut later = marks.range::<[Step], _>((Bound::Included(place), Bound::Unbounded));
    covers(marks, place) || later.next().is_some_and(|marked| marked.starts_with(place))
}

fn slot<'a>(json: &'a mut Value, place: &[Step]) -> Option<&'a mut Value> {
    place.iter().try_fold(json, |value, step| match step {
        Step::Key(key) => value.get_mut(key),
        Step::Index(index) => value.get_mut(*index as usize),
    })
}
