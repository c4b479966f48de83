//! Values as plain JSON, without their marks.

use std::fmt;
use std::sync::Arc;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, Serialize, Serializer};

use super::{Data, MAX_DEPTH, Number, Value};

impl Value {
    /// The data as plain JSON, **secrets included**. Unknowns and assets become null.
    pub fn revealed(&self) -> impl Serialize + '_ {
        Plain(self)
    }

    /// [`Value::revealed`] as compact text.
    pub fn revealed_json(&self) -> String {
        serde_json::to_string(&Plain(self)).expect("keys are strings and numbers are finite")
    }

    /// Of two equal keys, the later wins.
    pub fn from_json(text: &str) -> serde_json::Result<Value> {
        Reader::default().read(text)
    }

    /// For JSON that a person wrote, where a repeated key is a mistake.
    pub fn from_written_json(text: &str) -> serde_json::Result<Value> {
        Reader { refuses_repeats: true, ..Reader::default() }.read(text)
    }

    /// Reads unmarked data from any self-describing format, up to [`MAX_DEPTH`].
    pub fn deserialize_plain<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
        Reader::default().deserialize(deserializer)
    }
}

pub(super) struct Plain<'a>(pub &'a Value);

impl Serialize for Plain<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.data() {
            Data::Null | Data::Unknown(_) | Data::Asset(_) => serializer.serialize_unit(),
            Data::Bool(value) => serializer.serialize_bool(*value),
            Data::Number(number) => number.serialize(serializer),
            Data::String(text) => serializer.serialize_str(text),
            Data::List(items) | Data::Set(items) => serializer.collect_seq(items.iter().map(Plain)),
            Data::Map(map) => serializer.collect_map(map.iter().map(|(key, part)| (&**key, Plain(part)))),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Reader {
    depth: usize,
    refuses_repeats: bool,
}

impl Reader {
    fn read(self, text: &str) -> serde_json::Result<Value> {
        let mut deserializer = serde_json::Deserializer::from_str(text);
        let value = self.deserialize(&mut deserializer)?;
        deserializer.end().map(|()| value)
    }
}

impl<'de> DeserializeSeed<'de> for Reader {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.depth > MAX_DEPTH {
            return Err(de::Error::custom(format_args!("nested more than {MAX_DEPTH} levels deep")));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::null())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        Number::from_f64(value).map(Value::from).ok_or_else(|| E::custom("a number is not finite"))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(Reader { depth: self.depth + 1, ..self })? {
            items.push(item);
        }
        Ok(Value::list(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(key) = access.next_key::<Arc<str>>()? {
            entries.push((key, access.next_value_seed(Reader { depth: self.depth + 1, ..self })?));
        }
        let (written, map) = (entries.len(), Value::map(entries));
        if self.refuses_repeats && map.as_map().is_some_and(|map| map.len() < written) {
            return Err(de::Error::custom("a key appears twice in the object that ends"));
        }
        Ok(map)
    }
}
