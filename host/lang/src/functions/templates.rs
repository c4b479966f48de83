//! Templates that are read or made during evaluation.

use std::sync::Arc;

use cofferdam_model::{Diagnostic, Kind, Results, SourceFile, Value};
use foldhash::HashMap;

use super::files::read;
use super::{Call, Function, Parameter, Reads, Returned, Stop, TEXT, Takes, function, text};
use crate::eval::{Fault, Interpreter};
use crate::graph::Graph;
use crate::ir::Expr;
use crate::limits::Excess;
use crate::module::Module;
use crate::{lower, syntax};

/// Each level may use as much of the thread's stack as a whole stack file does.
const MOST_NESTED: usize = 8;
/// Parsing takes about this many steps for each byte.
const STEPS_TO_PARSE: usize = 8;
/// Searching this many variables for a name takes about a step for each byte of the reference.
const NAMES_PER_STEP: usize = 16;
const STEPS_TO_START: usize = 50;

/// The variables keep their own marks, which the template's expressions carry as any others do.
const VARIABLES: Parameter = Parameter(Takes::Map, Reads::Elements);

pub(super) const FUNCTIONS: &[Function] = &[
    function("templatefile", &[TEXT, VARIABLES], Kind::Any, |call, args| render(call, args, Source::File)),
    function("templatestring", &[TEXT, VARIABLES], Kind::Any, |call, args| render(call, args, Source::Text)),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    File,
    Text,
}

type Template = Arc<(Module, Expr)>;

/// The templates of one evaluation.
#[derive(Default)]
pub(crate) struct Templates {
    /// By path or text, and the variables' names: every instance of a block renders the same one.
    parsed: HashMap<(Source, String, Vec<String>), Template>,
    nested: usize,
}

fn faulty(diagnostic: Diagnostic) -> Stop {
    Stop::InTemplate(Fault { diagnostic, marks: Default::default(), fatal: false })
}

fn parse(call: &mut Call, args: &[Value], source: Source, names: Vec<String>) -> Returned<Template> {
    call.budget.spend_bytes(names.iter().map(String::len).sum())?;
    let key = (source, text(&args[0]).to_owned(), names);
    if let Some(template) = call.budget.templates.parsed.get(&key) {
        return Ok(template.clone());
    }
    let (_, written, names) = &key;
    let file = match source {
        Source::File => {
            SourceFile::decode(written.trim_start_matches("./"), &read(call, args)?).map_err(faulty)?
        }
        Source::Text => SourceFile::new("(template)", written),
    };
    call.budget.spend(file.text.len().saturating_mul(STEPS_TO_PARSE + names.len() / NAMES_PER_STEP))?;
    let syntax = syntax::parse_template(&file).map_err(faulty)?;
    let template = Arc::new(lower::template(&file, &syntax, names.clone(), call.budget).map_err(faulty)?);
    call.budget.templates.parsed.insert(key, template.clone());
    Ok(template)
}

fn render(call: &mut Call, args: &[Value], source: Source) -> Returned {
    call.budget.spend(STEPS_TO_START)?;
    if call.budget.templates.nested == MOST_NESTED {
        return Err(Excess::Templates(MOST_NESTED).into());
    }
    let (names, bound) = args[1].entries().map(|(name, value)| (name.to_string(), value)).unzip();
    let (module, expr) = &*parse(call, args, source, names)?;
    call.budget.spend_values(module.shared.len())?;
    let (mut graph, results) = (Graph::new(module, &[], call.loader), Results::default());
    graph.assets = call.assets;
    call.budget.templates.nested += 1;
    let mut interpreter = Interpreter::new(&mut graph, call.budget, &results, 0);
    interpreter.terse = true;
    let outcome = interpreter.eval_in(0, bound, expr);
    call.budget.templates.nested -= 1;
    outcome.map_err(Stop::InTemplate)
}
