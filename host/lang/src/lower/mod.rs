//! From syntax trees to a [`Module`], with every reference resolved and every static error found.

mod block;
mod call;
mod conditions;
mod expression;
mod import;
mod lifecycle;
mod omitted;
mod provider;
mod refactoring;
mod reference;
mod resource;
mod template;
mod variable;

use std::sync::Arc;

use cofferdam_model::{Diagnostic, Diagnostics, Mode, Place, ProviderAddr, SourceFile, Value};
use foldhash::HashMap;
use hcl_edit::Span;
use hcl_edit::expr::Expression;
use hcl_edit::structure::{Attribute, Block, Body, Structure};
use hcl_edit::template::Template;

use crate::eval;
use crate::folders::ROOT;
use crate::ir::Expr;
use crate::limits::Budget;
use crate::module::{Local, Module, Named, Output};

const BLOCK_TYPES: [&str; 10] =
    ["resource", "data", "module", "variable", "locals", "provider", "output", "import", "moved", "removed"];

/// What lies around the files of one folder.
#[derive(Default)]
pub(crate) struct Setting {
    /// From the stack's folder.
    pub folder: Arc<str>,
    pub stage: Arc<str>,
    /// The modules that loaded, by the text of their `source`.
    pub sources: HashMap<String, Arc<Module>>,
    /// Whether an `import` may lack its `resource` block.
    pub generating: bool,
}

