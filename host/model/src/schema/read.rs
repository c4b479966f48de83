use serde::Deserialize;
use serde_json::Value as Json;

use super::{Schema, Shape};
use crate::{Kind, Value};

/// Below this depth a schema accepts anything, which ends recursive `$ref`s.
const DEEPEST: usize = 12;
/// `$ref`s multiply a schema. Past this much of its text and structure, it accepts anything too.
const BUDGET: usize = 16 << 20;
const SHAPE_COST: usize = 256;

#[derive(Deserialize)]
struct Written {
    #[serde(default)]
    version: u32,
    #[serde(default)]
    description: String,
    #[serde(default)]
    inputs: Json,
    #[serde(default)]
    outputs: Json,
}

impl Schema {
    /// Reads what a provider's `schema` call returned.
    pub fn from_json(text: &str) -> serde_json::Result<Schema> {
        let Written { version, description, inputs, outputs } = serde_json::from_str(text)?;
        let shape = |root| Reader { root, budget: BUDGET }.shape(root, 0);
        Ok(Schema { version, description, inputs: shape(&inputs), outputs: shape(&outputs) })
    }
}

struct Reader<'a> {
    root: &'a Json,
    budget: usize,
}

impl<'a> Reader<'a> {
    /// Pays for work in advance. False once the budget is gone.
    fn spend(&mut self, cost: usize) -> bool {
        self.budget = self.budget.saturating_sub(cost + SHAPE_COST);
        self.budget > 0
    }

    fn shape(&mut self, json: &'a Json, depth: usize) -> Shape {
        if depth > DEEPEST || !self.spend(0) {
            return Shape::default();
        }
        let mut shape = self.referent(json).map(|inner| self.shape(inner, depth + 1)).unwrap_or_default();
        self.read_types(json, &mut shape);
        self.read_parts(json, depth, &mut shape);
        if let Some(description) = json["description"].as_str().filter(|text| self.spend(text.len())) {
            shape.description = description.into();
        }
        if let Some(choices) = self.value(&json["enum"]) {
            shape.choices = choices.items().collect();
        }
        shape.default = self.value(&json["default"]).or(shape.default);
        shape.secret |= json["x-secret"] == true;
        shape.holds_secret = shape
            .properties
            .values()
            .chain(shape.elements.as_deref())
            .any(|part| part.secret || part.holds_secret);
        shape.immutable |= json["x-immutable"] == true;
        shape.write_only |= json["x-write-only"] == true;
        shape
    }

    /// The schema that this one stands for: a local `$ref`, or the one alternative besides null.
    fn referent(&mut self, json: &'a Json) -> Option<&'a Json> {
        if let Some(reference) = json["$ref"].as_str().filter(|text| self.spend(text.len())) {
            return self.root.pointer(reference.strip_prefix('#')?);
        }
        match ["anyOf", "oneOf", "allOf"].iter().find_map(|keyword| json[keyword].as_array())?.as_slice() {
            [only] => Some(only),
            [only, null] | [null, only] if null["type"] == "null" => Some(only),
            _ => None,
        }
    }

    fn read_types(&mut self, json: &Json, shape: &mut Shape) {
        let names = json["type"].as_array().map_or(std::slice::from_ref(&json["type"]), Vec::as_slice);
        for name in names.iter().take(8).filter_map(Json::as_str) {
            shape.kinds.extend(match name {
                "boolean" => Some(Kind::Bool),
                "integer" | "number" => Some(Kind::Number),
                "string" => Some(Kind::String),
                "array" => Some(Kind::List),
                "object" => Some(Kind::Map),
                _ => None,
            });
            shape.whole |= name == "integer";
        }
        if json["x-asset"] == true && !shape.kinds.is_empty() {
            shape.kinds.push(Kind::Asset);
        }
    }

    fn read_parts(&mut self, json: &'a Json, depth: usize, shape: &mut Shape) {
        for (name, property) in json["properties"].as_object().into_iter().flatten() {
            if !self.spend(name.len()) {
                return;
            }
            shape.properties.insert(name.as_str().into(), self.shape(property, depth + 1));
        }
        for name in json["required"].as_array().into_iter().flatten() {
            let name = name.as_str().unwrap_or_default();
            if !self.spend(name.len()) {
                return;
            }
            if let Some(property) = shape.properties.get_mut(name) {
                property.required = true;
            }
        }
        shape.closed |= json["additionalProperties"] == false;
        if let Some(elements) =
            [&json["items"], &json["additionalProperties"]].into_iter().find(|part| part.is_object())
        {
            shape.elements = Some(Box::new(self.shape(elements, depth + 1)));
        }
    }

    fn value(&mut self, json: &Json) -> Option<Value> {
        if json.is_null() || self.budget == 0 {
            return None;
        }
        Value::deserialize_plain(json).ok().filter(|value| self.spend(value.weight()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(shape: &Shape) -> usize {
        1 + shape.properties.values().map(count).sum::<usize>()
    }

    #[test]
    fn a_schema_that_multiplies_itself_is_cut_short() {
        let properties: serde_json::Map<_, _> =
            (0..50).map(|n| (n.to_string(), serde_json::json!({"$ref": "#"}))).collect();
        let schema =
            Schema::from_json(&serde_json::json!({"inputs": {"properties": properties}}).to_string());
        assert!(count(&schema.unwrap().inputs) <= BUDGET / SHAPE_COST);
    }
}
