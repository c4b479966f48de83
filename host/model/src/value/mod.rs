//! The one value type that every crate uses.

mod asset;
mod document;
mod json;
mod map;
mod marks;
mod number;
mod path;

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

pub use asset::*;
pub use document::*;
pub use map::*;
pub use marks::*;
pub use number::*;
pub use path::*;

use crate::{Fate, Origins};

/// The deepest nesting accepted from a stack or a guest. Code may recurse over a value because of it.
pub const MAX_DEPTH: usize = 100;

/// Data with its [`Marks`]. Clones are cheap.
///
/// Marks on a collection hold for everything in it; the accessors pass them down. Comparison looks
/// at the data alone, and takes two unknowns as equal.
#[derive(Clone, Default)]
pub struct Value {
    data: Data,
    origins: Origins,
    summary: Summary,
}

/// What a [`Value`] holds. Elements reached through this lack their collection's marks.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Data {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(Arc<str>),
    List(Arc<[Value]>),
    /// Sorted, and without repeats among known elements.
    Set(Arc<[Value]>),
    Map(Map),
    Asset(Arc<Asset>),
    Unknown(Kind),
}

/// The outermost type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Null, or an unknown of unknown type.
    Any,
    Bool,
    Number,
    String,
    List,
    Set,
    Map,
    Asset,
}

/// Facts about a whole value, kept so that asking for them never walks it.
#[derive(Clone, Copy, Default)]
struct Summary {
    weight: u32,
    depth: u8,
    flags: u8,
    fate: Fate,
}

const SECRET: u8 = 1;
const HAS_SECRET: u8 = 2;
const HAS_UNKNOWN: u8 = 4;
const HAS_ORIGINS: u8 = 8;
const HAS_ASSET: u8 = 16;
const HAS_SET: u8 = 32;

impl Summary {
    fn of(data: &Data) -> Self {
        let leaf = |bytes: usize, flags| Summary {
            weight: u32::try_from(bytes).unwrap_or(u32::MAX).saturating_add(4),
            flags,
            ..Summary::default()
        };
        let add = |total: Summary, (key_bytes, part): (usize, &Value)| Summary {
            weight: total
                .weight
                .saturating_add(part.summary.weight)
                .saturating_add(leaf(key_bytes, 0).weight),
            depth: total.depth.max(part.summary.depth.saturating_add(1)),
            flags: total.flags | (part.summary.flags & !SECRET),
            fate: total.fate | part.summary.fate,
        };
        match data {
            Data::String(text) => leaf(text.len(), 0),
            Data::Unknown(_) => leaf(0, HAS_UNKNOWN),
            Data::Asset(_) => leaf(0, HAS_ASSET),
            Data::List(items) => items.iter().map(|item| (0, item)).fold(leaf(0, 0), add),
            Data::Set(items) => items.iter().map(|item| (0, item)).fold(leaf(0, HAS_SET), add),
            Data::Map(map) => map.iter().map(|(key, part)| (key.len(), part)).fold(leaf(0, 0), add),
            _ => leaf(0, 0),
        }
    }
}

impl From<Data> for Value {
    fn from(data: Data) -> Self {
        Value { summary: Summary::of(&data), data, origins: Origins::NONE }
    }
}

impl Value {
    pub fn null() -> Self {
        Data::Null.into()
    }

    pub fn unknown() -> Self {
        Data::Unknown(Kind::Any).into()
    }

    /// An unknown that stands for something failed, deferred or excluded.
    pub fn fated(fate: Fate) -> Self {
        Self::unknown().with_origins(&Origins::fated(fate))
    }

    pub fn list(items: impl IntoIterator<Item = Value>) -> Self {
        Data::List(items.into_iter().collect()).into()
    }

    /// The elements decide a set's order and size, so their marks move up to the set itself.
    pub fn set(items: impl IntoIterator<Item = Value>) -> Self {
        let mut items: Vec<Value> = items.into_iter().collect();
        let marks = Marks::union(items.iter().map(Value::deep_marks));
        items.sort();
        items.dedup_by(|a, b| a == b && !a.contains_unknown());
        Value::from(Data::Set(items.iter().map(Value::unmarked).collect())).with_marks(&marks)
    }

