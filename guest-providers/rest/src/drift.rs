//! Tells what someone changed from what the server did to our own write.
//!
//! After each write, the notes keep how the server gave back the fields that it did not simply echo.
//! A field has drifted only when it is neither what was sent nor what came back then.

use std::collections::BTreeMap;

use cofferdam_sdk::{Object, Path, Step, path, same_value};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::inputs::{Fields, Outputs};

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// Top-level fields as they came back, where that differs from the body. Null: it did not come back.
    pub echo: BTreeMap<String, Value>,
    /// The body is the server's whole object, and not something that the user wrote.
    pub imported: bool,
    /// A field is missing that the last write's reply held. Perhaps reads never show it, so the next
    /// write learns its echo from a read.
    pub vanished: bool,
}

impl Notes {
    /// Notes that make `reply` read as no drift from `body`.
    pub fn between(body: &Fields, reply: &Fields) -> Notes {
        let rewritten = |(name, sent): (&String, &Value)| {
            let back = project(sent, member(reply, name));
            (!same_value(sent, &back)).then(|| (name.clone(), back))
        };
        Notes { echo: body.iter().filter_map(rewritten).collect(), ..Notes::default() }
    }

    pub fn of(object: &Object<Outputs>) -> Notes {
        Notes::deserialize(&object.notes).unwrap_or_default()
    }

    pub fn to_json(&self) -> Value {
        if *self == Notes::default() { Value::Null } else { serde_json::json!(self) }
    }
}

/// The body that would produce `now`, and notes to go with it. `may_hide` says whether the input at
/// a path can be missing from `now` without having drifted.
pub fn observe(
    sent: &Fields,
    notes: &Notes,
    now: &Fields,
    may_hide: &dyn Fn(&[Step]) -> bool,
) -> (Fields, Notes) {
    let mut observer = Observer { may_hide, place: path(&["body"]), vanished: false };
    let body = observer.fields(sent, &|name| notes.echo.get(name).unwrap_or(&sent[name]), now);
    let notes = Notes { vanished: observer.vanished, ..Notes::between(&body, now) };
    (body, notes)
}

struct Observer<'a> {
    may_hide: &'a dyn Fn(&[Step]) -> bool,
    place: Path,
    vanished: bool,
}

impl Observer<'_> {
    fn fields<'v>(&mut self, sent: &Fields, echo: &dyn Fn(&str) -> &'v Value, now: &Fields) -> Fields {
        let observe = |(name, sent): (&String, &Value)| {
            let seen =
                self.within(Step::Key(name.clone()), |this| this.value(sent, echo(name), member(now, name)));
            Some((name.clone(), seen?))
        };
        sent.iter().filter_map(observe).collect()
    }

    fn value(&mut self, sent: &Value, echo: &Value, now: &Value) -> Option<Value> {
        if let (Value::Object(sent), Value::Object(now)) = (sent, now) {
            return Some(self.fields(sent, &|name| &echo[name], now).into());
        }
        // A list is judged whole, since the server may have reordered it.
        if self.holds(echo, &project(sent, now)) || self.holds(sent, now) {
            return Some(sent.clone());
        }
        self.vanished |= now.is_null() || now.is_array();
        Some(project(sent, now)).filter(|seen| !seen.is_null())
    }

    fn holds(&mut self, expected: &Value, now: &Value) -> bool {
        match (expected, now) {
            (Value::Object(expected), Value::Object(now)) => expected.iter().all(|(name, part)| {
                self.within(Step::Key(name.clone()), |this| this.holds(part, member(now, name)))
            }),
            (Value::Array(expected), Value::Array(now)) if expected.len() == now.len() => (0..)
                .zip(expected.iter().zip(now))
                .all(|(index, (part, now))| self.within(Step::Index(index), |this| this.holds(part, now))),
            _ => same_value(expected, now) || is_masked(now) || now.is_null() && (self.may_hide)(&self.place),
        }
    }

    fn within<T>(&mut self, step: Step, work: impl FnOnce(&mut Self) -> T) -> T {
        self.place.push(step);
        let result = work(self);
        self.place.pop();
        result
    }
}

/// `now` without the fields that the server added. What is missing becomes null.
fn project(sent: &Value, now: &Value) -> Value {
    match (sent, now) {
        (Value::Object(sent), Value::Object(now)) => {
            sent.iter().map(|(name, part)| (name.clone(), project(part, member(now, name)))).collect()
        }
        (Value::Array(sent), Value::Array(now)) if sent.len() == now.len() => {
            sent.iter().zip(now).map(|(sent, now)| project(sent, now)).collect()
        }
        _ => now.clone(),
    }
}

fn member<'a>(fields: &'a Fields, name: &str) -> &'a Value {
    fields.get(name).unwrap_or(&Value::Null)
}

/// Whether the server is hiding this value.
pub fn is_masked(value: &Value) -> bool {
    /// `*` and `**` are real values in access rules.
    const SHORTEST_MASK: usize = 3;
    const WORDS: [&str; 4] = ["redacted", "masked", "filtered", "sensitive"];
    let Some(text) = value.as_str() else { return false };
    let bracketed = text.strip_prefix(['[', '<', '(']).and_then(|rest| rest.strip_suffix([']', '>', ')']));
    text == "REDACTED"
        || bracketed.is_some_and(|word| WORDS.iter().any(|mask| word.eq_ignore_ascii_case(mask)))
        || text.chars().all(|letter| matches!(letter, '*' | '•')) && text.chars().count() >= SHORTEST_MASK
}
