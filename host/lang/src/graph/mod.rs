//! Answers the engine's questions about nodes.

mod calls;
mod conditions;
mod declare;
mod expand;
mod imports;
mod instances;
mod locate;
mod nodes;
mod undeclared;

use cofferdam_model::{
    Answer, Evaluation, NodeId, Path, Place, ProviderSpec, Purpose, Results, Role, Scope, Value,
};

pub(crate) use instances::{Expansion, Instances};
pub(crate) use nodes::{Caller, Graph, Memo, ModuleInstance, Node, Owner, Task};
pub use undeclared::UndeclaredImport;

use crate::BoundStack;
use crate::eval::{Fault, Interpreter, Outcome};
use crate::limits::{Budget, MOST_SUGGESTIONS};

/// One evaluation of a stack.
pub(crate) struct Unfolding<'s> {
    graph: Graph<'s>,
    budget: Budget,
    purpose: Purpose,
    failures: usize,
}

impl<'s> Unfolding<'s> {
    pub fn new(bound: &'s BoundStack, purpose: Purpose) -> Self {
        let mut graph = Graph::new(&bound.stack.root, &bound.values, Some(&*bound.stack.loader));
        graph.assets = Some(&bound.stack.assets);
        Unfolding { graph, budget: Budget::new(bound.stack.limits), purpose, failures: 0 }
    }

    fn node(&self, node: NodeId) -> (&ModuleInstance<'s>, Task) {
        let Node { module, task } = self.graph.nodes[node.0 as usize];
        (&self.graph.modules[module], task)
    }
}

impl Evaluation for Unfolding<'_> {
    fn roots(&mut self) -> Vec<NodeId> {
        self.graph.modules[0].offered().collect()
    }

    fn evaluate(&mut self, node: NodeId, results: &Results) -> Answer {
        // The node that spent the last step reported it, and a million more need not.
        if self.budget.is_spent() {
            return Answer::Fails(Vec::new());
        }
        let Node { module, task } = self.graph.nodes[node.0 as usize];
        let mut interpreter = Interpreter::new(&mut self.graph, &mut self.budget, results, module);
        interpreter.terse = self.failures >= MOST_SUGGESTIONS;
        let outcome = interpreter.answer(task, self.purpose);
        self.failures += usize::from(outcome.is_err());
        let mut missing = interpreter.missing;
        if !missing.is_empty() && !self.budget.is_spent() {
            missing.sort_unstable();
            missing.dedup();
            return Answer::Needs(missing);
        }
        outcome.unwrap_or_else(|fault| {
            let (here, mut error) = (&self.graph.modules[module], fault.diagnostic);
            match task {
                _ if error.address.is_some() => {}
                Task::Instance(block, position) | Task::Unchecked(block, position) => {
                    error = error.about(&here.blocks[block].instance(position))
                }
                _ if here.path.is_root() => {}
                _ => error.summary = format!("{}: {}", here.path, error.summary),
            }
            Answer::Fails(error.into())
        })
    }

    fn role(&self, node: NodeId) -> Role {
        match self.node(node) {
            (_, Task::Provider(_)) => Role::Provider,
            (here, Task::Block(block)) => Role::Holds(Scope::Block(here.blocks[block].address.clone())),
            (here, Task::Instance(block, position) | Task::Unchecked(block, position)) => {
                Role::Holds(Scope::of(&here.blocks[block].instance(position)))
            }
            (here, Task::Call(call)) => Role::Holds(here.scope(Owner::Call(call))),
            // So that it is checked whatever is targeted in its module.
            (here, Task::Validation(_)) => Role::Holds(Scope::Module(here.path.clone())),
            _ => Role::Value,
        }
    }

    fn label(&self, node: NodeId) -> String {
        let (here, task) = self.node(node);
        let module = here.module;
        let inside = if here.path.is_root() { String::new() } else { format!("{}.", here.path) };
        match task {
            Task::Provider(position) => format!("provider.{}", module.providers[position].address),
            Task::Variable(position) => format!("{inside}var.{}", module.variables[position].name),
            Task::Local(position) => format!("{inside}local.{}", module.locals[position].name),
            Task::Block(block) => here.blocks[block].address.to_string(),
            Task::Group(owner) => here.scope(owner).to_string(),
            Task::Validation(position) => {
                format!("{inside}var.{}", module.variables[module.validations[position].variable].name)
            }
            Task::Instance(block, position) | Task::Unchecked(block, position) => {
                here.blocks[block].instance(position).to_string()
            }
            Task::Call(call) | Task::CallFinished(call) => here.scope(Owner::Call(call)).to_string(),
            Task::Outputs | Task::Finished => here.path.to_string(),
            Task::Output(position) => format!("{inside}output.{}", module.outputs[position].name),
            Task::Imports(target) | Task::ImportCheck(target) => {
                format!("the import at {}", module.import_targets[target].imports[0].place)
            }
            Task::Shared(position) => format!("the expression at {}", module.shared[position].place),
        }
    }

    fn locate(&self, node: NodeId, path: &Path) -> Option<Place> {
        locate::in_node(&self.graph, self.graph.nodes[node.0 as usize], path).cloned()
    }
}

