use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Value;
use crate::address::{Quoted, is_name};

/// The way to a part of a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Path(pub Vec<PathStep>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum PathStep {
    Key(Arc<str>),
    Index(u32),
}

impl Path {
    pub fn key(key: &str) -> Self {
        Path(vec![PathStep::Key(key.into())])
    }

    pub fn join(&self, step: PathStep) -> Self {
        Path(self.0.iter().cloned().chain([step]).collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            PathStep::Index(index) => write!(f, "[{index}]"),
            PathStep::Key(key) if !is_name(key) => write!(f, "[{}]", Quoted(key)),
            PathStep::Key(key) if position == 0 => f.write_str(key),
            PathStep::Key(key) => write!(f, ".{key}"),
        })
    }
}

impl Value {
    /// One element, without this value's marks.
    pub fn part(&self, step: &PathStep) -> Option<&Value> {
        match step {
            PathStep::Key(key) => self.as_map()?.get(key),
            PathStep::Index(index) => self.as_items()?.get(*index as usize),
        }
    }

    /// The part at `path`, with the marks of everything around it.
    pub fn at_path(&self, path: &Path) -> Option<Value> {
        path.0.iter().try_fold(self.clone(), |value, step| Some(value.hand_down(value.part(step)?)))
    }

    /// The outermost parts that are `wanted`, looking only inside those worth `entering`.
    pub fn find_paths(
        &self,
        entering: impl Fn(&Value) -> bool,
        wanted: impl Fn(&Value) -> bool,
    ) -> Vec<Path> {
        type Test<'a> = &'a dyn Fn(&Value) -> bool;
        fn search(value: &Value, tests: (Test, Test), path: &mut Vec<PathStep>, found: &mut Vec<Path>) {
            let (entering, wanted) = tests;
            if wanted(value) {
                found.push(Path(path.clone()));
            } else if entering(value) {
                for (step, part) in value.parts() {
                    path.push(step);
                    search(part, tests, path, found);
                    path.pop();
                }
            }
        }
        let mut found = Vec::new();
        search(self, (&entering, &wanted), &mut Vec::new(), &mut found);
        found
    }

    /// Changes the parts at many paths in one pass, inner ones first. Paths that lead nowhere are
    /// passed over.
    pub fn edit<'a, T: 'a>(
        &self,
        edits: impl IntoIterator<Item = (&'a Path, T)>,
        change: impl Fn(Value, &T) -> Value,
    ) -> Value {
        fn descend<T>(
            value: &Value,
            edits: &[(&Path, T)],
            depth: usize,
            change: &dyn Fn(Value, &T) -> Value,
        ) -> Value {
            let (here, inside) = edits.split_at(edits.partition_point(|(path, _)| path.0.len() == depth));
            let value = match inside {
                [] => value.clone(),
                _ => value.map_parts(|step, part| {
                    let start = inside.partition_point(|(path, _)| path.0[depth] < step);
                    let end = inside.partition_point(|(path, _)| path.0[depth] <= step);
                    descend(part, &inside[start..end], depth + 1, change)
                }),
            };
            here.iter().fold(value, |value, (_, edit)| change(value, edit))
        }
        let mut edits: Vec<_> = edits.into_iter().collect();
        edits.sort_by(|a, b| a.0.cmp(b.0));
        descend(self, &edits, 0, &change)
    }
}
