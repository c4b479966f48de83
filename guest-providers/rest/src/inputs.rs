//! What a `rest_object` takes and gives, and the URLs that follow from it.

use cofferdam_sdk::http::segment;
use cofferdam_sdk::schema::immutable;
use cofferdam_sdk::{Document, Failure, Field, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Rest;

pub type Fields = Map<String, Value>;

/// An object in a JSON API, made by POST to `path`, and read, updated and deleted by GET, PUT and DELETE at `path/ID`. The import id is `path/ID`.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inputs {
    /// The collection's path under `base_url`, such as `/teams`.
    #[schemars(transform = immutable)]
    pub path: String,
    /// The object's fields.
    pub body: Fields,
    /// The field that holds the id. If `body` lacks it, the server picks the id.
    #[serde(default = "default_id_field")]
    pub id_field: String,
    /// Fields of `body` whose change replaces the object. Dots reach into nested objects.
    pub immutable: Option<Vec<String>>,
    /// A unique field of `body`, which finds the object in `GET path` when the server picks the id.
    pub lookup_field: Option<String>,
}

pub fn default_id_field() -> String {
    "id".into()
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Outputs {
    /// The object's id, as text.
    pub id: String,
    /// The object as the server last gave it.
    pub response: Fields,
}

/// An id as text. A number with a fraction or beyond 64 bits has lost digits, and is no id.
pub fn id_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) if !number.is_f64() => Some(number.to_string()),
        _ => None,
    }
}

impl Inputs {
    /// The id that these fields, sent or received, hold.
    pub fn id_in(&self, fields: &Fields) -> Option<String> {
        fields.get(&self.id_field).and_then(id_text)
    }
}

impl Rest {
    pub fn collection_url(&self, path: &str) -> Result<String> {
        if path.contains('?') {
            return Err(Failure::rejected("`path` cannot have a query, because ids are added to its end")
                .at(&["path"]));
        }
        self.base.join(path).map_err(|failure| failure.at(&["path"]))
    }

    pub fn object_url(&self, path: &str, id: &str) -> Result<String> {
        Ok(format!("{}/{}", self.collection_url(path)?.trim_end_matches('/'), segment(id)?))
    }
}

/// The body field that the input `naming` names, such as `id_field`.
pub fn named_field<'a>(inputs: &'a Document, naming: &str) -> Field<'a> {
    match inputs.field(&[naming]) {
        Field::Known(Value::String(name)) => inputs.field(&["body", name]),
        Field::Unknown => Field::Unknown,
        _ => Field::Unset,
    }
}

pub fn check(rest: &Rest, inputs: &Document) -> Vec<Failure> {
    let mut failures = Vec::new();
    failures.extend(inputs.field(&["path"]).as_str().and_then(|path| rest.collection_url(path).err()));
    if let (Some(name), Some(id)) =
        (inputs.field(&["id_field"]).as_str(), named_field(inputs, "id_field").known())
    {
        let id = id_text(id)
            .ok_or_else(|| Failure::rejected(format!("`body.{name}` must be a string or a whole number")));
        failures.extend(id.and_then(|id| segment(&id)).err().map(|failure| failure.at(&["body", name])));
    }
    if let (Some(name), Field::Unset) =
        (inputs.field(&["lookup_field"]).as_str(), named_field(inputs, "lookup_field"))
    {
        failures.push(
            Failure::rejected(format!("`lookup_field` names `{name}`, which `body` does not set"))
                .at(&["lookup_field"]),
        );
    }
    failures
}
