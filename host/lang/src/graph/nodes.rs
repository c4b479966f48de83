//! The nodes that exist so far, and what is known about each module instance.

use std::sync::Arc;

use cofferdam_model::{BlockAddr, InstanceAddr, Key, Loader, ModulePath, NodeId, Origins, Value};

use crate::eval::Outcome;
use crate::module::Module;

pub(crate) struct Graph<'s> {
    /// By [`NodeId`].
    pub nodes: Vec<Node>,
    pub modules: Vec<ModuleInstance<'s>>,
    /// Absent where only constants are evaluated.
    pub loader: Option<&'s dyn Loader>,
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
    Local(usize),
    /// Declares a block's only instance, or expands to its instances.
    Block(usize),
    /// A block, and a position among its instances.
    Instance(usize, usize),
    /// All of a repeated block's instances as one value.
    Group(usize),
    Output(usize),
    Shared(usize),
}

/// One use of a module. Names in its expressions resolve to its own nodes.
pub(crate) struct ModuleInstance<'s> {
    pub module: &'s Module,
    pub variables: Vec<Value>,
    pub blocks: Vec<BlockState>,
    pub shared: Vec<Memo>,
    /// Its providers, locals, blocks and outputs, in that order.
    pub nodes: std::ops::Range<u32>,
}

pub(crate) struct BlockState {
    pub address: Arc<BlockAddr>,
    pub expansion: Option<Expansion>,
    /// What every `depends_on` that names the whole block shares.
    pub as_dependency: Option<Origins>,
}

pub(crate) struct Expansion {
    pub instances: Instances,
    /// Those of whatever decided the keys.
    pub origins: Origins,
    /// The nodes of the instances follow this one.
    pub group: NodeId,
}

pub(crate) enum Instances {
    Counted(usize),
    /// Each key and its `each.value`, sorted by key.
    Named(Vec<(Arc<str>, Value)>),
    /// In validation, one instance that stands for any.
    Sample,
}

/// How far a shared expression has got.
#[derive(Clone)]
pub(crate) enum Memo {
    Untried,
    Waiting(NodeId),
    Done(Outcome),
}

impl<'s> Graph<'s> {
    pub fn new(loader: Option<&'s dyn Loader>) -> Self {
        Graph { nodes: Vec::new(), modules: Vec::new(), loader }
    }

    pub fn add(&mut self, module: usize, task: Task) -> NodeId {
        self.nodes.push(Node { module, task });
        NodeId(self.nodes.len() as u32 - 1)
    }

    /// Adds an instance of a module with its nodes, and gives its position.
    pub fn instantiate(&mut self, module: &'s Module, path: ModulePath, variables: Vec<Value>) -> usize {
        let (position, first) = (self.modules.len(), self.nodes.len() as u32);
        let tasks = ((0..module.providers.len()).map(Task::Provider))
            .chain((0..module.locals.len()).map(Task::Local))
            .chain((0..module.blocks.len()).map(Task::Block))
            .chain((0..module.outputs.len()).map(Task::Output));
        self.nodes.extend(tasks.map(|task| Node { module: position, task }));
        let blocks = module.blocks.iter().map(|block| {
            let (type_name, name) = (block.type_name.clone(), block.name.clone());
            let address = Arc::new(BlockAddr { module: path.clone(), mode: block.mode, type_name, name });
            BlockState { address, expansion: None, as_dependency: None }
        });
        self.modules.push(ModuleInstance {
            module,
            variables,
            blocks: blocks.collect(),
            shared: vec![Memo::Untried; module.shared.len()],
            nodes: first..self.nodes.len() as u32,
        });
        position
    }
}

impl ModuleInstance<'_> {
    pub fn provider(&self, position: usize) -> NodeId {
        NodeId(self.nodes.start + position as u32)
    }

    pub fn local(&self, position: usize) -> NodeId {
        self.provider(self.module.providers.len() + position)
    }

    pub fn block(&self, position: usize) -> NodeId {
        self.local(self.module.locals.len() + position)
    }
}

impl BlockState {
    pub fn instance(&self, position: usize) -> InstanceAddr {
        let key = match self.expansion.as_ref().map(|expansion| &expansion.instances) {
            Some(Instances::Counted(_)) => Key::Index(position as u64),
            Some(Instances::Named(entries)) => Key::Name(entries[position].0.clone()),
            Some(Instances::Sample) | None => Key::Single,
        };
        InstanceAddr { block: self.address.clone(), key }
    }
}

impl Expansion {
    pub fn node(&self, position: usize) -> NodeId {
        NodeId(self.group.0 + 1 + position as u32)
    }

    /// The key and value that an instance's expressions see.
    pub fn bindings(&self, position: usize) -> Vec<Value> {
        match &self.instances {
            Instances::Counted(_) => vec![position.into(), Value::null()],
            Instances::Named(entries) => {
                let (key, value) = &entries[position];
                vec![Value::from(key.clone()).with_origins(&self.origins), value.clone()]
            }
            Instances::Sample => vec![Value::unknown().with_origins(&self.origins); 2],
        }
    }
}

impl Instances {
    pub fn len(&self) -> usize {
        match self {
            Instances::Counted(count) => *count,
            Instances::Named(entries) => entries.len(),
            Instances::Sample => 1,
        }
    }
}
