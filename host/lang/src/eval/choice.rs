//! Expressions that pass over errors: conditionals, `try` and `can`.

use cofferdam_model::{Kind, Marks, Place, Value};

use super::{Fault, Interpreter, Outcome};
use crate::convert;
use crate::ir::Expr;

/// Writing a message takes about as long as this many steps.
const STEPS_TO_FAIL: usize = 10;

impl Interpreter<'_, '_> {
    /// Evaluates, handing back in the inner result a fault that may be caught.
    pub fn attempt(&mut self, expr: &Expr) -> Outcome<Outcome> {
        let was_terse = std::mem::replace(&mut self.terse, true);
        let outcome = self.eval(expr);
        self.terse = was_terse;
        match outcome {
            Err(fault) if fault.fatal => Err(fault),
            Err(fault) => {
                self.budget.spend(STEPS_TO_FAIL).map_err(Fault::excess(&expr.place))?;
                Ok(Err(fault))
            }
            value => Ok(value),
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
        let shared = &self.here().module.shared;
        // Terraform has tuples, which become sets where lists do not: `flag ? toset(names) : []`.
        let is_tuple = taken.is_written_as_list(shared);
        let mut other_kind = other.evident_kind(shared);
        // A type that comes from a resource is not heeded: it is unknown in a plan, and the apply must
        // give the same value.
        let can_change = is_tuple || matches!(value.kind(), Kind::Number | Kind::Bool);
        if can_change && other_kind == Kind::Any && !other.reads_a_block() {
            let seen = self.attempt(other)?.ok().filter(|other| other.marks().origins.is_empty());
            other_kind = seen.map_or(Kind::Any, |other| other.kind());
        }
        match convert::common_kind(value.kind(), other_kind) {
            _ if is_tuple && other_kind == Kind::Set => self.tuple_to_set(&value, place),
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

    fn tuple_to_set(&mut self, tuple: &Value, place: &Place) -> Outcome {
        let marks = self.deep_marks(tuple, place)?;
        if tuple.contains_unknown() {
            return Ok(convert::unknown(Kind::Set).with_marks(&marks));
        }
        let unified =
            convert::unify(tuple).map_err(|problem| Fault::new(place, problem).marked(marks.clone()))?;
        Ok(Value::set(unified.items()).with_marks(&marks))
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
