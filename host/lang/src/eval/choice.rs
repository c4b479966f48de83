//! Expressions that pass over errors: conditionals, `try` and `can`.

use cofferdam_model::{Kind, Marks, Place, Value};

use super::{Fault, Interpreter, Outcome};
use crate::convert;
use crate::ir::Expr;

impl Interpreter<'_, '_> {
    /// Evaluates, handing back in the inner result a fault that may be caught.
    pub(super) fn attempt(&mut self, expr: &Expr) -> Outcome<Outcome> {
        let was_catching = std::mem::replace(&mut self.catching, true);
        let outcome = self.eval(expr);
        self.catching = was_catching;
        match outcome {
            Err(fault) if fault.fatal => Err(fault),
            other => Ok(other),
        }
    }

    pub(super) fn conditional(&mut self, [condition, yes, no]: &[Expr; 3], place: &Place) -> Outcome {
        let condition = self.eval_as(condition, Kind::Bool)?;
        let outcome = match condition.as_bool() {
            Some(true) => self.branch(yes, no, place),
            Some(false) => self.branch(no, yes, place),
            None => self.either(yes, no),
        };
        let marks = condition.marks();
        outcome.map(|value| value.with_marks(&marks)).map_err(|fault| fault.marked(marks))
    }

    fn branch(&mut self, taken: &Expr, other: &Expr, place: &Place) -> Outcome {
        let value = self.eval(taken)?;
        let mut other_kind = other.evident_kind(&self.here().module.shared);
        // Only a number or bool can change to suit the other result. A type that comes from a resource
        // is not heeded: it is unknown in a plan, and the apply must give the same value.
        if other_kind == Kind::Any && matches!(value.kind(), Kind::Number | Kind::Bool) {
            let seen = self.attempt(other)?.ok().filter(|other| other.marks().origins.is_empty());
            other_kind = seen.map_or(Kind::Any, |other| other.kind());
        }
        match convert::common_kind(value.kind(), other_kind) {
            Some(Kind::String) if !value.is_null() && value.kind() != Kind::Any => {
                convert::primitive(&value, Kind::String).map_err(|problem| Fault::new(place, problem))
            }
            Some(_) => Ok(value),
            None => {
                let (one, other) = (value.type_name(), other_kind.name());
                let summary = format!("the results of this condition differ in type: {one} and {other}");
                Err(Fault::new(place, summary).marked(value.marks()))
            }
        }
    }

    /// The unknown that stands for one of two results.
    fn either(&mut self, yes: &Expr, no: &Expr) -> Outcome {
        let results = [self.attempt(yes)?.unwrap_or_default(), self.attempt(no)?.unwrap_or_default()];
        let [yes, no] = &results;
        let kind = if yes.kind() == no.kind() { yes.kind() } else { Kind::Any };
        let marks = Marks::union(results.iter().map(Value::marks));
        Ok(convert::unknown(kind).with_marks(&marks).secret_if(results.iter().any(Value::contains_secret)))
    }

    pub(super) fn first_success(&mut self, options: &[Expr], place: &Place) -> Outcome {
        let mut faults = Vec::new();
        for option in options {
            let value = match self.attempt(option)? {
                // It may yet fail, once it is known.
                Ok(value) if value.contains_unknown() => {
                    Value::unknown().with_marks(&self.deep_marks(&value, place)?)
                }
                Ok(value) => value,
                Err(fault) => {
                    faults.push(fault);
                    continue;
                }
            };
            return Ok(value.with_marks(&Marks::union(faults.into_iter().map(|fault| fault.marks))));
        }
        let mut failure = Fault::new(place, "every argument of `try` failed");
        for Fault { diagnostic, marks, .. } in faults {
            failure
                .diagnostic
                .related
                .extend(diagnostic.place.clone().map(|at| (at, diagnostic.summary.clone())));
            failure = failure.marked(marks);
        }
        Err(failure)
    }

    pub(super) fn can(&mut self, expr: &Expr) -> Outcome {
        Ok(match self.attempt(expr)? {
            Ok(value) if value.contains_unknown() => {
                convert::unknown(Kind::Bool).with_marks(&self.deep_marks(&value, &expr.place)?)
            }
            Ok(value) => Value::from(true).with_marks(&value.marks()),
            Err(fault) => Value::from(false).with_marks(&fault.marks),
        })
    }
}
