//! Answers the engine's questions about nodes.

mod declare;
mod expand;
mod locate;
mod nodes;
mod undeclared;

use cofferdam_model::{
    Answer, Evaluation, ModulePath, NodeId, Path, Place, ProviderSpec, Purpose, Results, Role, Scope, Value,
};

pub(crate) use nodes::{Expansion, Graph, Instances, Memo, ModuleInstance, Node, Task};
pub use undeclared::UndeclaredImport;

use crate::BoundStack;
use crate::eval::{Interpreter, Outcome};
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
        let mut graph = Graph::new(Some(&*bound.stack.loader));
        graph.instantiate(&bound.stack.root, ModulePath::root(), bound.values.clone());
        Unfolding { graph, budget: Budget::new(bound.stack.limits), purpose, failures: 0 }
    }

    fn node(&self, node: NodeId) -> (&ModuleInstance<'s>, Task) {
        let Node { module, task } = self.graph.nodes[node.0 as usize];
        (&self.graph.modules[module], task)
    }
}

impl Evaluation for Unfolding<'_> {
    fn roots(&mut self) -> Vec<NodeId> {
        self.graph.modules[0].nodes.clone().map(NodeId).collect()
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
        outcome.unwrap_or_else(|fault| match task {
            Task::Instance(block, position) => Answer::Fails(
                fault.diagnostic.about(&self.graph.modules[module].blocks[block].instance(position)).into(),
            ),
            _ => Answer::Fails(fault.diagnostic.into()),
        })
    }

    fn role(&self, node: NodeId) -> Role {
        match self.node(node) {
            (_, Task::Provider(_)) => Role::Provider,
            (here, Task::Block(block)) => Role::Holds(Scope::Block(here.blocks[block].address.clone())),
            (here, Task::Instance(block, position)) => {
                Role::Holds(Scope::of(&here.blocks[block].instance(position)))
            }
            _ => Role::Value,
        }
    }

    fn label(&self, node: NodeId) -> String {
        let (here, task) = self.node(node);
        match task {
            Task::Provider(position) => format!("provider.{}", here.module.providers[position].address),
            Task::Local(position) => format!("local.{}", here.module.locals[position].name),
            Task::Block(block) | Task::Group(block) => here.blocks[block].address.to_string(),
            Task::Instance(block, position) => here.blocks[block].instance(position).to_string(),
            Task::Output(position) => format!("output.{}", here.module.outputs[position].name),
            Task::Shared(position) => format!("the expression at {}", here.module.shared[position].place),
        }
    }

    fn locate(&self, node: NodeId, path: &Path) -> Option<Place> {
        let (here, task) = self.node(node);
        Some(locate::in_task(here.module, task, path).clone())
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
                None => self.declare(block, 0),
            },
            Task::Instance(block, position) => self.declare(block, position),
            Task::Group(block) => Ok(Answer::Is(self.group(block))),
            Task::Output(position) => {
                let output = &module.outputs[position];
                let after = self.dependencies(&output.depends_on, &output.header)?.order_only();
                let value = self.eval(&output.value)?.secret_if(output.sensitive).with_origins(&after);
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
