//! References, and the attributes, indexes and splats that follow any expression.

use cofferdam_model::{Diagnostic, Key, Place, Value};
use hcl_edit::Decorated;
use hcl_edit::expr::{Expression, TraversalOperator};

use super::Lowerer;
use super::expression::invalid;
use crate::ir::{Expr, Form, Step};
use crate::limits::MOST_SUGGESTIONS;
use crate::module::{Named, Repeat};

/// First words of a reference that are not a resource's type.
pub(super) const RESERVED: [&str; 10] =
    ["var", "local", "data", "each", "count", "path", "module", "self", "stack", "terraform"];
/// Each splat is a level of recursion that the parser's own limit does not count.
const MOST_SPLATS: usize = 16;

pub(super) type Operators<'a> = &'a [Decorated<TraversalOperator>];

impl Lowerer<'_> {
    pub(super) fn traversal(&mut self, base: &Expression, mut operators: Operators, place: &Place) -> Form {
        let base = match base {
            Expression::Variable(root) => self.reference(root.as_str(), self.place(base), &mut operators),
            other => self.expression(other),
        };
        if operators.is_empty() {
            return base.form;
        }
        Form::Access(Box::new(base), self.steps(operators, place))
    }

    /// Resolves the name at the start of a traversal, taking the operators that belong to it.
    fn reference(&mut self, root: &str, mut place: Place, operators: &mut Operators) -> Expr {
        if let Some(form) = self.bound_name(root) {
            return Expr { form, place };
        }
        let mut name = root.to_owned();
        for _ in 0..if root == "data" { 2 } else { 1 } {
            if let Some(TraversalOperator::GetAttr(part)) = operators.first().map(Decorated::value) {
                name.extend([".", part.as_str()]);
                place.span.end = self.place(&operators[0]).span.end.max(place.span.end);
                *operators = &operators[1..];
            }
        }
        let form = self.resolve(&name, &place, operators);
        Expr { form, place }
    }

    fn bound_name(&mut self, name: &str) -> Option<Form> {
        let position = self.bound.iter().rposition(|bound| bound == name)?;
        self.outermost_used = self.outermost_used.min(position);
        Some(Form::Bound(self.bound.len() - 1 - position))
    }

    fn resolve(&mut self, name: &str, place: &Place, operators: &mut Operators) -> Form {
        if let Some(form) = self.bound_name(name) {
            return form;
        }
        let help = match name.split_once('.') {
            _ if self.detached && !self.errors.is_empty() => return invalid(),
            _ if self.detached => "A template sees only the variables that its call passes.",
            _ if self.constant => "Only a constant can stand here. Put quotes around a string.",
            Some(("path", "module")) => return Form::Literal(self.setting.folder.clone().into()),
            Some(("path", "root")) => return Form::Literal(".".into()),
            Some(("stack", "stage")) => return Form::Literal(self.setting.stage.clone().into()),
            Some(("stack", _)) => "The stage's name is `stack.stage`.",
            Some(("path", "cwd")) => {
                "Write `path.root`: paths start at the stack's folder, wherever it is run from."
            }
            Some(("path", _)) => "The paths are `path.module` and `path.root`.",
            Some(("each", _)) => "`each.key` and `each.value` exist in a block that has `for_each`.",
            Some(("count", _)) => "`count.index` exists in a block that has `count`.",
            Some(("terraform", _)) => {
                "Stages take the place of workspaces. Write `stack.stage`, or set a variable in STAGE.vars.hcl."
            }
            Some(("self", _)) => "`self` exists only in a `postcondition`.",
            None => "Put quotes around a string. A reference is var.NAME, local.NAME or TYPE.NAME.",
            Some(_) => {
                return match self.look_up(name, place) {
                    Some(Named::Variable(position)) if self.validating => Form::Unvalidated(position),
                    Some(Named::Variable(position)) => Form::Variable(position),
                    Some(Named::Local(position)) => Form::Local(position),
                    Some(Named::Block(position, None)) => Form::Block(position),
                    Some(Named::Block(position, Some(repeat))) => {
                        let key = self.instance_key(name, repeat, operators);
                        key.map_or(Form::Block(position), |key| Form::Instance(position, Box::new(key)))
                    }
                    Some(Named::Call(position, repeat)) => {
                        self.module_reference(name, position, repeat, operators)
                    }
                    Some(Named::Output(_)) | None => invalid(),
                };
            }
        };
        let error =
            Diagnostic::error(format!("`{name}` cannot be used here")).at(place.clone()).with_help(help);
        self.errors.push(
            error.suggesting(name, self.bound.iter().map(String::as_str).filter(|name| !name.is_empty())),
        );
        invalid()
    }

    fn look_up(&mut self, name: &str, place: &Place) -> Option<Named> {
        if let Some((named, _)) = self.module.names.get(name) {
            return Some(*named);
        }
        let mut error = Diagnostic::error(format!("`{name}` is not declared")).at(place.clone());
        let data = format!("data.{name}");
        if self.module.names.contains_key(&data) {
            error = error.with_help(format!("Did you mean `{data}`?"));
        } else if self.errors.len() < MOST_SUGGESTIONS {
            error = error.suggesting(name, self.module.names.keys().map(String::as_str));
        }
        self.errors.push(error);
        None
    }

    /// Takes the key that follows a repeated block or call, if one does.
    pub(super) fn instance_key(
        &mut self,
        name: &str,
        repeat: Repeat,
        operators: &mut Operators,
    ) -> Option<Expr> {
        let first = operators.first()?;
        if let (TraversalOperator::GetAttr(attribute), Repeat::Count) = (first.value(), repeat) {
            let attribute = attribute.as_str();
            let help = format!("Write `{name}[0].{attribute}` for one, or `{name}[*].{attribute}` for all.");
            self.refuse(self.place(first), format!("`{name}` has `count`, so it is a list"), help);
        }
        let key = self.key(first)?;
        *operators = &operators[1..];
        Some(key)
    }

    /// `None` for a splat.
    pub(super) fn key(&mut self, operator: &Decorated<TraversalOperator>) -> Option<Expr> {
        let key: Value = match operator.value() {
            TraversalOperator::Index(key) => return Some(self.expression(key)),
            TraversalOperator::GetAttr(name) => name.as_str().into(),
            TraversalOperator::LegacyIndex(index) => (*index.value()).into(),
            TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => return None,
        };
        Some(Expr { form: Form::Literal(key), place: self.place(operator) })
    }

    fn steps(&mut self, mut operators: Operators, whole: &Place) -> Box<[Step]> {
        let mut steps = Vec::new();
        while let Some((first, rest)) = operators.split_first() {
            operators = rest;
            if let Some(key) = self.key(first) {
                steps.push(Step::Key(key));
                continue;
            }
            if self.splats == MOST_SPLATS {
                let summary = format!("more than {MOST_SPLATS} splats are nested here");
                self.refuse(self.place(first), summary, "Move parts of the expression into locals.");
                break;
            }
            // `.*` reaches only as far as the attributes that follow it, and `[*]` to the end.
            let is_dotted = |next: &&Decorated<TraversalOperator>| {
                matches!(next.value(), TraversalOperator::GetAttr(_) | TraversalOperator::LegacyIndex(_))
            };
            let reach = match first.value() {
                TraversalOperator::AttrSplat(_) => rest.iter().take_while(is_dotted).count(),
                _ => rest.len(),
            };
            self.splats += 1;
            steps.push(Step::Splat(self.steps(&rest[..reach], whole), whole.clone()));
            self.splats -= 1;
            operators = &rest[reach..];
        }
        steps.into()
    }
}