impl Interpreter<'_, '_> {
    /// The answer counts only if nothing was missing.
    fn answer(&mut self, task: Task, purpose: Purpose) -> Outcome<Answer> {
        let module = self.here().module;
        match task {
            Task::Provider(position) => {
                let provider = &module.providers[position];
                let (address, source) = (provider.address.clone(), provider.source.clone());
                Ok(Answer::Configures(ProviderSpec {
                    address,
                    source,
                    settings: self.arguments(&provider.settings)?,
                }))
            }
            Task::Local(position) => self.eval(&module.locals[position].value).map(Answer::Is),
            Task::Block(block) => match &module.blocks[block].repeat {
                Some((repeat, written)) => self.expand(block, *repeat, written, purpose),
                None => self.instance_answer(block, 0, purpose),
            },
            Task::Instance(block, position) => self.instance_answer(block, position, purpose),
            Task::Unchecked(block, position) => self.declare(block, position, purpose),
            Task::Validation(position) => self.validated(position).map(Answer::Is),
            Task::Group(owner @ Owner::Block(_)) => Ok(Answer::Is(self.group(owner))),
            Task::Group(owner @ Owner::Call(call)) => {
                let group = self.group(owner);
                self.budget.allow(&group).map_err(Fault::excess(&module.calls[call].inputs.header))?;
                Ok(Answer::Is(group))
            }
            Task::Call(call) => self.expand_call(call, purpose),
            Task::Variable(position) => self.variable(position).map(Answer::Is),
            Task::Outputs => Ok(Answer::Is(self.outputs())),
            Task::Finished => Ok(Answer::Is(Value::null().with_origins(&self.finished()))),
            Task::CallFinished(call) => Ok(Answer::Is(Value::null().with_origins(&self.call_finished(call)))),
            Task::Imports(target) => self.list_imports(target).map(Answer::Is),
            Task::ImportCheck(target) => self.check_imports(target).map(|()| Answer::Is(Value::null())),
            Task::Output(position) => {
                let output = &module.outputs[position];
                let after = self
                    .dependencies(&output.depends_on, &output.header)?
                    .with(&self.require(&output.preconditions, purpose)?)
                    .with(&self.here().after)
                    .order_only();
                let value = self.eval(&output.value)?.secret_if(output.sensitive).with_origins(&after);
                if self.here().caller.is_some() {
                    self.budget.allow(&value).map_err(Fault::excess(&output.header))?;
                    return Ok(Answer::Is(value));
                }
                self.hand_over(&value, &output.header)?;
                Ok(Answer::Exports { name: output.name.clone(), value })
            }
            Task::Shared(position) => {
                let outcome = self.eval(&module.shared[position]);
                if self.budget.is_spent() {
                    return outcome.map(Answer::Is);
                }
                // A fault is for those who use the expression to report, or to catch.
                if self.missing.is_empty() {
                    self.graph.modules[self.module].shared[position] = Memo::Done(outcome);
                }
                Ok(Answer::Is(Value::null()))
            }
        }
    }
}
