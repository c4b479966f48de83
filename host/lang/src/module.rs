//! What one folder of stack files declares.

use std::collections::BTreeMap;
use std::sync::Arc;

use cofferdam_model::{
    InstanceAddr, Key, Mode, Move, Options, Path, Place, ProviderAddr, ProviderSource, Removal, Value,
};

use crate::ir::Expr;
use crate::types::Type;

/// Holds nothing of any one instance of the module, so that all of them can share it.
#[derive(Default)]
pub(crate) struct Module {
    pub variables: Vec<Variable>,
    pub locals: Vec<Local>,
    pub providers: Vec<Provider>,
    pub blocks: Vec<Block>,
    pub outputs: Vec<Output>,
    pub shared: Vec<Expr>,
    pub moves: Vec<Move>,
    pub removals: Vec<Removal>,
    pub undeclared: Vec<Undeclared>,
}

/// An `import` block that has no `resource` block yet.
pub(crate) struct Undeclared {
    pub address: InstanceAddr,
    pub provider: usize,
    pub id: Expr,
    pub place: Place,
}

pub(crate) struct Variable {
    pub name: Arc<str>,
    pub header: Place,
    pub constraint: Option<Type>,
    pub default: Option<Value>,
    pub description: Option<Arc<str>>,
    pub sensitive: bool,
    pub nullable: bool,
}

pub(crate) struct Local {
    pub name: Arc<str>,
    pub header: Place,
    pub value: Expr,
}

pub(crate) struct Provider {
    pub address: ProviderAddr,
    pub source: ProviderSource,
    pub settings: Arguments,
}

/// A `resource` or `data` block.
pub(crate) struct Block {
    pub mode: Mode,
    pub type_name: Arc<str>,
    pub name: Arc<str>,
    pub provider: usize,
    pub repeat: Option<(Repeat, Expr)>,
    pub inputs: Arguments,
    pub depends_on: Vec<Dependency>,
    pub triggers: Vec<Target>,
    pub options: Arc<Options>,
    /// The `id` of each `import` block that points here.
    pub imports: BTreeMap<Key, Expr>,
}

/// The arguments that a block hands to its provider.
pub(crate) struct Arguments {
    pub header: Place,
    pub entries: Vec<Argument>,
}

pub(crate) struct Argument {
    pub name: Arc<str>,
    /// From the name to the end of the value.
    pub place: Place,
    pub value: Expr,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Repeat {
    Count,
    ForEach,
}

pub(crate) enum Dependency {
    Target(Target),
    /// A variable or local, which stands for whatever it came from.
    Value(Expr),
}

/// A block, or one instance of it, that is named rather than read.
pub(crate) struct Target {
    pub block: usize,
    pub key: Option<Expr>,
    pub attribute: Option<Path>,
}

pub(crate) struct Output {
    pub name: Arc<str>,
    pub header: Place,
    pub value: Expr,
    pub sensitive: bool,
    pub depends_on: Vec<Dependency>,
}
