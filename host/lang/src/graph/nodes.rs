//! The nodes that exist so far, and what is known about each module instance.

use std::sync::{Arc, Mutex};

use cofferdam_model::{BlockAddr, InstanceAddr, Key, Loader, ModulePath, NodeId, Origins, Scope, Value};
use foldhash::HashMap;

use super::Expansion;
use super::imports::ImportTable;
use crate::assets::Assets;
use crate::eval::Outcome;
use crate::module::Module;

pub(crate) struct Graph<'s> {
    /// By [`NodeId`].
    pub nodes: Vec<Node>,
    pub modules: Vec<ModuleInstance<'s>>,
    /// The values of the root's variables.
    pub variables: &'s [Value],
    /// For each of the root's import targets.
    pub imports: Vec<ImportTable>,
    /// The [`Task::Unchecked`] nodes so far, by module instance, block and position.
    pub unchecked: HashMap<(usize, usize, usize), NodeId>,
    /// Absent where only constants are evaluated.
    pub loader: Option<&'s dyn Loader>,
    pub assets: Option<&'s Mutex<Assets>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Node {
    pub module: usize,
    pub task: Task,
}

/// Numbers are positions in the lists of the node's [`Module`].
#[derive(Clone, Copy)]
pub(crate) enum Task {
    Provider(usize),
    Variable(usize),
    /// Gives a variable's value to all but validations.
    Validation(usize),
    Local(usize),
    /// Declares a block's only instance, or expands to its instances.
    Block(usize),
    /// A block, and a position among its instances.
    Instance(usize, usize),
    /// Declares an instance whose own node goes on to check its postconditions.
    Unchecked(usize, usize),
    /// All of the instances of a repeated block or call as one value.
    Group(Owner),
    /// Expands to the nodes of a call's module instances.
    Call(usize),
    /// The module instance's outputs as one value.
    Outputs,
    /// Settles after everything in the module instance.
    Finished,
    /// Settles after everything in all of a call's instances.
    CallFinished(usize),
    /// Lists the instances that are imported into one block.
    Imports(usize),
    /// Checks that those instances exist.
    ImportCheck(usize),
    Output(usize),
    Shared(usize),
}

/// One use of a module. Names in its expressions resolve to its own nodes.
pub(crate) struct ModuleInstance<'s> {
    pub module: &'s Module,
    pub path: ModulePath,
    /// Absent at the root.
    pub caller: Option<Caller>,
    /// For each of the module's providers, its position among the root's.
    pub providers: Vec<usize>,
    /// What everything in it comes after: `depends_on`, `count` and `for_each` of the calls around it.
    pub after: Origins,
    pub blocks: Vec<BlockState>,
    pub calls: Vec<CallState>,
    pub shared: Vec<Memo>,
    nodes: std::ops::Range<u32>,
    /// How many of its nodes, being providers or variables, come before its locals.
    locals_from: usize,
}

/// The module instance and call that made a module instance, and its position among the call's.
#[derive(Clone, Copy)]
pub(crate) struct Caller {
    pub module: usize,
    pub call: usize,
    pub position: usize,
}

/// What can have instances.
#[derive(Clone, Copy)]
pub(crate) enum Owner {
    Block(usize),
    Call(usize),
}

/// `first` and `finished` are set together with `expansion`.
pub(crate) struct CallState {
    pub expansion: Option<Expansion>,
    /// The first of its module instances, which are consecutive.
    pub first: usize,
    pub finished: NodeId,
    /// What every `depends_on` that names the whole call shares.
    pub as_dependency: Option<Origins>,
}

pub(crate) struct BlockState {
    pub address: Arc<BlockAddr>,
    pub expansion: Option<Expansion>,
    /// What every `depends_on` that names the whole block shares.
    pub as_dependency: Option<Origins>,
}

/// How far a shared expression has got.
#[derive(Clone)]
pub(crate) enum Memo {
    Untried,
    Waiting(NodeId),
    Done(Outcome),
}

impl<'s> Graph<'s> {
    pub fn new(root: &'s Module, variables: &'s [Value], loader: Option<&'s dyn Loader>) -> Self {
        let imports = root.import_targets.iter().map(|_| ImportTable::new()).collect();
        let mut graph = Graph {
            nodes: Vec::new(),
            modules: Vec::new(),
            variables,
            imports,
            unchecked: HashMap::default(),
            loader,
            assets: None,
        };
        graph.instantiate(root, ModulePath::root(), None, (0..root.providers.len()).collect(), Origins::NONE);
        graph
    }

