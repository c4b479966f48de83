//! The seam between a stack's language and the engine.
//!
//! What a stack declares depends on results, so it is a graph that unfolds. The engine owns the work
//! queue and the results, and asks about one node at a time.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    BlockAddr, Diagnostics, InstanceAddr, Origins, Path, Place, ProviderAddr, ProviderSpec, Scope, Value,
};

/// A loaded stack with its variables set.
pub trait Evaluator: Send + Sync {
    /// Starts afresh, for one plan or one apply.
    fn start(&self, purpose: Purpose) -> Box<dyn Evaluation + '_>;

    /// The values of the root's variables, as a map.
    fn variables(&self) -> Value;

    /// The options of a resource block, if the stack has that block, whatever instances it makes.
    fn options(&self, block: &BlockAddr) -> Option<&Options>;

    /// The stack's `moved` blocks, in any order.
    fn moves(&self) -> &[Move];

    /// The stack's `removed` blocks.
    fn removals(&self) -> &[Removal];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Find mistakes without state. A block whose keys are unknown or empty is declared once, with
    /// an unknown key and value, instead of deferring or vanishing.
    Validate,
    /// Plan or apply.
    Run,
    /// Work from what is recorded, as a destroy or refresh does. Pre- and postconditions are not checked.
    Recall,
}

/// One unfolding of a stack.
pub trait Evaluation: Send {
    /// The root module's nodes. The engine may pass over some; any node must still answer when it is
    /// reached through [`Answer::Needs`] alone.
    fn roots(&mut self) -> Vec<NodeId>;

    /// Called again after [`Answer::Needs`], and never after any other answer.
    fn evaluate(&mut self, node: NodeId, results: &Results) -> Answer;

    fn role(&self, node: NodeId) -> Role;

    /// How a message names the node, such as `local.region`.
    fn label(&self, node: NodeId) -> String;

    /// Where the user wrote the input at `path`, or as near to it as can be told. With an empty path,
    /// the header of the node's block.
    fn locate(&self, node: NodeId, path: &Path) -> Option<Place>;
}

/// A node's number. An evaluation hands them out densely from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

/// What a node is for, so that the engine can choose among nodes without evaluating them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Provider,
    /// Declares, or expands to, the instances in a scope.
    Holds(Scope),
    /// Anything else: a variable, a local, an output, a group's value.
    Value,
}

/// The value that each node has settled as.
#[derive(Default)]
pub struct Results(Vec<Option<Value>>);

impl Results {
    pub fn get(&self, node: NodeId) -> Option<&Value> {
        self.0.get(node.0 as usize)?.as_ref()
    }

    pub fn settle(&mut self, node: NodeId, value: Value) {
        let index = node.0 as usize;
        if self.0.len() <= index {
            self.0.resize(index + 1, None);
        }
        self.0[index] = Some(value);
    }
}

pub enum Answer {
    /// Ask again when all of these have settled. To stay linear, name every node that is missing.
    Needs(Vec<NodeId>),
    /// These nodes exist too. This one settles as `value` at once, without waiting for them.
    Expands {
        nodes: Vec<NodeId>,
        value: Value,
    },
    /// Settles as the instance's inputs and outputs, with the instance as their origin.
    Declares(Box<Declaration>),
    /// Settles as a null that carries the settings' origins. Instances need it before they declare.
    Configures(ProviderSpec),
    Is(Value),
    /// A root output. Settles as its value.
    Exports {
        name: Arc<str>,
        value: Value,
    },
    /// The instances in `scope` cannot be listed, because `cause` is unknown. Settles as an unknown
    /// whose fate is deferred, or that of `cause` if it failed or was excluded.
    Defers {
        scope: Scope,
        cause: Value,
    },
    /// Settles as an unknown whose fate is failed.
    Fails(Diagnostics),
}

/// One instance of a resource or data source, as the stack wants it.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub address: InstanceAddr,
    pub provider: ProviderAddr,
    /// A map, with origins on its leaves.
    pub inputs: Value,
    /// What else it comes after: `depends_on`, `count`, `for_each` and its provider's settings.
    pub after: Origins,
    pub options: Arc<Options>,
    /// The id from an `import` block: a string, or unknown.
    pub import: Option<Value>,
    /// `replace_triggered_by`: a scope, and the attribute if one was named.
    pub triggers: Vec<(Scope, Option<Path>)>,
}

/// A block's `lifecycle` and `timeouts`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub prevent_destroy: bool,
    /// `None` leaves the order of a replacement to the provider.
    pub create_before_destroy: Option<bool>,
    /// `all` is the empty path.
    pub ignore_changes: Vec<Path>,
    pub retain: bool,
    pub adopt: bool,
    pub timeouts: Timeouts,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Timeouts {
    pub create: Option<Duration>,
    pub update: Option<Duration>,
    pub delete: Option<Duration>,
}

/// A `moved` block. Its addresses are relative to each instance of the module that holds it.
#[derive(Clone, Debug)]
pub struct Move {
    /// The names of the calls that lead to that module.
    pub within: Vec<Arc<str>>,
    pub from: Scope,
    pub to: Scope,
    pub place: Option<Place>,
}

/// A `removed` block. `from` is relative as in [`Move`], has no keys, and covers every key.
#[derive(Clone, Debug)]
pub struct Removal {
    pub within: Vec<Arc<str>>,
    pub from: Scope,
    /// Whether the objects are deleted, or only forgotten.
    pub destroy: bool,
    pub place: Option<Place>,
}

/// Why instances were left for a later round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeferReason {
    InstanceCountUnknown,
    ResourceConfigUnknown,
    ProviderConfigUnknown,
    AbsentPrereq,
    DeferredPrereq,
}
