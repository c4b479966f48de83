//! JSON for other programs. Only `output` gives secrets in the clear, as it does in Terraform.

mod actions;
mod plan;
mod stream;
mod tree;
mod values;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use cofferdam_model::{Data, Inspection, Value};
use serde_json::json;

use crate::escape::replace_unsafe;

pub use plan::plan_json;
pub use stream::Stream;
pub use tree::state_json;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The shape of Terraform's `output -json`, **secrets included**, with a final newline.
pub fn outputs_json(outputs: &BTreeMap<Arc<str>, Value>) -> String {
    let described = |value: &Value| json!({ "sensitive": value.contains_secret(), "type": type_of(value), "value": value.revealed() });
    let object = outputs.iter().map(|(name, value)| (name.to_string(), described(value))).collect();
    harmless(&format!("{:#}", serde_json::Value::Object(object)))
}

/// One value as compact JSON, **secrets included**, with a final newline.
pub fn value_json(value: &Value) -> String {
    harmless(&value.revealed_json())
}

/// The report of `provider inspect --json`, with a final newline.
pub fn inspection_json(inspection: &Inspection) -> String {
    harmless(&format!("{:#}", json!(inspection)))
}

fn line(document: &impl serde::Serialize) -> String {
    harmless(&serde_json::to_string(document).expect("keys are strings and numbers are finite"))
}

/// The same JSON: unsafe characters occur only in strings, where an escape means the same.
fn harmless(json: &str) -> String {
    let write_units = |out: &mut String, c: char| {
        for unit in c.encode_utf16(&mut [0; 2]) {
            let _ = write!(out, "\\u{unit:04x}");
        }
    };
    json.lines().flat_map(|line| [replace_unsafe(line, write_units), "\n".into()]).collect()
}

/// Terraform's type for the same value written as a literal.
fn type_of(value: &Value) -> serde_json::Value {
    match value.data() {
        Data::Null | Data::Unknown(_) | Data::Asset(_) => json!("dynamic"),
        Data::Bool(_) => json!("bool"),
        Data::Number(_) => json!("number"),
        Data::String(_) => json!("string"),
        Data::List(items) | Data::Set(items) => {
            let types: Vec<_> = items.iter().map(type_of).collect();
            if matches!(value.data(), Data::Set(_)) && types.iter().all(|other| *other == types[0]) {
                ["set".into(), types.into_iter().next().unwrap_or("dynamic".into())].into_iter().collect()
            } else {
                ["tuple".into(), serde_json::Value::Array(types)].into_iter().collect()
            }
        }
        Data::Map(map) => {
            let types = map.iter().map(|(key, part)| (key.to_string(), type_of(part))).collect();
            ["object".into(), serde_json::Value::Object(types)].into_iter().collect()
        }
    }
}
