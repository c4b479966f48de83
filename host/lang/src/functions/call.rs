//! The one way by which unknowns, secrets, origins and limits pass through every function.

use std::sync::Mutex;

use cofferdam_model::{Kind, Loader, Marks, Place, Value};

use super::{Function, Parameter, Reads, Returned, Takes};
use crate::assets::Assets;
use crate::convert;
use crate::eval::{Fault, Outcome};
use crate::limits::{Budget, Excess};

/// Why a function gave no value.
pub(super) enum Stop {
    /// Something that it read is unknown.
    Unknown,
    Excess(Excess),
    /// Its place is in the template.
    InTemplate(Fault),
    Refusal {
        argument: Option<usize>,
        /// Never quotes a value.
        problem: String,
        /// May quote values, and is dropped if any that were read are secret.
        detail: Option<String>,
    },
}

impl Stop {
    pub fn because(problem: impl Into<String>) -> Self {
        Stop::Refusal { argument: None, problem: problem.into(), detail: None }
    }

    pub fn argument(position: usize, problem: impl Into<String>) -> Self {
        Stop::Refusal { argument: Some(position), problem: problem.into(), detail: None }
    }

    pub fn quoting(position: usize, problem: &str, detail: impl ToString) -> Self {
        Stop::Refusal { argument: Some(position), problem: problem.into(), detail: Some(detail.to_string()) }
    }
}

impl From<Excess> for Stop {
    fn from(excess: Excess) -> Self {
        Stop::Excess(excess)
    }
}

/// What a function may use while it runs.
pub(super) struct Call<'a> {
    pub budget: &'a mut Budget,
    pub loader: Option<&'a dyn Loader>,
    pub assets: Option<&'a Mutex<Assets>>,
    /// The marks of all that has been read.
    read: Vec<Marks>,
}

impl Call<'_> {
    /// Reads the shape of a value. Functions use this on parts that their parameters leave unread.
    pub fn inspect(&mut self, value: &Value) -> Returned<()> {
        self.read.push(value.marks());
        if convert::has_unknown_shape(value) { Err(Stop::Unknown) } else { Ok(()) }
    }

    /// Asks before making text that could be far longer than the arguments.
    pub fn reserve_text(&mut self, bytes: usize) -> Returned<()> {
        Ok(self.budget.allow_weight(bytes)?)
    }

    /// Asks before making elements that could be far more than the arguments have.
    pub fn reserve_values(&mut self, count: usize) -> Returned<()> {
        self.budget.allow_weight(count.saturating_mul(size_of::<Value>()))?;
        Ok(self.budget.spend_values(count)?)
    }

    fn prepare(
        &mut self,
        position: usize,
        argument: &mut Value,
        Parameter(takes, reads): Parameter,
    ) -> Returned<()> {
        let shape = if reads == Reads::Nothing { Ok(()) } else { self.inspect(argument) };
        let expect = |kind: Kind| match convert::common_kind(kind, argument.kind()) {
            Some(_) if !argument.is_null() => Ok(()),
            _ => Err(Stop::argument(position, convert::mismatch(kind.name(), argument))),
        };
        match takes {
            Takes::Anything => {}
            Takes::Sequence => expect(Kind::List)?,
            Takes::Map => expect(Kind::Map)?,
            Takes::Primitive(kind) => {
                *argument = convert::primitive(argument, kind)
                    .map_err(|problem| Stop::argument(position, problem))?;
            }
        }
        match reads {
            Reads::Nothing | Reads::Shape => {}
            Reads::Elements => {
                self.budget
                    .spend_values(argument.as_map().map_or(argument.items().len(), |map| map.len()))?;
            }
            Reads::Everything => {
                self.budget.spend_bytes(argument.weight())?;
                self.read.push(argument.deep_marks());
                if argument.contains_unknown() {
                    return Err(Stop::Unknown);
                }
                *argument = argument.unmarked();
            }
        }
        shape
    }

    fn run(&mut self, function: &Function, arguments: &mut [Value]) -> Returned {
        let mut known = true;
        for (position, argument) in arguments.iter_mut().enumerate() {
            let parameter = function.parameters[position.min(function.parameters.len() - 1)];
            match self.prepare(position, argument, parameter) {
                Err(Stop::Unknown) => known = false,
                other => other?,
            }
        }
        let result = if known { (function.body)(self, arguments)? } else { return Err(Stop::Unknown) };
        if function.parameters.iter().all(|Parameter(_, reads)| *reads == Reads::Everything) {
            self.budget.spend_bytes(result.weight())?;
        }
        Ok(result)
    }
}

/// Calls a function with the right number of arguments. `place_of` finds an argument, or the call.
pub(crate) fn call<'p>(
    function: &Function,
    mut arguments: Vec<Value>,
    budget: &mut Budget,
    loader: Option<&dyn Loader>,
    assets: Option<&Mutex<Assets>>,
    place_of: impl Fn(Option<usize>) -> &'p Place,
) -> Outcome {
    let mut call = Call { budget, loader, assets, read: Vec::new() };
    let returned = call.run(function, &mut arguments);
    let marks = Marks::union(call.read);
    match returned {
        Ok(value) => Ok(value.with_marks(&marks)),
        Err(Stop::Unknown) => Ok(convert::unknown(function.returns).with_marks(&marks)),
        Err(Stop::Excess(excess)) => Err(Fault::excess(place_of(None))(excess)),
        // The message would show the template's text, its path or the names of its variables.
        Err(Stop::InTemplate(fault)) if marks.secret => {
            let summary = format!(
                "in the call to `{}`, the template has an error, which is hidden because an argument is secret",
                function.name
            );
            Err(Fault { fatal: fault.fatal, ..Fault::new(place_of(None), summary) }
                .marked(fault.marks)
                .marked(marks))
        }
        Err(Stop::InTemplate(mut fault)) => {
            fault.diagnostic = fault.diagnostic.with_related(place_of(None).clone(), "rendered here");
            Err(fault.marked(marks))
        }
        Err(Stop::Refusal { argument, problem, detail }) => {
            let detail =
                detail.filter(|_| !marks.secret).map_or(String::new(), |detail| format!(": {detail}"));
            let summary = format!("in the call to `{}`, {problem}{detail}", function.name);
            Err(Fault::new(place_of(argument), summary).marked(marks))
        }
    }
}
