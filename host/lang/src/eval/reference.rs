//! Reading the results of other nodes.

use cofferdam_model::{Kind, NodeId, Origins, Scope, Value};

use super::access::show;
use super::{Fault, Interpreter, Outcome, whole_number};
use crate::graph::{Expansion, Instances, Memo, ModuleInstance, Owner, Task};
use crate::ir::Expr;

/// What a key selects in a repeated block or call.
pub(crate) enum Selected {
    Instance {
        position: usize,
        node: NodeId,
        key: Value,
    },
    /// The key or the block's instances are unknown, for the reason that this value carries.
    Unknown(Value),
}

impl<'s> Interpreter<'_, 's> {
    pub fn here(&self) -> &ModuleInstance<'s> {
        &self.graph.modules[self.module]
    }

    /// A node's result, or an unknown if it has none yet.
    pub fn result(&mut self, node: NodeId) -> Value {
        self.results.get(node).cloned().unwrap_or_else(|| {
            self.missing.push(node);
            Value::unknown()
        })
    }

    pub fn unvalidated(&mut self, variable: usize) -> Value {
        match self.here().caller {
            None => self.graph.variables[variable].clone(),
            Some(_) => self.result(self.here().variable(variable)),
        }
    }

    /// A block's or call's instances, or else its node's result: its only instance, or an unknown.
    pub fn expansion(&mut self, owner: Owner) -> Result<&Expansion, Value> {
        let settled = self.result(self.here().node(owner));
        match self.here().expansion(owner) {
            Some(expansion) if !settled.is_unknown() => Ok(expansion),
            _ => Err(settled),
        }
    }

    pub fn whole(&mut self, owner: Owner) -> Value {
        match self.expansion(owner).map(|expansion| expansion.group) {
            Ok(group) => self.result(group),
            Err(settled) => settled,
        }
    }

    pub fn select(&mut self, owner: Owner, written: &Expr) -> Outcome<Selected> {
        let key = self.eval(written)?;
        let kind = match self.expansion(owner).map(|expansion| &expansion.instances) {
            Err(settled) => {
                return Ok(Selected::Unknown(
                    Value::unknown().with_marks(&settled.marks()).with_marks(&key.marks()),
                ));
            }
            Ok(Instances::Sample | Instances::Single) => {
                return Ok(Selected::Unknown(Value::unknown().with_marks(&key.marks())));
            }
            Ok(Instances::Counted(_)) => Kind::Number,
            Ok(Instances::Named(_)) => Kind::String,
        };
        let key = self.convert(key, kind, &written.place)?;
        let Some(expansion) = self.here().expansion(owner).filter(|_| !key.is_unknown()) else {
            return Ok(Selected::Unknown(Value::unknown().with_marks(&key.marks())));
        };
        let position = match &expansion.instances {
            Instances::Named(entries) => {
                entries.binary_search_by(|(name, _)| Some(&**name).cmp(&key.as_str())).ok()
            }
            counted => whole_number(&key).filter(|index| *index < counted.len()),
        };
        if let Some(position) = position {
            return Ok(Selected::Instance { position, node: expansion.node(position), key });
        }
        let mut fault = Fault::new(
            &written.place,
            format!("`{}` has no instance {}", self.here().scope(owner), show(&key, false)),
        );
        match (&expansion.instances, key.as_str()) {
            (Instances::Named(entries), Some(name)) if !self.terse && !key.is_secret() => {
                let keys = entries.iter().map(|(name, _)| &**name);
                fault = fault.help("It has `for_each`, so one of its keys must follow its name.");
                fault.diagnostic = fault.diagnostic.suggesting(name, keys);
            }
            (Instances::Counted(count), _) => fault = fault.help(format!("Its `count` is {count}.")),
            _ => {}
        }
        Err(fault.marked(key.with_origins(&expansion.origins.order_only()).marks()))
    }

    pub(super) fn instance(&mut self, block: usize, key: &Expr) -> Outcome {
        let (node, key) = match self.select(Owner::Block(block), key)? {
            Selected::Instance { node, key, .. } => (node, key),
            Selected::Unknown(unknown) => return Ok(unknown),
        };
        let mut value = self.result(node);
        if key.is_secret() {
            // Origins are stored and shown, and the instance's own would give the key away.
            let whole = Origins::scope(Scope::Block(self.here().blocks[block].address.clone()), value.fate());
            value = value.without_origins().with_origins(&whole);
        }
        Ok(value.with_marks(&key.marks()))
    }

    /// Works a shared expression out in place if it can. If it has to wait, it gets a node of its own,
    /// so that each of those who want it waits for one node and not for all that it needs.
    pub(super) fn shared(&mut self, position: usize) -> Outcome {
        match &self.here().shared[position] {
            Memo::Done(outcome) => return outcome.clone(),
            &Memo::Waiting(node) => return Ok(self.result(node)),
            Memo::Untried => {}
        }
        let missing = self.missing.len();
        let outcome = self.eval(&self.here().module.shared[position]);
        if self.missing.len() == missing || self.budget.is_spent() {
            self.graph.modules[self.module].shared[position] = Memo::Done(outcome.clone());
            return outcome;
        }
        self.missing.truncate(missing);
        let node = self.graph.add(self.module, Task::Shared(position));
        self.graph.modules[self.module].shared[position] = Memo::Waiting(node);
        Ok(self.result(node))
    }
}
