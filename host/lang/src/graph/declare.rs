//! Declaring one instance: its inputs, and what it comes after.

use cofferdam_model::{Answer, Declaration, Mode, Origins, Place, Purpose, Scope, Value};

use super::Owner;
use super::calls::path_bytes;
use super::conditions::about;
use crate::eval::{Fault, Interpreter, Outcome, Selected};
use crate::module::{Arguments, Dependency, Target};

/// The engine writes out what it is handed, shared parts and all. That is quicker than evaluating,
/// and so is charged at this fraction of the rate.
const HAND_OVER_DISCOUNT: usize = 8;

impl Interpreter<'_, '_> {
    pub(super) fn declare(&mut self, block: usize, position: usize, purpose: Purpose) -> Outcome<Answer> {
        let here = self.here();
        let (module, state) = (here.module, &here.blocks[block]);
        let written = &module.blocks[block];
        let (address, provider) = (state.instance(position), here.providers[written.provider]);
        let root = &self.graph.modules[0];
        let (configured, provider) = (root.provider(provider), &root.module.providers[provider]);
        let mut after = here.after.clone();
        if let Some(expansion) = &state.expansion {
            (after, self.bound) = (after.with(&expansion.origins), expansion.bindings(position));
        }
        after = after.with(&self.result(configured).marks().origins);
        after = after.with(&self.dependencies(&written.depends_on, &written.inputs.header)?);
        after = after.with(&self.require(&written.preconditions, purpose).map_err(about(&address))?);
        if purpose != Purpose::Recall {
            after = after.with(&self.read_by_postconditions(&written.postconditions)?);
        }

        // The engine spells out the address of every instance.
        self.budget
            .spend_bytes(path_bytes(&address.block.module))
            .map_err(Fault::excess(&written.inputs.header))?;

        let mut triggers = Vec::new();
        for target in &written.triggers {
            let (scope, origins) = self.target(target, &written.inputs.header)?;
            triggers.push((scope, target.attribute.clone()));
            after = after.with(&origins);
        }
        let import = self.import_id(block, &address.key)?;
        Ok(Answer::Declares(Box::new(Declaration {
            inputs: self.arguments(&written.inputs)?,
            provider: provider.address.clone(),
            options: written.options.clone(),
            address,
            after,
            import,
            triggers,
        })))
    }

    pub(super) fn arguments(&mut self, arguments: &Arguments) -> Outcome {
        let mut entries = Vec::with_capacity(arguments.entries.len());
        for argument in &arguments.entries {
            entries.push((argument.name.clone(), self.eval(&argument.value)?));
        }
        let value = Value::map(entries);
        self.hand_over(&value, &arguments.header)?;
        Ok(value)
    }

    /// Checks and pays for a value that goes to the engine.
    pub(super) fn hand_over(&mut self, value: &Value, place: &Place) -> Outcome<()> {
        let paid = self
            .budget
            .allow(value)
            .and_then(|()| self.budget.spend_bytes(value.weight() / HAND_OVER_DISCOUNT));
        paid.map_err(Fault::excess(place))
    }

    pub(super) fn dependencies(&mut self, dependencies: &[Dependency], place: &Place) -> Outcome<Origins> {
        let origins = dependencies.iter().map(|dependency| match dependency {
            Dependency::Target(target) => Ok(self.target(target, place)?.1),
            Dependency::Module(call, key) => self.after_module(*call, key.as_deref(), place),
            Dependency::Value(written) => {
                let value = self.eval(written)?;
                Ok(self.deep_marks(&value, place)?.origins)
            }
        });
        origins.collect::<Outcome<Vec<_>>>().map(Origins::union)
    }

    /// Waits for a target, and gives its scope and the origins that mean "after it".
    fn target(&mut self, target: &Target, place: &Place) -> Outcome<(Scope, Origins)> {
        self.budget.spend_values(1).map_err(Fault::excess(place))?;
        let block = target.block;
        let whole = Scope::Block(self.here().blocks[block].address.clone());
        let mut cause = Origins::NONE;
        if let Some(key) = &target.key {
            match self.select(Owner::Block(block), key)? {
                Selected::Instance { key: found, .. } if found.is_secret() => {
                    return Err(Fault::new(&key.place, "a secret cannot name an instance here"));
                }
                Selected::Instance { position, node, key } => {
                    let (scope, result) =
                        (Scope::of(&self.here().blocks[block].instance(position)), self.result(node));
                    let origins = self.origins_after(block, &scope, &result).with(&key.marks().origins);
                    return Ok((scope, origins));
                }
                Selected::Unknown(_) if !self.missing.is_empty() => return Ok((whole, cause)),
                // It could be any instance.
                Selected::Unknown(unknown) => cause = unknown.marks().origins,
            }
        }
        if let Some(origins) = &self.here().blocks[block].as_dependency {
            return Ok((whole, origins.with(&cause)));
        }
        let missing = self.missing.len();
        let group = self.whole(Owner::Block(block));
        if self.missing.len() > missing {
            return Ok((whole, cause));
        }
        let origins = self.origins_after(block, &whole, &group);
        self.graph.modules[self.module].blocks[block].as_dependency = Some(origins.clone());
        Ok((whole, origins.with(&cause)))
    }

    fn origins_after(&self, block: usize, scope: &Scope, result: &Value) -> Origins {
        let origins = Origins::scope(scope.clone(), result.fate());
        match self.here().module.blocks[block].mode {
            Mode::Managed => origins,
            // A data source has no record in state to pass the order on to what it was read from.
            Mode::Data => origins.with(&result.deep_marks().origins),
        }
    }
}