/// A declaration whose name is recorded, and whose body waits until all names are.
enum Pending<'a> {
    Variable(&'a Block),
    Local(&'a Attribute),
    Resource(&'a Block, Mode),
    Call(&'a Block, usize),
    Output(&'a Block),
    Refactoring(&'a Block),
    Provider(&'a Block),
}

struct Lowerer<'a> {
    file: Arc<SourceFile>,
    module: Module,
    setting: Setting,
    /// The module of each call, if it loaded.
    called: Vec<Option<Arc<Module>>>,
    /// The `to` of each import that has no `resource` block.
    undeclared: HashMap<String, Place>,
    providers: HashMap<ProviderAddr, usize>,
    /// The names bound around the current expression, outermost first.
    bound: Vec<String>,
    /// The outermost of `bound` that the current expression has used.
    outermost_used: usize,
    /// The splats around the current expression.
    splats: usize,
    /// Whether references and calls are refused.
    constant: bool,
    /// Whether this is inside a `validation` block.
    validating: bool,
    /// Whether this is a template apart from any stack file, which sees only `bound`.
    detached: bool,
    budget: &'a mut Budget,
    errors: Diagnostics,
}

/// Lowers the stack files of one folder, of which there must be one. Fails without an error if the
/// only fault is in a module that it calls.
pub(crate) fn module(
    files: &[(Arc<SourceFile>, Body)],
    setting: Setting,
    budget: &mut Budget,
) -> Result<Module, Diagnostics> {
    let mut lowerer = Lowerer { setting, ..Lowerer::new(&files[0].0, budget) };
    let mut pending = Vec::new();
    let mut counts = Counts::default();
    for (file, body) in files {
        lowerer.file = file.clone();
        for structure in body {
            lowerer.declare(structure, &mut counts, &mut |item| pending.push((file, item)));
        }
    }
    // Resources look up providers, and imports look up resources.
    pending.sort_by_key(|(_, item)| match item {
        Pending::Provider(_) => 0,
        Pending::Refactoring(_) => 2,
        _ => 1,
    });
    for (file, item) in pending {
        lowerer.file = file.clone();
        lowerer.define(item);
    }
    if lowerer.errors.is_empty() && lowerer.called.iter().all(Option::is_some) {
        return Ok(lowerer.module);
    }
    let position = |error: &Diagnostic| error.place.as_ref().map(|at| (at.file.name.clone(), at.span.start));
    lowerer.errors.sort_by_cached_key(position);
    Err(lowerer.errors)
}

/// The value of an expression that may not refer to anything or call functions.
pub(crate) fn constant(
    file: &Arc<SourceFile>,
    expression: &Expression,
    budget: &mut Budget,
) -> Result<Value, Diagnostic> {
    let mut lowerer = Lowerer::new(file, budget);
    lowerer.constant = true;
    let lowered = lowerer.expression(expression);
    match lowerer.errors.into_iter().next() {
        Some(error) => Err(error),
        None => eval::constant(&lowered, budget),
    }
}

/// A template whose only names are `variables`, with the module that holds its shared parts.
pub(crate) fn template(
    file: &Arc<SourceFile>,
    syntax: &Template,
    variables: Vec<String>,
    budget: &mut Budget,
) -> Result<(Module, Expr), Diagnostic> {
    let mut lowerer = Lowerer { bound: variables, detached: true, ..Lowerer::new(file, budget) };
    let place = Place::new(file, 0..0);
    let form = lowerer.template(syntax, template::Quoting::Heredoc { indented: false }, &place);
    lowerer.errors.into_iter().next().map_or(Ok((lowerer.module, Expr { form, place })), Err)
}

pub(crate) fn place_in(file: &Arc<SourceFile>, syntax: &impl Span) -> Place {
    Place::new(file, syntax.span().unwrap_or_default())
}

/// How many of each have been declared, which is the position that the next will be defined at.
#[derive(Default)]
struct Counts {
    variables: usize,
    locals: usize,
    blocks: usize,
    outputs: usize,
}

impl<'a> Lowerer<'a> {
    fn new(file: &Arc<SourceFile>, budget: &'a mut Budget) -> Self {
        Lowerer {
            file: file.clone(),
            module: Module::default(),
            setting: Setting::default(),
            called: Vec::new(),
            undeclared: HashMap::default(),
            providers: HashMap::default(),
            bound: Vec::new(),
            outermost_used: usize::MAX,
            splats: 0,
            constant: false,
            validating: false,
            detached: false,

            budget,
            errors: Vec::new(),
        }
    }

    fn is_root(&self) -> bool {
        *self.setting.folder == *ROOT
    }

    fn place(&self, syntax: &impl Span) -> Place {
        place_in(&self.file, syntax)
    }

    fn refuse(&mut self, place: Place, summary: impl Into<String>, help: impl Into<String>) {
        self.errors.push(Diagnostic::error(summary).at(place).with_help(help));
    }

    fn declare<'s>(
        &mut self,
        structure: &'s Structure,
        counts: &mut Counts,
        add: &mut impl FnMut(Pending<'s>),
    ) {
        let block = match structure {
            Structure::Block(block) => block,
            Structure::Attribute(attribute) => {
                let summary = format!("`{}` is set outside any block", attribute.key.as_str());
                let help = "Put it in `locals { }`, or in vars.hcl if it is the value of a variable.";
                return self.refuse(self.place(&attribute.key), summary, help);
            }
        };
        let next = |count: &mut usize| std::mem::replace(count, *count + 1);
        let keyword = block.ident.as_str();
        let labels: &[&str] = match keyword {
            "resource" | "data" => &["TYPE", "NAME"],
            "variable" | "provider" | "output" | "module" => &["NAME"],
            _ if BLOCK_TYPES.contains(&keyword) => &[],
            _ => return self.unknown_block(block, &BLOCK_TYPES),
        };
        if !self.has_labels(block, labels) {
            return;
        }
        let header = self.header(block);
        let label = |position: usize| block.labels[position].as_str();
        match keyword {
            "variable" => {
                self.name(format!("var.{}", label(0)), Named::Variable(next(&mut counts.variables)), header);
                add(Pending::Variable(block));
            }
            "locals" => {
                block.body.blocks().for_each(|nested| self.nested_input(nested));
                for attribute in block.body.attributes() {
                    let name = format!("local.{}", attribute.key.as_str());
                    self.name(name, Named::Local(next(&mut counts.locals)), self.place(&attribute.key));
                    add(Pending::Local(attribute));
                }
            }
            "resource" | "data" => {
                let (mode, prefix) =
                    if keyword == "data" { (Mode::Data, "data.") } else { (Mode::Managed, "") };
                let named =
                    Named::Block(next(&mut counts.blocks), resource::repeat_of(block).map(|(how, _)| how));
                self.name(format!("{prefix}{}.{}", label(0), label(1)), named, header);
                add(Pending::Resource(block, mode));
            }
            "module" => {
                let (position, module) = (self.called.len(), self.source_of(block));
                self.called.push(module);
                let named = Named::Call(position, resource::repeat_of(block).map(|(how, _)| how));
                self.name(format!("module.{}", label(0)), named, header);
                add(Pending::Call(block, position));
            }
            "output" => {
                self.name(
                    format!("output \"{}\"", label(0)),
                    Named::Output(next(&mut counts.outputs)),
                    header,
                );
                add(Pending::Output(block));
            }
            "provider" => add(Pending::Provider(block)),
            _ => add(Pending::Refactoring(block)),
        }
    }

    fn name(&mut self, name: String, named: Named, place: Place) {
        match self.module.names.get(&name) {
            Some((_, first)) => self.errors.push(declared_twice(&name, place, first)),
            None => drop(self.module.names.insert(name, (named, place))),
        }
    }

    fn define(&mut self, item: Pending) {
        match item {
            Pending::Variable(block) => self.variable(block),
            Pending::Local(attribute) => {
                let (header, value) = (self.place(&attribute.key), self.expression(&attribute.value));
                self.module.locals.push(Local { name: attribute.key.as_str().into(), header, value });
            }
            Pending::Provider(block) => self.provider(block),
            Pending::Resource(block, mode) => self.resource(block, mode),
            Pending::Call(block, position) => self.module_call(block, position),
            Pending::Output(block) => self.output(block),
            Pending::Refactoring(block) => self.refactoring(block),
        }
    }

    fn output(&mut self, block: &Block) {
        self.allow_only(block, &["value", "description", "sensitive", "depends_on"], &["precondition"]);
        let preconditions = self.conditions(block, "precondition");
        self.text_setting(block, "description");
        let sensitive = self.flag(block, "sensitive").unwrap_or(false);
        let depends_on = self.depends_on(block);
        if let Some(value) = self.required(block, "value") {
            let (name, value) = (block.labels[0].as_str().into(), self.expression(value));
            self.module.outputs.push(Output {
                name,
                header: self.header(block),
                value,
                sensitive,
                depends_on,
                preconditions,
            });
        }
    }
}

fn declared_twice(name: &str, place: Place, first: &Place) -> Diagnostic {
    Diagnostic::error(format!("`{name}` is declared twice"))
        .at(place)
        .with_related(first.clone(), "first declared here")
        .with_help("Rename or remove one of them.")
}