    /// Of two equal keys, the later wins.
    pub fn map<K: Into<Arc<str>>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        Data::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect()).into()
    }

    pub fn empty_map() -> Self {
        Data::Map(Map::default()).into()
    }

    pub fn data(&self) -> &Data {
        &self.data
    }

    pub fn kind(&self) -> Kind {
        match &self.data {
            Data::Null => Kind::Any,
            Data::Bool(_) => Kind::Bool,
            Data::Number(_) => Kind::Number,
            Data::String(_) => Kind::String,
            Data::List(_) => Kind::List,
            Data::Set(_) => Kind::Set,
            Data::Map(_) => Kind::Map,
            Data::Asset(_) => Kind::Asset,
            Data::Unknown(kind) => *kind,
        }
    }

    /// The type as a message names it: "a string", "null".
    pub fn type_name(&self) -> &'static str {
        if self.is_null() { "null" } else { self.kind().name() }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.data, Data::Unknown(_))
    }

    pub fn contains_unknown(&self) -> bool {
        self.summary.flags & HAS_UNKNOWN != 0
    }

    pub fn contains_asset(&self) -> bool {
        self.summary.flags & HAS_ASSET != 0
    }

    fn contains_set(&self) -> bool {
        self.summary.flags & HAS_SET != 0
    }

    /// Levels of nesting below this value, up to 255.
    pub fn depth(&self) -> usize {
        self.summary.depth.into()
    }

    /// Roughly the bytes it takes written out, up to 4 GiB. A part that is shared counts each time.
    pub fn weight(&self) -> usize {
        self.summary.weight as usize
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Data::Bool(value) = self.data { Some(value) } else { None }
    }

    pub fn as_number(&self) -> Option<Number> {
        if let Data::Number(number) = self.data { Some(number) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Data::String(text) = &self.data { Some(text) } else { None }
    }

    /// The elements of a list or set, without this value's marks.
    pub fn as_items(&self) -> Option<&[Value]> {
        if let Data::List(items) | Data::Set(items) = &self.data { Some(items) } else { None }
    }

    /// The entries of a map, without this value's marks.
    pub fn as_map(&self) -> Option<&Map> {
        if let Data::Map(map) = &self.data { Some(map) } else { None }
    }

    pub fn get(&self, key: &str) -> Option<Value> {
        Some(self.hand_down(self.as_map()?.get(key)?))
    }

    pub fn at(&self, index: usize) -> Option<Value> {
        Some(self.hand_down(self.as_items()?.get(index)?))
    }

    /// The elements of a list or set; nothing for other values.
    pub fn items(&self) -> impl ExactSizeIterator<Item = Value> + '_ {
        self.as_items().unwrap_or_default().iter().map(|item| self.hand_down(item))
    }

    /// The entries of a map in key order; nothing for other values.
    pub fn entries(&self) -> impl Iterator<Item = (Arc<str>, Value)> + '_ {
        self.as_map().into_iter().flat_map(Map::iter).map(|(key, part)| (key.clone(), self.hand_down(part)))
    }

    /// The elements of any collection with the step to each, without this value's marks.
    pub fn parts(&self) -> impl Iterator<Item = (PathStep, &Value)> {
        let items = (0..).map(PathStep::Index).zip(self.as_items().unwrap_or_default());
        let entries = self.as_map().into_iter().flat_map(Map::iter);
        items.chain(entries.map(|(key, part)| (PathStep::Key(key.clone()), part)))
    }

    /// The same collection, marks included, with each element passed through `change`.
    pub fn map_parts(&self, mut change: impl FnMut(PathStep, &Value) -> Value) -> Value {
        let changed = self.parts().map(|(step, part)| change(step, part));
        let data = match &self.data {
            Data::List(_) => Data::List(changed.collect()),
            Data::Set(_) => Data::Set(changed.collect()),
            Data::Map(map) => Data::Map(map.with_values(changed)),
            _ => return self.clone(),
        };
        Value::from(data).with_marks(&self.marks())
    }

    /// The entries of this map with those of `top` laid over them.
    pub fn overlaid(&self, top: &Value) -> Value {
        if top.is_unknown() { top.clone() } else { Value::map(self.entries().chain(top.entries())) }
    }

    fn hand_down(&self, part: &Value) -> Value {
        part.clone().with_origins(&self.origins).secret_if(self.is_secret())
    }
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Any => "a value of any type",
            Kind::Bool => "a bool",
            Kind::Number => "a number",
            Kind::String => "a string",
            Kind::List => "a list",
            Kind::Set => "a set",
            Kind::Map => "an object",
            Kind::Asset => "an asset",
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Data::$variant(source.into()).into()
            }
        }
    )*};
}
value_from!(bool => Bool, &str => String, String => String, Arc<str> => String, Asset => Asset);
value_from!(Number => Number, i64 => Number, u64 => Number, usize => Number);

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.data == other.data
    }
}

impl Eq for Value {}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        self.data.cmp(&other.data)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_secret() { f.write_str("(secret)") } else { self.data.fmt(f) }
    }
}
