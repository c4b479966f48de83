//! `variable` blocks and their type constraints.

use cofferdam_model::{Diagnostic, Kind, Value};
use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::Block;

use super::Lowerer;
use super::block::argument;
use super::call::CALL_ARGUMENTS;
use crate::module::Variable;
use crate::types::{Field, Type};

impl Lowerer<'_> {
    pub(super) fn variable(&mut self, block: &Block) {
        self.allow_only(block, &["type", "default", "description", "sensitive", "nullable"], &["validation"]);
        let constraint = argument(block, "type").map(|written| self.constraint(written));
        let sensitive = self.flag(block, "sensitive").unwrap_or(false);
        let nullable = self.flag(block, "nullable").unwrap_or(true);
        let default = argument(block, "default")
            .and_then(|written| self.default(written, constraint.as_ref().unwrap_or(&Type::Any), sensitive));
        if !nullable && default.as_ref().is_some_and(Value::is_null) {
            let summary = "the default is null, but the variable is not nullable";
            self.refuse(self.place_of(block, "default"), summary, "Give another default, or none.");
        }
        let variable = Variable {
            name: block.labels[0].as_str().into(),
            header: self.header(block),
            description: self.text_setting(block, "description"),
            constraint,
            default,
            sensitive,
            nullable,
            validation: self.validation(block),
        };
        if !self.is_root() && CALL_ARGUMENTS.contains(&&*variable.name) {
            let summary = format!("`{}` is an argument of `module`, so no call could set it", variable.name);
            self.refuse(variable.header.clone(), summary, "Rename the variable.");
        }
        if variable.default.is_none() {
            self.module.required.push(self.module.variables.len());
        }
        self.module.variables.push(variable);
    }

    fn default(&mut self, written: &Expression, constraint: &Type, sensitive: bool) -> Option<Value> {
        let value = self.constant(written)?;
        let fitted = constraint.fit(&value, self.budget).map_err(|misfit| {
            let summary = format!("the default does not fit the type: {}", misfit.describe(sensitive));
            self.errors.push(Diagnostic::error(summary).at(self.place(written)));
        });
        fitted.ok()
    }

    fn constraint(&mut self, written: &Expression) -> Type {
        let (name, arguments) = as_call(written);
        match (name, arguments.as_slice()) {
            ("any", []) => Type::Any,
            ("string", []) => Type::Primitive(Kind::String),
            ("number", []) => Type::Primitive(Kind::Number),
            ("bool", []) => Type::Primitive(Kind::Bool),
            ("list", []) => Type::List(Box::new(Type::Any)),
            ("map", []) => Type::Map(Box::new(Type::Any)),
            ("list", [element]) => Type::List(Box::new(self.constraint(element))),
            ("set", [element]) => Type::Set(Box::new(self.constraint(element))),
            ("map", [element]) => Type::Map(Box::new(self.constraint(element))),
            ("tuple", [Expression::Array(elements)]) => {
                Type::Tuple(elements.iter().map(|element| self.constraint(element)).collect())
            }
            ("object", [Expression::Object(fields)]) => {
                Type::Object(fields.iter().filter_map(|(key, value)| self.field(key, value.expr())).collect())
            }
            _ => {
                let help = "Write, without quotes: string, number, bool, any, list(TYPE), set(TYPE), \
                            map(TYPE), tuple([TYPE, ...]) or object({ NAME = TYPE, ... }).";
                self.refuse(self.place(written), "this is not a type", help);
                Type::Any
            }
        }
    }

    fn field(&mut self, key: &ObjectKey, written: &Expression) -> Option<Field> {
        let Some(name) = key.as_ident() else {
            self.refuse(
                self.place(key),
                "an attribute of an object type needs a plain name",
                "Remove the quotes.",
            );
            return None;
        };
        let (callee, arguments) = as_call(written);
        let (constraint, default) = match (callee, arguments.as_slice()) {
            ("optional", [inner]) => (self.constraint(inner), Some(Value::null())),
            ("optional", [inner, default]) => {
                let constraint = self.constraint(inner);
                let default = self.default(default, &constraint, false).unwrap_or_default();
                (constraint, Some(default))
            }
            _ => (self.constraint(written), None),
        };
        Some(Field { name: name.as_str().into(), constraint, default })
    }
}

/// Reads `name` or `name(arguments)`. Anything else has an empty name.
fn as_call(written: &Expression) -> (&str, Vec<&Expression>) {
    match written {
        Expression::Variable(name) => (name.as_str(), Vec::new()),
        Expression::FuncCall(call) if !call.args.is_empty() => {
            (call.name.name.as_str(), call.args.iter().collect())
        }
        _ => ("", Vec::new()),
    }
}
