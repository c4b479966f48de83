//! Module calls: their instances, what goes in and out, and when they are finished.

use cofferdam_model::{Answer, Key, Mode, ModulePath, Origins, Place, Purpose, Scope, Value};

use super::{Caller, Expansion, Instances, Owner, Task};
use crate::eval::{Fault, Interpreter, Outcome, Selected};
use crate::ir::Expr;

/// What each node, provider and level of a module instance costs in memory, here and in the engine.
const STEPS_PER_PART: usize = 24;
/// What a module instance costs however little it holds, in such parts.
const PARTS_PER_INSTANCE: usize = 8;

impl Interpreter<'_, '_> {
    pub(super) fn expand_call(&mut self, call: usize, purpose: Purpose) -> Outcome<Answer> {
        let (written, owner) = (&self.here().module.calls[call], Owner::Call(call));
        let (module, header) = (&*written.module, &written.inputs.header);
        let after = self.dependencies(&written.depends_on, header)?.with(&self.here().after);
        let (instances, origins) = match &written.repeat {
            Some((repeat, keys)) => match self.list_instances(owner, *repeat, keys, purpose)? {
                Ok(listed) => listed,
                Err(answer) => return Ok(answer),
            },
            None if !self.missing.is_empty() => return Ok(Answer::Is(Value::unknown())),
            None => (Instances::Single, Origins::NONE),
        };
        let count = instances.len();
        let lone_blocks = module.blocks.iter().filter(|block| block.repeat.is_none()).count();
        let parts = PARTS_PER_INSTANCE + module.parts() + self.here().path.steps().len();
        // Any part may spell out the instance's address, in an origin or in an error.
        let keys: usize = (0..count).map(|position| key_bytes(&instances.key(position))).sum();
        let around = path_bytes(&self.here().path) + written.name.len();
        let spelled = count.saturating_mul(around).saturating_add(keys);
        (self
            .budget
            .add_instances(count.saturating_mul(lone_blocks + usize::from(written.repeat.is_none()))))
        .and_then(|()| self.budget.spend(module.blocks.len()))
        .and_then(|()| self.budget.spend_bytes(spelled.saturating_mul(module.parts() + 1)))
        .and_then(|()| self.budget.spend(count.saturating_mul(parts * STEPS_PER_PART)))
        .map_err(Fault::excess(header))?;

        let after = after.with(&origins);
        let first = self.graph.modules.len();
        let finished = self.graph.add(self.module, Task::CallFinished(call));
        let group = self.graph.add(self.module, Task::Group(owner));
        for position in 0..count {
            self.graph.add(first + position, Task::Outputs);
        }
        let mut nodes = Vec::new();
        for position in 0..count {
            let caller = Caller { module: self.module, call, position };
            nodes.extend(
                self.graph.instantiate_call(caller, instances.key(position), after.clone()).offered(),
            );
        }
        let state = &mut self.graph.modules[self.module].calls[call];
        (state.first, state.finished) = (first, finished);
        state.expansion = Some(Expansion { instances, origins, group });
        Ok(Answer::Expands { nodes, value: Value::null().with_origins(&after) })
    }

    /// A module's variable, from its argument in the call.
    pub(super) fn variable(&mut self, position: usize) -> Outcome {
        let caller = self.here().caller.expect("the root's variables have no nodes");
        let (variable, outer) = (&self.here().module.variables[position], &self.graph.modules[caller.module]);
        let call = &outer.module.calls[caller.call];
        let Some(argument) = call.argument(position) else {
            return Ok(variable.default.clone().unwrap_or_default().secret_if(variable.sensitive));
        };
        let bound =
            outer.calls[caller.call].expansion.iter().flat_map(|it| it.bindings(caller.position)).collect();
        let value = self.eval_in(caller.module, bound, &argument.value)?;
        let accepted = variable.accept(&value, self.budget).map_err(|problem| {
            let place = if variable.sensitive { &call.inputs.header } else { &argument.place };
            Fault::new(place, format!("the value of `var.{}` is not valid: {problem}", variable.name))
        });
        Ok(accepted?.secret_if(variable.sensitive))
    }

    /// `module.NAME`, with its key and output if it has them.
    pub fn module_value(&mut self, call: usize, key: Option<&Expr>, output: Option<usize>) -> Outcome {
        let owner = Owner::Call(call);
        let (position, whole, chosen) = match self.select_call(call, key)? {
            Some(Selected::Instance { position, node, key }) => (position, node, key),
            Some(Selected::Unknown(unknown)) => return Ok(unknown),
            None => return Ok(self.whole(owner)),
        };
        let inner = &self.graph.modules[self.here().calls[call].first + position];
        let mut value = self.result(output.map_or(whole, |output| inner.output(output)));
        if let Some(key) = key.filter(|_| chosen.is_secret()) {
            // Origins are stored and shown, and those of one instance would give the key away.
            let all = self.whole(owner);
            value = value.without_origins().with_origins(&self.deep_marks(&all, &key.place)?.origins);
        }
        Ok(value.with_marks(&chosen.marks()))
    }

