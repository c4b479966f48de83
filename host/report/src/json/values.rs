//! Terraform's three views of a value: what is known, where it is unknown, and where it is secret.

use cofferdam_model::{Data, Value};
use serde::{Serialize, Serializer};
use serde_json::json;

/// Secrets are null. So are unknowns in a list; in a map they are left out.
pub(super) struct Known<V>(pub V);

/// The keys of a secret are secret, so one with an unknown part is unknown as a whole.
pub(super) fn is_unknown(value: &Value) -> bool {
    value.is_unknown() || (value.is_secret() && value.contains_unknown())
}

impl<V: std::borrow::Borrow<Value>> Serialize for Known<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value: &Value = self.0.borrow();
        match value.data() {
            _ if value.is_secret() => serializer.serialize_unit(),
            Data::List(items) | Data::Set(items) => serializer.collect_seq(items.iter().map(Known)),
            Data::Map(map) => {
                let known = map.iter().filter(|(_, part)| !is_unknown(part));
                serializer.collect_map(known.map(|(key, part)| (&**key, Known(part))))
            }
            Data::Asset(asset) => json!({ "sha256": asset.sha256, "size": asset.size }).serialize(serializer),
            _ => value.revealed().serialize(serializer),
        }
    }
}

/// The value's shape, with `true` at each marked part. Maps leave out their `false` entries.
pub(super) struct Mask<V>(V, fn(&Value) -> bool);

impl<V> Mask<V> {
    pub fn unknown(value: V) -> Self {
        Mask(value, is_unknown)
    }

    pub fn secret(value: V) -> Self {
        Mask(value, Value::is_secret)
    }
}

impl<V: std::borrow::Borrow<Value>> Serialize for Mask<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (value, is_marked): (&Value, _) = (self.0.borrow(), self.1);
        match value.data() {
            Data::Map(map) if has_shape(value) => {
                let listed = map.iter().filter(|(_, part)| has_shape(part) || is_marked(part));
                serializer.collect_map(listed.map(|(key, part)| (&**key, Mask(part, is_marked))))
            }
            Data::List(items) | Data::Set(items) if has_shape(value) => {
                serializer.collect_seq(items.iter().map(|item| Mask(item, is_marked)))
            }
            _ => serializer.serialize_bool(is_marked(value)),
        }
    }
}

fn has_shape(value: &Value) -> bool {
    !value.is_secret() && matches!(value.data(), Data::List(_) | Data::Set(_) | Data::Map(_))
}

/// An output. One that holds a secret anywhere is withheld whole, and its type too, which names its keys.
#[derive(Serialize)]
pub(super) struct Output {
    sensitive: bool,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    value_type: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Known<Value>>,
}

impl Output {
    pub fn of(value: &Value) -> Self {
        let sensitive = value.contains_secret();
        let shown = Some(value).filter(|value| !sensitive && !value.contains_unknown());
        Output { sensitive, value_type: shown.map(super::type_of), value: shown.cloned().map(Known) }
    }
}
