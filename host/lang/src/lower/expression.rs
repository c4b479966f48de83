//! Expressions other than references and templates.

use cofferdam_model::{Diagnostic, Number, Place, Value};
use hcl_edit::expr::{Expression, ForExpr, FuncCall, ObjectKey};
use hcl_edit::{Decorated, Ident};

use super::Lowerer;
use super::template::Quoting;
use crate::functions;
use crate::ir::{Expr, Form, Loop, Step};
use crate::limits::MOST_SUGGESTIONS;

/// Stands in for an expression whose error has been reported.
pub(super) fn invalid() -> Form {
    Form::Literal(Value::unknown())
}

impl Lowerer<'_> {
    pub(super) fn expression(&mut self, written: &Expression) -> Expr {
        let place = self.place(written);
        let outer = std::mem::replace(&mut self.outermost_used, usize::MAX);
        let form = self.form(written, &place);
        let repeats_unchanged = !self.bound.is_empty() && self.outermost_used >= self.bound.len();
        self.outermost_used = self.outermost_used.min(outer);
        if !repeats_unchanged || self.constant || !can_be_costly(&form) {
            return Expr { form, place };
        }
        // This keeps `element(A[*].id, count.index)` linear.
        self.module.shared.push(Expr { form, place: place.clone() });
        Expr { form: Form::Shared(self.module.shared.len() - 1), place }
    }

    fn form(&mut self, written: &Expression, place: &Place) -> Form {
        match written {
            Expression::Null(_) => Form::Literal(Value::null()),
            Expression::Bool(flag) => Form::Literal((*flag.value()).into()),
            Expression::Number(_) => self.number(place),
            Expression::String(text) => Form::Literal(text.as_str().into()),
            Expression::Array(items) => Form::Tuple(items.iter().map(|item| self.expression(item)).collect()),
            Expression::Object(entries) => Form::Object(
                entries
                    .iter()
                    .map(|(key, value)| (self.object_key(key), self.expression(value.expr())))
                    .collect(),
            ),
            Expression::StringTemplate(template) => self.template(template, Quoting::Quoted, place),
            Expression::HeredocTemplate(heredoc) => {
                let indented = place.text().starts_with("<<-");
                self.template(&heredoc.template, Quoting::Heredoc { indented }, place)
            }
            Expression::Parenthesis(inner) => self.form(inner.inner(), &self.place(inner.inner())),
            Expression::Variable(_) => self.traversal(written, &[], place),
            Expression::Traversal(traversal) => self.traversal(&traversal.expr, &traversal.operators, place),
            Expression::Conditional(choice) => {
                let parts = [&choice.cond_expr, &choice.true_expr, &choice.false_expr];
                Form::Conditional(Box::new(parts.map(|part| self.expression(part))))
            }
            Expression::UnaryOp(operation) => {
                Form::Unary(*operation.operator.value(), Box::new(self.expression(&operation.expr)))
            }
            Expression::BinaryOp(operation) => {
                let operands = [self.expression(&operation.lhs_expr), self.expression(&operation.rhs_expr)];
                Form::Binary(*operation.operator.value(), Box::new(operands))
            }
            Expression::ForExpr(written) => self.for_expression(written),
            Expression::FuncCall(call) => self.call(call, place),
        }
    }

    /// Reads the digits again, so that the model alone decides what is exact.
    fn number(&mut self, place: &Place) -> Form {
        let text = place.text();
        let digits = text.rsplit([' ', '\t', '/']).next().unwrap_or(text);
        let sign = if digits.len() < text.len() { "-" } else { "" };
        let Some(number) = Number::parse(&format!("{sign}{digits}")) else {
            self.refuse(place.clone(), "this number is too large", "Write it as a string.");
            return invalid();
        };
        Form::Literal(number.into())
    }

    fn object_key(&mut self, key: &ObjectKey) -> Expr {
        let name = match key {
            ObjectKey::Ident(name) => name.as_str(),
            ObjectKey::Expression(Expression::Null(_)) => "null",
            ObjectKey::Expression(written) => return self.expression(written),
        };
        Expr { form: Form::Literal(name.into()), place: self.place(key) }
    }

    fn for_expression(&mut self, written: &ForExpr) -> Form {
        let intro = &written.intro;
        let collection = self.expression(&intro.collection_expr);
        self.in_loop(intro.key_var.as_ref(), &intro.value_var, |this| Loop {
            collection,
            filter: written.cond.as_ref().map(|filter| this.expression(&filter.expr)),
            key: written.key_expr.as_ref().map(|key| this.expression(key)),
            value: this.expression(&written.value_expr),
            grouping: written.grouping,
        })
    }

    pub(super) fn in_loop(
        &mut self,
        key: Option<&Decorated<Ident>>,
        value: &Decorated<Ident>,
        body: impl FnOnce(&mut Self) -> Loop,
    ) -> Form {
        self.bound.extend([key.map_or("", |key| key.as_str()), value.as_str()].map(String::from));
        let lowered = body(self);
        self.bound.truncate(self.bound.len() - 2);
        Form::For(Box::new(lowered))
    }

    fn call(&mut self, call: &FuncCall, place: &Place) -> Form {
        let parts: Vec<_> =
            call.name.namespace.iter().chain([&call.name.name]).map(|part| part.as_str()).collect();
        let name = parts.join("::");
        let mut arguments: Vec<_> = call.args.iter().map(|argument| self.expression(argument)).collect();
        let expand_last = call.args.expand_final();
        let error = match (name.as_str(), functions::find(&name)) {
            _ if self.constant => {
                Diagnostic::error("a function cannot be called here").with_help("Write a constant.")
            }
            ("try", _) if !expand_last && !arguments.is_empty() => return Form::Try(arguments.into()),
            ("can", _) if !expand_last && arguments.len() == 1 => {
                return Form::Can(Box::new(arguments.remove(0)));
            }
            ("try", _) => Diagnostic::error("`try` takes at least 1 argument, each written out"),
            ("can", _) => Diagnostic::error("`can` takes 1 argument, written out"),
            (_, Some(function)) => match function.check_count(arguments.len()) {
                Err(problem) if !expand_last => Diagnostic::error(problem),
                _ => return Form::Call { function, arguments: arguments.into(), expand_last },
            },
            (_, None) => {
                let error = Diagnostic::error(format!("there is no function `{name}`"));
                match functions::advice(&name) {
                    Some(advice) => error.with_help(advice),
                    None if self.errors.len() >= MOST_SUGGESTIONS => error,
                    None => error.suggesting(&name, functions::names()),
                }
            }
        };
        self.errors.push(error.at(place.clone()));
        invalid()
    }
}

fn can_be_costly(form: &Form) -> bool {
    match form {
        Form::Access(_, steps) => steps.iter().any(|step| matches!(step, Step::Splat(..))),
        Form::Tuple(_) | Form::Object(_) | Form::Template(_) | Form::For(_) | Form::Call { .. } => true,
        Form::Binary(..) | Form::Try(_) => true,
        _ => false,
    }
}
