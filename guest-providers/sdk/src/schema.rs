//! Annotations, written `#[schemars(transform = immutable)]` on a field or on a whole struct.
//!
//! Doc comments become descriptions, and `#[serde(default)]` a default that the host fills in. Give
//! input types `#[serde(deny_unknown_fields)]`, so that the host catches misspelt names.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

use crate::{Path, Step};

pub(crate) const IMMUTABLE: &str = "x-immutable";
pub(crate) const WRITE_ONLY: &str = "x-write-only";
pub(crate) const SECRET: &str = "x-secret";

/// A change to this input replaces the object.
pub fn immutable(schema: &mut Schema) {
    schema.insert(IMMUTABLE.into(), true.into());
}

/// This input cannot be read back, so it never drifts. An import leaves it unknown, which reads as
/// missing: make the field an `Option`, or give it a default.
pub fn write_only(schema: &mut Schema) {
    schema.insert(WRITE_ONLY.into(), true.into());
}

/// This input or output is always hidden, and sealed in state.
pub fn secret(schema: &mut Schema) {
    schema.insert(SECRET.into(), true.into());
}

pub(crate) fn of<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

pub(crate) fn describe(version: u32, inputs: Value, outputs: Value) -> String {
    let description = inputs["description"].as_str().unwrap_or_default();
    serde_json::json!({"version": version, "description": description, "inputs": inputs, "outputs": outputs})
        .to_string()
}

/// The places that carry an annotation. One inside a list or a map counts for the whole of it.
pub(crate) fn annotated(schema: &Value, annotation: &str) -> Vec<Path> {
    let mut elements =
        [&schema["items"], &schema["additionalProperties"]].into_iter().filter(|part| part.is_object());
    if schema[annotation] == true || elements.any(|part| !annotated(part, annotation).is_empty()) {
        return vec![Path::new()];
    }
    let mut places = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        for mut place in annotated(property, annotation) {
            place.insert(0, Step::Key(name.clone()));
            places.push(place);
        }
    }
    for choice in
        ["anyOf", "oneOf", "allOf"].iter().filter_map(|keyword| schema[keyword].as_array()).flatten()
    {
        places.extend(annotated(choice, annotation));
    }
    places
}
