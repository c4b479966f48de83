//! Working out the value of an expression.
//!
//! A result that the engine does not have yet reads as unknown and is noted, so that one attempt
//! finds as many of them as it can.

mod access;
mod choice;
mod loops;
mod operators;
mod reference;
mod template;

use cofferdam_model::{Diagnostic, Kind, Marks, NodeId, Place, Results, Value};

use crate::convert;
use crate::functions::{self, Function};
use crate::graph::{Graph, Owner};
use crate::ir::{Expr, Form};
use crate::limits::{Budget, Excess};
use crate::module::Module;

pub(crate) use operators::{arithmetic, whole_number};
pub(crate) use reference::Selected;

/// An error in evaluation.
#[derive(Clone)]
pub(crate) struct Fault {
    pub diagnostic: Diagnostic,
    /// The marks of what caused it, since `try` and `can` turn a fault into a value.
    pub marks: Marks,
    /// A limit was passed, which nothing may catch.
    pub fatal: bool,
}

pub(crate) type Outcome<T = Value> = Result<T, Fault>;

impl Fault {
    pub fn new(place: &Place, summary: impl Into<String>) -> Self {
        Fault {
            diagnostic: Diagnostic::error(summary).at(place.clone()),
            marks: Marks::default(),
            fatal: false,
        }
    }

    pub fn excess(place: &Place) -> impl Fn(Excess) -> Fault {
        |excess| Fault { diagnostic: excess.at(place), marks: Marks::default(), fatal: true }
    }

    pub fn marked(mut self, marks: Marks) -> Self {
        self.marks = Marks::union([self.marks, marks]);
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.diagnostic = self.diagnostic.with_help(help);
        self
    }
}

/// One attempt at one node.
pub(crate) struct Interpreter<'a, 's> {
    pub graph: &'a mut Graph<'s>,
    pub budget: &'a mut Budget,
    pub results: &'a Results,
    /// The module instance in which names are looked up.
    pub module: usize,
    /// The values of [`Form::Bound`], outermost first.
    pub bound: Vec<Value>,
    pub missing: Vec<NodeId>,
    /// Whether to skip the search for near names, because a fault would be caught or go unread.
    pub terse: bool,
}

/// Evaluates an expression that has no references or calls.
pub(crate) fn constant(expr: &Expr, budget: &mut Budget) -> Result<Value, Diagnostic> {
    let nothing = Module::default();
    let mut graph = Graph::new(&nothing, &[], None);
    Interpreter::new(&mut graph, budget, &Results::default(), 0).eval(expr).map_err(|fault| fault.diagnostic)
}

impl<'a, 's> Interpreter<'a, 's> {
    pub fn new(
        graph: &'a mut Graph<'s>,
        budget: &'a mut Budget,
        results: &'a Results,
        module: usize,
    ) -> Self {
        Interpreter { graph, budget, results, module, bound: Vec::new(), missing: Vec::new(), terse: false }
    }

    pub fn eval(&mut self, expr: &Expr) -> Outcome {
        let place = &expr.place;
        self.budget.spend(1).map_err(Fault::excess(place))?;
        let built = match &expr.form {
            Form::Literal(value) => return Ok(value.clone()),
            Form::Bound(back) => return Ok(self.bound[self.bound.len() - 1 - back].clone()),
            Form::Variable(position) => {
                return Ok(match self.here().module.variables[*position].validation {
                    Some(validation) => self.result(self.here().validation(validation)),
                    None => self.unvalidated(*position),
                });
            }
            Form::Unvalidated(position) => return Ok(self.unvalidated(*position)),
            Form::Module { call, key, output } => return self.module_value(*call, key.as_deref(), *output),
            Form::Local(position) => return Ok(self.result(self.here().local(*position))),
            Form::Block(block) => return Ok(self.whole(Owner::Block(*block))),
            Form::Instance(block, key) => return self.instance(*block, key),
            Form::Shared(position) => return self.shared(*position),
            Form::Access(base, steps) => return self.eval(base).and_then(|base| self.access(base, steps)),
            Form::Unary(operator, operand) => return self.unary(*operator, operand),
            Form::Binary(operator, operands) => return self.binary(*operator, operands, place),
            Form::Conditional(parts) => return self.conditional(parts, place),
            Form::Try(options) => return self.first_success(options, place),
            Form::Can(attempt) => return self.can(attempt),
            Form::Tuple(items) => self.tuple(items, place),
            Form::Object(entries) => self.object(entries, place),
            Form::Template(parts) => self.template(parts, place),
            Form::Joined(list) => self.joined(list),
            Form::For(each) => self.for_expression(each, place),
            Form::Call { function, arguments, expand_last } => {
                self.call(function, arguments, *expand_last, place)
            }
        }?;
        self.budget.allow(&built).map_err(Fault::excess(place))?;
        Ok(built)
    }

