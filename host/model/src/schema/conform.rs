use super::Shape;
use crate::{Data, Failure, Kind, Number, Path, PathStep, Value, did_you_mean};

/// A step for each property and choice looked at. A long list of objects, each with a great many
/// defaults, could otherwise fill the host's memory.
const BASE_EFFORT: usize = 200_000;
const EFFORT_PER_BYTE: usize = 4;

/// A long list of wrong items says no more than its start.
const MOST_FAILURES: usize = 20;

impl Shape {
    /// Checks what a user wrote, and gives it as the provider expects it: converted between strings,
    /// numbers and bools, with defaults in place of nulls, and with secrets marked.
    pub fn conform(&self, value: &Value) -> Result<Value, Vec<Failure>> {
        let mut check = Check {
            path: Path::default(),
            failures: Vec::new(),
            effort: BASE_EFFORT + value.weight() * EFFORT_PER_BYTE,
        };
        let value = check.value(self, value);
        if check.effort == 0 {
            return Err(vec![Failure::rejected(
                "the provider's schema multiplies these inputs beyond any real use",
            )]);
        }
        if check.failures.is_empty() { Ok(value) } else { Err(check.failures) }
    }
}

struct Check {
    effort: usize,
    path: Path,
    failures: Vec<Failure>,
}

impl Check {
    fn value(&mut self, shape: &Shape, value: &Value) -> Value {
        self.effort = self.effort.saturating_sub(shape.properties.len() + shape.choices.len());
        if value.is_null() || self.effort == 0 {
            return value.clone();
        }
        let Some(value) = convert(shape, value) else {
            let wanted: Vec<_> = shape.kinds.iter().map(|kind| kind.name()).collect();
            self.fail(
                format!("`{}` must be {}, not {}", self.path, wanted.join(" or "), value.type_name()),
                None,
            );
            return value.clone();
        };
        if shape.whole && value.as_number().is_some_and(|number| number.as_i128().is_none()) {
            self.fail(format!("`{}` must be a whole number", self.path), None);
        }
        if !shape.choices.is_empty() && !value.contains_unknown() && !shape.choices.contains(&value) {
            let choices: Vec<_> =
                shape.choices.iter().filter(|choice| !choice.is_null()).map(Value::revealed_json).collect();
            self.fail(format!("`{}` must be one of {}", self.path, choices.join(", ")), None);
        }
        let value = match value.data() {
            Data::Map(_) if shape.closed || !shape.properties.is_empty() => self.object(shape, &value),
            _ => match &shape.elements {
                Some(element) => {
                    value.map_parts(|step, part| self.within(step, |check| check.value(element, part)))
                }
                None => value,
            },
        };
        value.secret_if(shape.secret)
    }

    fn object(&mut self, shape: &Shape, value: &Value) -> Value {
        let mut entries = Vec::new();
        let mut misspelt = false;
        for (name, part) in value.as_map().into_iter().flat_map(|map| map.iter()) {
            let step = PathStep::Key(name.clone());
            match shape.part(&step) {
                Some(_) if part.is_null() && shape.properties.contains_key(name) => {}
                Some(inner) => {
                    entries.push((name.clone(), self.within(step, |check| check.value(inner, part))))
                }
                None if shape.closed => {
                    misspelt = true;
                    if self.failures.len() < MOST_FAILURES {
                        self.within(step, |check| check.unknown_name(shape, name));
                    }
                }
                None => entries.push((name.clone(), part.clone())),
            }
        }
        for (name, property) in &shape.properties {
            if value.as_map().and_then(|map| map.get(name)).is_some_and(|part| !part.is_null()) {
                continue;
            }
            match &property.default {
                Some(default) => entries.push((name.clone(), default.clone())),
                // A misspelt name is one mistake, not two.
                None if property.required && !misspelt => {
                    let message =
                        format!("the input `{}` is required", self.path.join(PathStep::Key(name.clone())));
                    self.fail(message, Some(property.description.clone()).filter(|text| !text.is_empty()));
                }
                None => {}
            }
        }
        Value::map(entries).with_marks(&value.marks())
    }

    fn unknown_name(&mut self, shape: &Shape, name: &str) {
        let names: Vec<&str> = shape.properties.keys().map(|name| &**name).collect();
        let help = did_you_mean(name, names.iter().copied()).unwrap_or_else(|| match names.as_slice() {
            [] => "It takes no inputs.".into(),
            _ => format!("The inputs are: {}.", names.join(", ")),
        });
        self.fail(format!("there is no input named `{}`", self.path), Some(help));
    }

