//! What one folder of stack files declares.

use std::sync::Arc;

use cofferdam_model::{
    InstanceAddr, Mode, Move, Options, Path, Place, ProviderAddr, ProviderSource, Removal, Value,
};
use foldhash::HashMap;

use crate::ir::Expr;
use crate::limits::Budget;
use crate::types::Type;

/// Holds nothing of any one instance of the module, so that all of them can share it.
#[derive(Default)]
pub(crate) struct Module {
    /// By the text of a reference, such as `var.region`.
    pub names: HashMap<String, (Named, Place)>,
    pub variables: Vec<Variable>,
    /// The variables that have no default.
    pub required: Vec<usize>,
    pub validations: Vec<Validation>,
    pub locals: Vec<Local>,
    /// Outside the root, only names for what each call passes.
    pub providers: Vec<Provider>,
    pub blocks: Vec<Block>,
    pub calls: Vec<Call>,
    pub outputs: Vec<Output>,
    pub shared: Vec<Expr>,
    pub moves: Vec<Move>,
    pub removals: Vec<Removal>,
    pub undeclared: Vec<Undeclared>,
    pub import_targets: Vec<ImportTarget>,
    /// The position of each target, by its route.
    pub import_routes: HashMap<Vec<usize>, usize>,
    /// The levels of calls below this module.
    pub nesting: usize,
    /// The calls, moves and removals below this module, counted once for each way to them.
    pub unfolded: usize,
}

/// What a name in a module stands for.
#[derive(Clone, Copy)]
pub(crate) enum Named {
    Variable(usize),
    Local(usize),
    Block(usize, Option<Repeat>),
    Call(usize, Option<Repeat>),
    Output(usize),
}

/// A `module` block.
pub(crate) struct Call {
    pub name: Arc<str>,
    pub module: Arc<Module>,
    pub repeat: Option<(Repeat, Expr)>,
    pub inputs: Arguments,
    /// From the position of a variable to that of its input.
    pub given: HashMap<usize, usize>,
    /// For each of the module's providers, the caller's that it stands for.
    pub providers: Vec<usize>,
    pub depends_on: Vec<Dependency>,
}

/// The `import` blocks that point at one `resource` block.
pub(crate) struct ImportTarget {
    /// The positions of the calls that lead to the block, and then its own.
    pub route: Vec<usize>,
    pub imports: Vec<Import>,
}

pub(crate) struct Import {
    pub for_each: Option<Expr>,
    /// One for each step of the route.
    pub keys: Vec<Option<Expr>>,
    pub id: Expr,
    /// Of `to`.
    pub place: Place,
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
    /// Its position among the module's validations, if it has any.
    pub validation: Option<usize>,
}

/// The `validation` blocks of one variable.
pub(crate) struct Validation {
    pub variable: usize,
    pub conditions: Vec<Condition>,
}

pub(crate) struct Condition {
    pub test: Expr,
    pub message: Expr,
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
    pub preconditions: Vec<Condition>,
    /// These bind `self`, after `count` or `each`.
    pub postconditions: Vec<Condition>,
}

/// The arguments that a block hands to its provider or module.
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
    /// A call, or one instance of it.
    Module(usize, Option<Box<Expr>>),
    /// A variable, a local or a module's output, which stands for whatever it came from.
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
    pub preconditions: Vec<Condition>,
}

impl Module {
    /// How many things each instance of it keeps track of.
    pub fn parts(&self) -> usize {
        let values = self.variables.len() + self.locals.len() + self.outputs.len() + self.shared.len();
        values + self.validations.len() + self.providers.len() + self.blocks.len() + self.calls.len()
    }

    /// Visits this module and those below it, with the names of the calls that lead to each.
    pub fn visit(&self, within: &mut Vec<Arc<str>>, each: &mut impl FnMut(&Module, &[Arc<str>])) {
        each(self, within);
        for call in &self.calls {
            within.push(call.name.clone());
            call.module.visit(within, each);
            within.pop();
        }
    }

    /// How each step of an [`ImportTarget::route`] repeats.
    pub fn repeats_along(&self, route: &[usize]) -> Vec<Option<Repeat>> {
        let how = |repeat: &Option<(Repeat, Expr)>| repeat.as_ref().map(|(how, _)| *how);
        let [call, rest @ ..] = route else { return Vec::new() };
        if rest.is_empty() {
            return vec![how(&self.blocks[*call].repeat)];
        }
        let call = &self.calls[*call];
        [vec![how(&call.repeat)], call.module.repeats_along(rest)].concat()
    }
}

impl Call {
    pub fn argument(&self, variable: usize) -> Option<&Argument> {
        self.given.get(&variable).map(|position| &self.inputs.entries[*position])
    }
}

impl Variable {
    /// What the variable is when given `value`, or why it cannot be.
    pub fn accept(&self, value: &Value, budget: &mut Budget) -> Result<Value, String> {
        if value.is_null() && !self.nullable {
            let default = self.default.clone().ok_or("it is null, and the variable is not nullable")?;
            return Ok(default.with_marks(&value.marks()));
        }
        budget.allow(value).map_err(|excess| excess.at(&self.header).summary.clone())?;
        let fitted = self.constraint.as_ref().unwrap_or(&Type::Any).fit(value, budget);
        fitted.map_err(|misfit| misfit.describe(self.sensitive || value.contains_secret()))
    }
}