    pub fn add(&mut self, module: usize, task: Task) -> NodeId {
        self.nodes.push(Node { module, task });
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn instantiate_call(&mut self, caller: Caller, key: Key, after: Origins) -> &ModuleInstance<'s> {
        let outer = &self.modules[caller.module];
        let call = &outer.module.calls[caller.call];
        let providers = call.providers.iter().map(|position| outer.providers[*position]).collect();
        self.instantiate(
            &call.module,
            outer.path.child(call.name.clone(), key),
            Some(caller),
            providers,
            after,
        )
    }

    fn instantiate(
        &mut self,
        module: &'s Module,
        path: ModulePath,
        caller: Option<Caller>,
        providers: Vec<usize>,
        after: Origins,
    ) -> &ModuleInstance<'s> {
        let (position, first) = (self.modules.len(), self.nodes.len() as u32);
        let (configured, passed) =
            if caller.is_none() { (module.providers.len(), 0) } else { (0, module.variables.len()) };
        let tasks = ((0..configured).map(Task::Provider))
            .chain((0..passed).map(Task::Variable))
            .chain((0..module.locals.len()).map(Task::Local))
            .chain((0..module.blocks.len()).map(Task::Block))
            .chain((0..module.calls.len()).map(Task::Call))
            .chain((0..module.outputs.len()).map(Task::Output))
            .chain((0..module.import_targets.len()).map(Task::Imports))
            .chain((0..module.import_targets.len()).map(Task::ImportCheck))
            .chain((0..module.validations.len()).map(Task::Validation))
            .chain([Task::Finished]);
        self.nodes.extend(tasks.map(|task| Node { module: position, task }));
        let blocks = module.blocks.iter().map(|block| {
            let (type_name, name) = (block.type_name.clone(), block.name.clone());
            let address = Arc::new(BlockAddr { module: path.clone(), mode: block.mode, type_name, name });
            BlockState { address, expansion: None, as_dependency: None }
        });
        let unexpanded =
            |_| CallState { expansion: None, first: 0, finished: NodeId(0), as_dependency: None };
        self.modules.push(ModuleInstance {
            module,
            blocks: blocks.collect(),
            calls: module.calls.iter().map(unexpanded).collect(),
            shared: vec![Memo::Untried; module.shared.len()],
            path,
            caller,
            providers,
            after,
            nodes: first..self.nodes.len() as u32,
            locals_from: configured + passed,
        });
        &self.modules[position]
    }
}

impl ModuleInstance<'_> {
    fn nth(&self, position: usize) -> NodeId {
        NodeId(self.nodes.start + position as u32)
    }

    /// At the root only.
    pub fn provider(&self, position: usize) -> NodeId {
        self.nth(position)
    }

    /// Outside the root only.
    pub fn variable(&self, position: usize) -> NodeId {
        self.nth(position)
    }

    pub fn local(&self, position: usize) -> NodeId {
        self.nth(self.locals_from + position)
    }

    pub fn node(&self, owner: Owner) -> NodeId {
        match owner {
            Owner::Block(position) => self.local(self.module.locals.len() + position),
            Owner::Call(position) => self.node(Owner::Block(self.module.blocks.len() + position)),
        }
    }

    pub fn output(&self, position: usize) -> NodeId {
        self.node(Owner::Call(self.module.calls.len() + position))
    }

    pub fn imports(&self, target: usize) -> NodeId {
        self.output(self.module.outputs.len() + target)
    }

    pub fn validation(&self, position: usize) -> NodeId {
        self.imports(2 * self.module.import_targets.len() + position)
    }

    pub fn finished(&self) -> NodeId {
        NodeId(self.nodes.end - 1)
    }

    /// The nodes that are evaluated whether or not anything needs them.
    pub fn offered(&self) -> impl Iterator<Item = NodeId> + use<> {
        (self.nodes.start..self.finished().0).map(NodeId)
    }

    pub fn expansion(&self, owner: Owner) -> Option<&Expansion> {
        match owner {
            Owner::Block(block) => self.blocks[block].expansion.as_ref(),
            Owner::Call(call) => self.calls[call].expansion.as_ref(),
        }
    }

    pub fn scope(&self, owner: Owner) -> Scope {
        match owner {
            Owner::Block(block) => Scope::Block(self.blocks[block].address.clone()),
            Owner::Call(call) => {
                Scope::Module(self.path.child(self.module.calls[call].name.clone(), Key::Single))
            }
        }
    }
}

impl BlockState {
    pub fn instance(&self, position: usize) -> InstanceAddr {
        let key = self.expansion.as_ref().map_or(Key::Single, |expansion| expansion.instances.key(position));
        InstanceAddr { block: self.address.clone(), key }
    }
}
