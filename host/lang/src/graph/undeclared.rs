//! The imports that have no `resource` block yet, from which configuration is generated.

use cofferdam_model::{
    Answer, Diagnostic, Diagnostics, Evaluation, InstanceAddr, Kind, NodeId, Place, ProviderAddr, Purpose,
    Results, Value,
};
use foldhash::HashSet;

use super::Unfolding;
use crate::BoundStack;
use crate::eval::{Interpreter, Outcome};

/// An `import` block whose `to` is not declared.
#[derive(Clone, Debug)]
pub struct UndeclaredImport {
    /// At the root, and without a key.
    pub address: InstanceAddr,
    /// One of the stack's providers.
    pub provider: ProviderAddr,
    /// A known string, which may be secret.
    pub id: Value,
    /// The block's `to`.
    pub place: Place,
}

impl BoundStack {
    /// The imports that [`Stack::load_for_generation`](crate::Stack::load_for_generation) left out, in
    /// the order written. Their ids may use variables and locals, but no resource or data source.
    pub fn undeclared_imports(&self) -> Result<Vec<UndeclaredImport>, Diagnostics> {
        let (mut unfolding, mut results) = (Unfolding::new(self, Purpose::Run), Results::default());
        let root = &self.stack.root;
        let mut imports = Vec::new();
        for import in &root.undeclared {
            let id = unfolding.alone(&mut results, |root| root.eval_as(&import.id, Kind::String))?;
            if id.is_unknown() {
                let error =
                    Diagnostic::error("configuration cannot be generated from an `id` that is not known yet")
                        .with_help("Write the id with only constants, variables and locals.");
                return Err(error.at(import.id.place.clone()).into());
            }
            let provider = root.providers[import.provider].address.clone();
            imports.push(UndeclaredImport {
                address: import.address.clone(),
                provider,
                id,
                place: import.place.clone(),
            });
        }
        Ok(imports)
    }
}

impl Unfolding<'_> {
    /// Evaluates at the root without an engine.
    fn alone(
        &mut self,
        results: &mut Results,
        attempt: impl Fn(&mut Interpreter) -> Outcome,
    ) -> Result<Value, Diagnostics> {
        loop {
            let mut interpreter = Interpreter::new(&mut self.graph, &mut self.budget, results, 0);
            let outcome = attempt(&mut interpreter);
            let missing = interpreter.missing;
            if missing.is_empty() || self.budget.is_spent() {
                return outcome.map_err(|fault| fault.diagnostic.into());
            }
            self.settle_alone(missing, results)?;
        }
    }

    /// Whatever needs a provider, or is in a cycle, settles as unknown.
    fn settle_alone(&mut self, mut pending: Vec<NodeId>, results: &mut Results) -> Result<(), Diagnostics> {
        let mut entered = HashSet::default();
        while let Some(node) = pending.pop() {
            if results.get(node).is_some() {
                continue;
            }
            entered.insert(node);
            match self.evaluate(node, results) {
                Answer::Needs(needs) if !needs.iter().any(|need| entered.contains(need)) => {
                    pending.push(node);
                    pending.extend(needs);
                }
                Answer::Is(value) | Answer::Expands { value, .. } => results.settle(node, value),
                Answer::Fails(errors) => return Err(errors),
                _ => results.settle(node, Value::unknown()),
            }
        }
        Ok(())
    }
}