    fn within<T>(&mut self, step: PathStep, work: impl FnOnce(&mut Self) -> T) -> T {
        self.path.0.push(step);
        let result = work(self);
        self.path.0.pop();
        result
    }

    fn fail(&mut self, message: String, help: Option<String>) {
        if self.failures.len() < MOST_FAILURES {
            self.failures.push(Failure::rejected(message).with_help(help).at(self.path.clone()));
        }
    }
}

fn convert(shape: &Shape, value: &Value) -> Option<Value> {
    let kind = if value.kind() == Kind::Set { Kind::List } else { value.kind() };
    if shape.kinds.is_empty() || kind == Kind::Any || shape.kinds.contains(&kind) {
        return Some(value.clone());
    }
    let converted = shape.kinds.iter().find_map(|wanted| match (wanted, value.data()) {
        (Kind::String, Data::Number(number)) => Some(number.to_string().into()),
        (Kind::String, Data::Bool(flag)) => Some(flag.to_string().into()),
        (Kind::Number, Data::String(text)) => Number::parse(text).map(Value::from),
        (Kind::Bool, Data::String(text)) => text.parse::<bool>().ok().map(Value::from),
        (Kind::String, Data::Unknown(Kind::Number | Kind::Bool))
        | (Kind::Number | Kind::Bool, Data::Unknown(Kind::String)) => Some(Data::Unknown(*wanted).into()),
        _ => None,
    });
    converted.map(|converted: Value| converted.with_marks(&value.marks()))
}

#[cfg(test)]
mod tests {
    use crate::{Path, Schema, Value};

    fn conform(inputs: &Value) -> Result<Value, Vec<String>> {
        let schema = Schema::from_json(
            r##"{"inputs": {"type": "object", "additionalProperties": false, "required": ["length"],
                "$defs": {"mode": {"enum": ["a", "b"]}},
                "properties": {
                  "length": {"type": "integer"},
                  "token": {"type": ["string", "null"], "x-secret": true},
                  "mode": {"anyOf": [{"$ref": "#/$defs/mode"}, {"type": "null"}], "default": "a"},
                  "tags": {"type": "array", "items": {"type": "string"}}}}}"##,
        );
        let describe =
            |failure: crate::Failure| format!("{failure} {}", failure.help.clone().unwrap_or_default());
        schema
            .unwrap()
            .inputs
            .conform(inputs)
            .map_err(|failures| failures.into_iter().map(describe).collect())
    }

    fn json(text: &str) -> Value {
        Value::from_json(text).unwrap()
    }

    #[test]
    fn inputs_are_converted_defaulted_and_marked() {
        let inputs = conform(&json(r#"{"length": "8", "token": 1, "mode": null, "tags": [true]}"#)).unwrap();
        assert_eq!(inputs, json(r#"{"length": 8, "token": "1", "mode": "a", "tags": ["true"]}"#));
        assert_eq!(inputs.secret_paths(), [Path::key("token")]);
    }

    #[test]
    fn an_unknown_fits_anywhere() {
        assert!(conform(&Value::map([("length", Value::unknown()), ("mode", Value::unknown())])).is_ok());
    }

    #[test]
    fn defaults_cannot_multiply_a_list() {
        let properties: serde_json::Map<_, _> =
            (0..2000).map(|n| (n.to_string(), serde_json::json!({"default": 1}))).collect();
        let schema = Schema::from_json(
            &serde_json::json!({"inputs": {"items": {"properties": properties}}}).to_string(),
        )
        .unwrap();
        let conform = |length| schema.inputs.conform(&Value::list(vec![Value::empty_map(); length])).is_ok();
        assert!(conform(10) && !conform(2000));
    }

    #[test]
    fn each_mistake_is_named() {
        for (inputs, message) in [
            (r#"{"lenght": 1}"#, "there is no input named `lenght` Did you mean `length`?"),
            ("{}", "the input `length` is required "),
            (r#"{"length": 1.5}"#, "`length` must be a whole number "),
            (r#"{"length": 1, "mode": "c"}"#, r#"`mode` must be one of "a", "b" "#),
            (r#"{"length": 1, "tags": [{}]}"#, "`tags[0]` must be a string, not an object "),
        ] {
            assert_eq!(conform(&json(inputs)).unwrap_err(), [message]);
        }
    }
}
