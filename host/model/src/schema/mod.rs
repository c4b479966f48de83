//! The shapes of a provider's settings, inputs and outputs.
//!
//! Providers describe them in JSON Schema. The host applies only the structural keywords, because it
//! must also pass unknowns, convert as Terraform does, and stay quick on a hostile schema.

mod conform;
mod read;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{Kind, Value};

#[derive(Debug, Default)]
pub struct Schema {
    pub version: u32,
    pub description: String,
    pub inputs: Shape,
    pub outputs: Shape,
}

/// What one value may be. The default accepts anything.
#[derive(Debug, Default)]
pub struct Shape {
    pub description: String,
    /// The types allowed; any, if empty. Null is always allowed, and means "not set".
    pub kinds: Vec<Kind>,
    /// A number must be whole.
    pub whole: bool,
    /// The values allowed; any, if empty.
    pub choices: Vec<Value>,
    pub default: Option<Value>,
    pub required: bool,
    pub secret: bool,
    /// Whether any shape inside this one is secret.
    pub holds_secret: bool,
    pub immutable: bool,
    pub write_only: bool,
    pub properties: BTreeMap<Arc<str>, Shape>,
    /// Whether keys other than `properties` are refused.
    pub closed: bool,
    /// The shape of a list's items, or of a map's other entries.
    pub elements: Option<Box<Shape>>,
}

impl Shape {
    /// A value of this shape about which nothing is known but the names of its attributes.
    pub fn unknown(&self) -> Value {
        let unknown = |shape: &Shape| {
            let kind = if let [kind] = shape.kinds[..] { kind } else { Kind::Any };
            Value::from(crate::Data::Unknown(kind)).secret_if(shape.secret)
        };
        Value::map(self.properties.iter().map(|(name, shape)| (name.clone(), unknown(shape))))
    }

    /// Marks the parts of `value` that the schema calls secret.
    pub fn mark_secrets(&self, value: &Value) -> Value {
        if self.secret || !self.holds_secret {
            return value.clone().secret_if(self.secret && !value.is_null());
        }
        value.map_parts(|step, part| {
            self.part(&step).map_or_else(|| part.clone(), |shape| shape.mark_secrets(part))
        })
    }

    fn part(&self, step: &crate::PathStep) -> Option<&Shape> {
        match step {
            crate::PathStep::Key(key) => self.properties.get(key).or(self.elements.as_deref()),
            crate::PathStep::Index(_) => self.elements.as_deref(),
        }
    }
}
