//! Matches the parts of a value before a change with its parts after.

use cofferdam_model::{Data, Map, Path, PathStep, Value};

use crate::alignment::{Positions, align};

/// What is left of each path that forces a replacement. An empty one means "this part".
pub(crate) type Forces<'a> = Vec<&'a [PathStep]>;

/// One part on both sides of a change. A side that lacks it is `None`.
pub(crate) struct Pair<'a> {
    /// `None` in a list.
    pub key: Option<&'a str>,
    pub before: Option<&'a Value>,
    pub after: Option<&'a Value>,
    pub forces: Forces<'a>,
}

impl<'a> Pair<'a> {
    pub fn whole(before: Option<&'a Value>, after: Option<&'a Value>, forces: &'a [Path]) -> Self {
        let mut forces: Forces = forces.iter().map(|path| path.0.as_slice()).collect();
        forces.sort_unstable();
        Pair { key: None, before, after, forces }
    }

    pub fn differs(&self) -> bool {
        self.before != self.after || self.after.is_some_and(Value::contains_unknown)
    }

    /// The parts of two collections of the same kind, or of the only one.
    pub fn parts(&self) -> Vec<Pair<'a>> {
        match self.after.or(self.before).map(Value::data) {
            Some(Data::Map(_)) => self.entries(),
            kind => {
                let [before, after] = [self.before, self.after].map(|side| side?.as_items());
                let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
                let align = if matches!(kind, Some(Data::Set(_))) { align_sets } else { align };
                let pair = |(old, new): Positions| Pair {
                    key: None,
                    before: old.map(|index| &before[index]),
                    after: new.map(|index| &after[index]),
                    forces: self.forces_in(&PathStep::Index(new.or(old).unwrap_or(0) as u32)),
                };
                align(before, after).into_iter().map(pair).collect()
            }
        }
    }

    /// The entries of whichever sides are maps.
    pub fn entries(&self) -> Vec<Pair<'a>> {
        let [before, after] = [self.before, self.after].map(|side| side?.as_map());
        let mut keys: Vec<_> = before.into_iter().chain(after).flat_map(Map::keys).collect();
        keys.sort();
        keys.dedup();
        (keys.into_iter())
            .map(|key| Pair {
                key: Some(key),
                before: before.and_then(|map| map.get(key)),
                after: after.and_then(|map| map.get(key)),
                forces: if self.forces.is_empty() {
                    Vec::new()
                } else {
                    self.forces_in(&PathStep::Key(key.clone()))
                },
            })
            .collect()
    }

    fn forces_in(&self, step: &PathStep) -> Forces<'a> {
        let start = self.forces.partition_point(|path| path.first() < Some(step));
        self.forces[start..].iter().take_while(|path| path[0] == *step).map(|path| &path[1..]).collect()
    }
}

fn align_sets(before: &[Value], after: &[Value]) -> Vec<Positions> {
    let gone = (0..before.len()).filter(|old| after.binary_search(&before[*old]).is_err());
    let kept = after.iter().enumerate().map(|(new, item)| (before.binary_search(item).ok(), Some(new)));
    gone.map(|old| (Some(old), None)).chain(kept).collect()
}
