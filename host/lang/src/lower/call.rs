//! `module` blocks, and references to them.

use std::sync::Arc;

use cofferdam_model::{Diagnostic, Place, ProviderAddr};
use foldhash::HashMap;
use hcl_edit::expr::{Expression, ObjectKey, TraversalOperator};
use hcl_edit::structure::Block;

use super::Lowerer;
use super::block::argument;
use super::reference::Operators;
use crate::ir::Form;
use crate::limits::MOST_SUGGESTIONS;
use crate::module::{Arguments, Call, Module, Named, Repeat};

/// The arguments of a `module` block that are not variables.
pub(super) const CALL_ARGUMENTS: [&str; 6] =
    ["source", "version", "count", "for_each", "depends_on", "providers"];
/// Enough to show what is wrong with one call.
const MOST_UNSET: usize = 10;

impl Lowerer<'_> {
    /// `None` if the module could not be loaded, which has been reported.
    pub(super) fn source_of(&mut self, block: &Block) -> Option<Arc<Module>> {
        let written = self.required(block, "source")?;
        if written.as_str().is_none() {
            let help = r#"Write it out, such as `source = "./network"`."#;
            self.refuse(self.place(written), "a module's `source` must be a plain string", help);
        }
        self.setting.sources.get(written.as_str()?).cloned()
    }

    pub(super) fn module_call(&mut self, block: &Block, position: usize) {
        if argument(block, "version").is_some() {
            self.refuse(self.place_of(block, "version"), "a local module has no `version`", "Remove it.");
        }
        let depends_on = self.depends_on(block);
        let repeat = self.enter_repeat(block);
        let inputs = self.arguments(block, &CALL_ARGUMENTS, &[]);
        self.bound.clear();
        let Some(module) = self.called[position].clone() else { return };
        let name: Arc<str> = block.labels[0].as_str().into();
        let given = self.match_variables(&name, &module, &inputs);
        let providers = self.pass_providers(block, &module);
        let within = 1 + module.unfolded + module.moves.len() + module.removals.len();
        self.module.unfolded = self.module.unfolded.saturating_add(within);
        self.module.nesting = self.module.nesting.max(module.nesting + 1);
        self.module.calls.push(Call { name, module, repeat, inputs, given, providers, depends_on });
    }

    fn match_variables(&mut self, name: &str, module: &Module, inputs: &Arguments) -> HashMap<usize, usize> {
        let mut given = HashMap::default();
        for (position, input) in inputs.entries.iter().enumerate() {
            if let Some((Named::Variable(variable), _)) = module.names.get(&format!("var.{}", input.name)) {
                given.insert(*variable, position);
                continue;
            }
            let error = Diagnostic::error(format!("`module.{name}` has no variable `{}`", input.name))
                .at(input.place.clone())
                .with_help(format!(
                    "Remove it, or declare `variable \"{}\" {{}}` in the module.",
                    input.name
                ));
            self.report_near(error, &input.name, module.variables.iter().map(|variable| &*variable.name));
        }
        for unset in module.required.iter().filter(|variable| !given.contains_key(variable)).take(MOST_UNSET)
        {
            let variable = &module.variables[*unset];
            let error = Diagnostic::error(format!("`module.{name}` needs a value for `{}`", variable.name))
                .at(inputs.header.clone())
                .with_related(variable.header.clone(), "declared here without a default");
            self.errors.push(error.with_help(format!("Add `{} = ...`.", variable.name)));
        }
        given
    }

    fn report_near<'n>(&mut self, error: Diagnostic, name: &str, candidates: impl Iterator<Item = &'n str>) {
        let is_read = self.errors.len() < MOST_SUGGESTIONS;
        self.errors.push(if is_read { error.suggesting(name, candidates) } else { error });
    }

    /// For each provider that the module uses, the one here that it stands for.
    fn pass_providers(&mut self, block: &Block, module: &Module) -> Vec<usize> {
        let (header, mut passed) = (self.header(block), self.passed_providers(block));
        if self.budget.is_spent() {
            return Vec::new();
        }
        if let Err(excess) = self.budget.spend_values(module.providers.len()) {
            self.errors.push(excess.at(&header));
        }
        let (mut positions, mut unpassed) = (Vec::new(), Vec::new());
        for inner in module.providers.iter().map(|provider| &provider.address) {
            match passed.remove(inner) {
                Some((outer, _)) => positions.push(outer),
                None if inner.alias.is_none() => positions.push(self.provider_named(inner.clone(), &header)),
                None => unpassed.push(inner),
            }
        }
        for inner in unpassed.into_iter().take(MOST_UNSET) {
            let help = format!("An alias is not inherited. Add `providers = {{ {inner} = {inner} }}`.");
            self.refuse(
                header.clone(),
                format!("the module uses `{inner}`, which this call does not pass"),
                help,
            );
        }
        // A misspelt name would otherwise send the module's resources to the default provider.
        for (inner, (_, place)) in passed {
            let error = Diagnostic::error(format!("the module uses no provider `{inner}`")).at(place);
            let used = module.providers.iter().map(|provider| &*provider.address.name);
            self.report_near(
                error.with_help("Remove it."),
                &inner.name,
                used.filter(|used| **used != *inner.name),
            );
        }
        positions
    }

    fn passed_providers(&mut self, block: &Block) -> HashMap<ProviderAddr, (usize, Place)> {
        let mut passed = HashMap::default();
        let Some(written) = argument(block, "providers") else { return passed };
        let Expression::Object(entries) = written else {
            let help = "Write `providers = { NAME = NAME.ALIAS }`.";
            self.refuse(self.place(written), "`providers` must be an object that is written out", help);
            return passed;
        };
        for (key, value) in entries.iter() {
            let inner = match key {
                ObjectKey::Ident(name) => Some(ProviderAddr { name: name.as_str().into(), alias: None }),
                ObjectKey::Expression(written) => self.provider_address(written),
            };
            if let (Some(inner), Some(outer)) = (inner, self.provider_address(value.expr())) {
                let outer = self.provider_named(outer, &self.place(value.expr()));
                passed.insert(inner, (outer, self.place(key)));
            }
        }
        passed
    }

    /// Takes the key and the output that follow `module.NAME`, as far as they do.
    pub(super) fn module_reference(
        &mut self,
        name: &str,
        call: usize,
        repeat: Option<Repeat>,
        operators: &mut Operators,
    ) -> Form {
        let key = repeat.and_then(|repeat| self.instance_key(name, repeat, operators)).map(Box::new);
        let next = operators.first().filter(|_| repeat.is_none() || key.is_some());
        let wanted = next.and_then(|operator| match operator.value() {
            TraversalOperator::GetAttr(output) => Some(output.as_str()),
            TraversalOperator::Index(Expression::String(output)) => Some(output.as_str()),
            _ => None,
        });
        let (Some(next), Some(wanted), Some(module)) = (next, wanted, self.called[call].clone()) else {
            return Form::Module { call, key, output: None };
        };
        *operators = &operators[1..];
        if let Some((Named::Output(output), _)) = module.names.get(&format!("output \"{wanted}\"")) {
            return Form::Module { call, key, output: Some(*output) };
        }
        let error = Diagnostic::error(format!("`{name}` has no output `{wanted}`"))
            .at(self.place(next))
            .with_help("Only a module's `output` blocks can be read from outside it.");
        self.report_near(error, wanted, module.outputs.iter().map(|output| &*output.name));
        super::expression::invalid()
    }
}