/// One step of a traversal that is read as written, not evaluated.
pub(super) enum Written<'a> {
    Name(&'a str),
    Text(&'a str),
    Index(u64),
}

pub(super) fn written_steps(written: &Expression) -> Option<Vec<Written<'_>>> {
    let (root, operators): (_, Operators) = match written {
        Expression::Traversal(traversal) => (&traversal.expr, &traversal.operators),
        other => (other, &[]),
    };
    let steps = operators.iter().map(|operator| match operator.value() {
        TraversalOperator::GetAttr(name) => Some(Written::Name(name.as_str())),
        TraversalOperator::LegacyIndex(index) => Some(Written::Index(*index.value())),
        TraversalOperator::Index(Expression::String(key)) => Some(Written::Text(key.as_str())),
        TraversalOperator::Index(Expression::Number(index)) => index.as_u64().map(Written::Index),
        _ => None,
    });
    [Some(Written::Name(root.as_variable()?.as_str()))].into_iter().chain(steps).collect()
}

/// A traversal as the text of an address.
pub(super) fn written_address(written: &Expression) -> Option<String> {
    let text = |step| match step {
        Written::Name(name) => format!(".{name}"),
        Written::Text(key) => Key::Name(key.into()).to_string(),
        Written::Index(index) => Key::Index(index).to_string(),
    };
    Some(written_steps(written)?.into_iter().map(text).collect::<String>().split_off(1))
}
