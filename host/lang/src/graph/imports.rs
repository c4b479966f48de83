//! Which instances the `import` blocks name, and their ids.

use std::collections::BTreeMap;

use cofferdam_model::{Key, Kind, Origins, Value};

use super::{Instances, Owner};
use crate::convert;
use crate::eval::{Fault, Interpreter, Outcome, whole_number};
use crate::ir::Expr;
use crate::module::{Import, Repeat};

/// From the keys along one target's route to the import's position, and what its `for_each` binds.
pub(crate) type ImportTable = BTreeMap<Vec<Key>, (usize, Vec<Value>)>;

impl Interpreter<'_, '_> {
    /// Fills a target's table. Gives an unknown if it may lack an instance.
    pub(super) fn list_imports(&mut self, target: usize) -> Outcome {
        let root = self.here().module;
        let (written, mut table, mut unknown) =
            (&root.import_targets[target], ImportTable::new(), Vec::new());
        let repeats = root.repeats_along(&written.route);
        for (position, import) in written.imports.iter().enumerate() {
            for bound in self.import_turns(import, &mut unknown)? {
                self.bound = bound;
                let mut keys = Vec::new();
                self.budget.spend_values(repeats.len() + 2).map_err(Fault::excess(&import.place))?;
                for (key, repeat) in import.keys.iter().zip(&repeats) {
                    keys.extend(match (key, repeat) {
                        (Some(key), Some(repeat)) => self.import_key(key, *repeat, &mut unknown)?,
                        _ => Some(Key::Single),
                    });
                }
                let entry = (position, std::mem::take(&mut self.bound));
                if keys.len() == repeats.len()
                    && let Some((first, _)) = table.insert(keys, entry)
                {
                    let mut fault = Fault::new(&import.place, "an instance is imported twice");
                    fault
                        .diagnostic
                        .related
                        .push((written.imports[first].place.clone(), "first here".into()));
                    return Err(fault.help("Give each import its own `to`."));
                }
            }
        }
        self.graph.imports[target] = table;
        Ok(if unknown.is_empty() {
            Value::null()
        } else {
            Value::unknown().with_origins(&Origins::union(unknown))
        })
    }

    /// What each turn of an import's `for_each` binds. Unlike a resource's, it may be a list.
    fn import_turns(&mut self, import: &Import, unknown: &mut Vec<Origins>) -> Outcome<Vec<Vec<Value>>> {
        let Some(written) = &import.for_each else { return Ok(vec![Vec::new()]) };
        let each = self.eval(written)?;
        if convert::has_unknown_shape(&each) {
            unknown.push(self.deep_marks(&each, &written.place)?.origins);
            return Ok(Vec::new());
        }
        let keyed = |key: Value, value| vec![key.with_marks(&each.marks()), value];
        Ok(match each.kind() {
            Kind::Map => each.entries().map(|(key, value)| keyed(key.into(), value)).collect(),
            Kind::List => each.items().enumerate().map(|(index, item)| keyed(index.into(), item)).collect(),
            Kind::Set => each.items().map(|item| keyed(item.clone(), item)).collect(),
            _ => {
                let problem = convert::mismatch("an object, a set or a list", &each);
                return Err(Fault::new(&written.place, format!("`for_each` is not valid: {problem}")));
            }
        })
    }

    fn import_key(
        &mut self,
        written: &Expr,
        repeat: Repeat,
        unknown: &mut Vec<Origins>,
    ) -> Outcome<Option<Key>> {
        let key = self.eval_as(written, if repeat == Repeat::Count { Kind::Number } else { Kind::String })?;
        if key.is_unknown() {
            unknown.push(key.marks().origins);
            return Ok(None);
        }
        if key.is_secret() {
            return Err(Fault::new(&written.place, "a secret cannot name an instance here"));
        }
        let found = match key.as_str() {
            Some(name) => Some(Key::Name(name.into())),
            None => whole_number(&key).map(|index| Key::Index(index as u64)),
        };
        found.map(Some).ok_or_else(|| Fault::new(&written.place, "expected a whole number, zero or more"))
    }

    /// The id to import for one of this module's instances: unknown while it may yet have one.
    pub(super) fn import_id(&mut self, block: usize, key: &Key) -> Outcome<Option<Value>> {
        let root = self.graph.modules[0].module;
        if root.import_targets.is_empty() {
            return Ok(None);
        }
        let callers =
            std::iter::successors(self.here().caller, |inner| self.graph.modules[inner.module].caller);
        let mut route: Vec<_> = [block].into_iter().chain(callers.map(|caller| caller.call)).collect();
        route.reverse();
        let Some(&target) = root.import_routes.get(&route) else { return Ok(None) };
        let listed = self.result(self.graph.modules[0].imports(target));
        let keys: Vec<_> =
            self.here().path.steps().iter().map(|step| &step.key).chain([key]).cloned().collect();
        let Some((position, bound)) = self.graph.imports[target].get(&keys).cloned() else {
            return Ok(listed.is_unknown().then_some(listed));
        };
        let written = &root.import_targets[target].imports[position].id;
        let id = self.eval_in(0, bound, written)?;
        self.convert(id, Kind::String, &written.place).map(Some)
    }

    /// Refuses an import into an instance that the stack does not have.
    pub(super) fn check_imports(&mut self, target: usize) -> Outcome<()> {
        let written = &self.here().module.import_targets[target];
        self.result(self.here().imports(target));
        let table = self.graph.imports[target].iter();
        for (keys, position) in table.map(|(keys, entry)| (keys.clone(), entry.0)).collect::<Vec<_>>() {
            let absent = self.absent(&written.route, &keys);
            self.module = 0;
            if let Some(absent) = absent {
                let fault = Fault::new(
                    &written.imports[position].place,
                    format!("there is no `{absent}` to import into"),
                );
                return Err(fault.help("Correct the `to` of this `import` block, or remove it."));
            }
        }
        Ok(())
    }

    /// Descends along a route, and names the first instance that is known not to exist.
    fn absent(&mut self, route: &[usize], keys: &[Key]) -> Option<String> {
        for (depth, (&step, key)) in route.iter().zip(keys).enumerate() {
            let owner = match depth + 1 == route.len() {
                true if *key == Key::Single => break,
                true => Owner::Block(step),
                false => Owner::Call(step),
            };
            let found = match &self.expansion(owner).ok()?.instances {
                Instances::Sample => break,
                instances => instances.position(key),
            };
            match (found, owner) {
                (None, _) => return Some(format!("{}{key}", self.here().scope(owner))),
                (Some(position), Owner::Call(call)) => self.module = self.here().calls[call].first + position,
                (Some(_), Owner::Block(_)) => {}
            }
        }
        None
    }
}
