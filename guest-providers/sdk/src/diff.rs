use serde_json::{Number, Value};

use crate::{Document, Path, Step};

/// Equality in which `5` and `5.0` agree, and integers keep all 64 bits.
pub fn same_value(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => match (whole(left), whole(right)) {
            (None, None) => left == right,
            (left, right) => left == right,
        },
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same_value(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| same_value(left, right)))
        }
        _ => left == right,
    }
}

fn whole(number: &Number) -> Option<i128> {
    let exact = |float: &f64| float.fract() == 0.0 && float.abs() < i128::MAX as f64;
    number.as_i128().or_else(|| number.as_f64().filter(exact).map(|float| float as i128))
}

/// The places at or under `root` that differ, or that may because they are unknown.
pub(crate) fn changes(before: &Document, after: &Document, root: &[Step]) -> Vec<Path> {
    if after.is_unknown(root) {
        return vec![root.to_vec()];
    }
    let mut walk = Walk { before, after, place: root.to_vec(), changed: Vec::new() };
    walk.compare(before.get(root), after.get(root));
    walk.changed
}

struct Walk<'a> {
    before: &'a Document,
    after: &'a Document,
    place: Path,
    changed: Vec<Path>,
}

impl Walk<'_> {
    fn compare(&mut self, old: Option<&Value>, new: Option<&Value>) {
        let same = match (old, new) {
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))) {
                    self.within(Step::Key(key.clone()), old.get(key), new.get(key));
                }
                return;
            }
            (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
                for (index, (old, new)) in (0..).zip(old.iter().zip(new)) {
                    self.within(Step::Index(index), Some(old), Some(new));
                }
                return;
            }
            (Some(Value::Null), Some(Value::Null)) => {
                !self.before.unknown.contains(&self.place)
                    && !self.after.unknown.contains(&self.place)
                    && self.before.assets.get(&self.place) == self.after.assets.get(&self.place)
            }
            (Some(old), Some(new)) => same_value(old, new),
            (old, new) => old.is_none() && new.is_none(),
        };
        if !same {
            self.changed.push(self.place.clone());
        }
    }

    fn within(&mut self, step: Step, old: Option<&Value>, new: Option<&Value>) {
        self.place.push(step);
        self.compare(old, new);
        self.place.pop();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::path;

    fn parse(text: &str) -> Document {
        serde_json::from_str::<Value>(text).unwrap().into()
    }

    #[test]
    fn only_real_differences_count() {
        for (before, after, differs) in [
            (r#"{"a":{"x":1,"y":2}}"#, r#"{"a":{"y":2,"x":1.0}}"#, false),
            (r#"{"a":9007199254740993}"#, r#"{"a":9007199254740992}"#, true),
            (r#"{"a":9007199254740993}"#, r#"{"a":9007199254740992.0}"#, true),
            (r#"{"a":1e300}"#, r#"{"a":1e301}"#, true),
            (r#"{"a":null}"#, "{}", true),
            ("{}", r#"{"a":1}"#, true),
            (r#"{"a":[1]}"#, r#"{"a":[1,2]}"#, true),
        ] {
            let expected = if differs { vec![path(&["a"])] } else { vec![] };
            assert_eq!(changes(&parse(before), &parse(after), &[]), expected, "{before} {after}");
        }
    }

    #[test]
    fn an_unknown_is_not_the_null_that_stands_for_it() {
        let before = parse(r#"{"a":null}"#);
        let mut after = before.clone();
        after.forget(&path(&["a"]));
        assert_eq!(changes(&before, &after, &[]), [path(&["a"])]);
        assert_eq!(changes(&before, &after, &path(&["a", "b"])), [path(&["a", "b"])]);
    }
}