    /// `None` for all the instances of a repeated call.
    fn select_call(&mut self, call: usize, key: Option<&Expr>) -> Outcome<Option<Selected>> {
        Ok(Some(match key {
            Some(key) => self.select(Owner::Call(call), key)?,
            None if self.here().module.calls[call].repeat.is_some() => return Ok(None),
            None => match self.expansion(Owner::Call(call)) {
                Ok(only) => Selected::Instance { position: 0, node: only.node(0), key: Value::null() },
                Err(settled) => Selected::Unknown(settled),
            },
        }))
    }

    /// This module instance's outputs as one object.
    pub(super) fn outputs(&mut self) -> Value {
        let outputs = self.here().module.outputs.iter().enumerate();
        Value::map(
            outputs
                .map(|(position, output)| (output.name.clone(), self.result(self.here().output(position)))),
        )
    }

    /// Waits for everything in a call, or in one of its instances, and gives the origins that mean
    /// "after it".
    pub(super) fn after_module(
        &mut self,
        call: usize,
        key: Option<&Expr>,
        place: &Place,
    ) -> Outcome<Origins> {
        self.budget.spend_values(1).map_err(Fault::excess(place))?;
        let mut cause = Origins::NONE;
        if let Some(written) = key {
            match self.select(Owner::Call(call), written)? {
                Selected::Instance { key, .. } if key.is_secret() => {
                    return Err(Fault::new(&written.place, "a secret cannot name an instance here"));
                }
                Selected::Instance { position, key, .. } => {
                    let inner = &self.graph.modules[self.here().calls[call].first + position];
                    let scope = Scope::Module(inner.path.clone());
                    let rest = self.result(inner.finished()).marks().origins;
                    return Ok(Origins::union([
                        Origins::scope(scope, rest.fate()),
                        rest,
                        key.marks().origins,
                    ]));
                }
                Selected::Unknown(_) if !self.missing.is_empty() => return Ok(cause),
                // It could be any instance.
                Selected::Unknown(unknown) => cause = unknown.marks().origins,
            }
        }
        if let Some(origins) = &self.here().calls[call].as_dependency {
            return Ok(origins.with(&cause));
        }
        let missing = self.missing.len();
        let rest = self.await_call(call);
        let origins = Origins::scope(self.here().scope(Owner::Call(call)), rest.fate()).with(&rest);
        if self.missing.len() == missing {
            self.graph.modules[self.module].calls[call].as_dependency = Some(origins.clone());
        }
        Ok(origins.with(&cause))
    }

    fn await_call(&mut self, call: usize) -> Origins {
        match self.expansion(Owner::Call(call)) {
            Ok(_) => self.result(self.here().calls[call].finished).marks().origins,
            Err(settled) => settled.marks().origins,
        }
    }

    /// What [`Interpreter::finished`] gives, for all of a call's instances.
    pub(super) fn call_finished(&mut self, call: usize) -> Origins {
        let state = &self.here().calls[call];
        let inner = state.first..state.first + state.expansion.as_ref().map_or(0, |it| it.instances.len());
        let own = self.here().node(Owner::Call(call));
        let nodes: Vec<_> = inner.map(|module| self.graph.modules[module].finished()).chain([own]).collect();
        Origins::union(nodes.into_iter().map(|node| self.result(node).marks().origins))
    }

    /// Waits for everything in this module instance. Gives its fate, and the order that none of its
    /// records would pass on: that of its data sources, and its own `depends_on`.
    pub(super) fn finished(&mut self) -> Origins {
        let module = self.here().module;
        let mut parts = vec![self.here().after.clone()];
        for node in self.here().offered() {
            parts.push(Origins::fated(self.result(node).fate()));
        }
        for (position, block) in module.blocks.iter().enumerate() {
            let all = self.whole(Owner::Block(position));
            parts.push(match block.mode {
                Mode::Managed => Origins::fated(all.fate()),
                Mode::Data => all.deep_marks().origins,
            });
        }
        parts.extend((0..module.calls.len()).map(|call| self.await_call(call)));
        Origins::union(parts)
    }
}

/// About the length of a path's text.
pub(super) fn path_bytes(path: &ModulePath) -> usize {
    path.steps().iter().map(|step| step.name.len() + key_bytes(&step.key)).sum()
}

fn key_bytes(key: &Key) -> usize {
    match key {
        Key::Name(name) => name.len(),
        Key::Single | Key::Index(_) => 0,
    }
}