    /// Evaluates to a string, number or bool, or an unknown one.
    pub fn eval_as(&mut self, expr: &Expr, kind: Kind) -> Outcome {
        let value = self.eval(expr)?;
        self.convert(value, kind, &expr.place)
    }

    /// Evaluates an expression of another module instance.
    pub fn eval_in(&mut self, module: usize, bound: Vec<Value>, expr: &Expr) -> Outcome {
        let outer = (std::mem::replace(&mut self.module, module), std::mem::replace(&mut self.bound, bound));
        let outcome = self.eval(expr);
        (self.module, self.bound) = outer;
        outcome
    }

    pub fn convert(&mut self, value: Value, kind: Kind, place: &Place) -> Outcome {
        // Whoever asks for a string goes on to read it.
        if value.as_str().is_some() {
            self.budget.spend_bytes(value.weight()).map_err(Fault::excess(place))?;
        }
        if value.kind() == kind {
            return Ok(value);
        }
        convert::primitive(&value, kind).map_err(|problem| Fault::new(place, problem).marked(value.marks()))
    }

    /// [`Value::deep_marks`], paid for.
    pub fn deep_marks(&mut self, value: &Value, place: &Place) -> Outcome<Marks> {
        self.budget.spend_bytes(value.weight()).map_err(Fault::excess(place))?;
        Ok(value.deep_marks())
    }

    fn all(&mut self, exprs: &[Expr]) -> Outcome<Vec<Value>> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    fn tuple(&mut self, items: &[Expr], place: &Place) -> Outcome {
        self.budget.spend_values(items.len()).map_err(Fault::excess(place))?;
        self.all(items).map(Value::list)
    }

    fn object(&mut self, entries: &[(Expr, Expr)], place: &Place) -> Outcome {
        self.budget.spend_values(entries.len()).map_err(Fault::excess(place))?;
        let mut shape = loops::Shape::default();
        let mut built = Vec::with_capacity(entries.len());
        for (key, value) in entries {
            let key = shape.key(self.eval_as(key, Kind::String)?);
            let value = self.eval(value)?;
            built.extend(key.map(|key| (key, value)));
        }
        Ok(shape.finish(Kind::Map, || Value::map(built)))
    }

    fn call(&mut self, function: &Function, written: &[Expr], expand_last: bool, place: &Place) -> Outcome {
        let mut arguments = self.all(written)?;
        let mut marks = Marks::default();
        if let Some(list) = arguments.pop_if(|_| expand_last) {
            marks = list.marks();
            if convert::has_unknown_shape(&list) {
                return Ok(convert::unknown(function.returns).with_marks(&marks));
            }
            let fault = |problem| Fault::new(place, problem).marked(list.marks());
            let items =
                list.as_items().ok_or_else(|| fault(convert::mismatch("a list before `...`", &list)))?;
            self.budget.spend_values(items.len()).map_err(Fault::excess(place))?;
            arguments.extend(list.items());
            function.check_count(arguments.len()).map_err(fault)?;
        }
        let place_of = |argument: Option<usize>| {
            argument
                .and_then(|position| written.get(position).or(written.last()))
                .map_or(place, |expr| &expr.place)
        };
        let result =
            functions::call(function, arguments, self.budget, self.graph.loader, self.graph.assets, place_of);
        result.map(|value| value.with_marks(&marks))
    }
}
