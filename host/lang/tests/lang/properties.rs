//! What must hold of unknowns and secrets, in every function and in generated expressions.

use std::ops::Range;

use cofferdam_model::{Kind, Value};
use hcl_edit::Span;
use hcl_edit::expr::Expression;
use hcl_edit::visit::{Visit, visit_expr};

use crate::driver::evaluate;
use crate::samples::{examples, generated};

const GENERATED: usize = 300;

/// Where each part of an expression is, and whether it is a literal.
#[derive(Default)]
struct Parts(Vec<(Range<usize>, bool)>);

impl Visit for Parts {
    fn visit_expr(&mut self, part: &Expression) {
        let is_literal = matches!(
            part,
            Expression::String(_)
                | Expression::Number(_)
                | Expression::Bool(_)
                | Expression::Array(_)
                | Expression::Object(_)
        );
        self.0.push((part.span().unwrap(), is_literal));
        visit_expr(self, part);
    }
}

/// The text before, in and after each part of each sample.
fn cuts(seed: u64, only_literals: bool) -> Vec<[String; 3]> {
    let mut cuts = Vec::new();
    for written in examples().map(String::from).chain(generated(seed, GENERATED)) {
        let mut parts = Parts::default();
        parts.visit_expr(&hcl_edit::parser::parse_expr(&written).unwrap());
        for (span, _) in parts.0.into_iter().filter(|(_, is_literal)| *is_literal || !only_literals) {
            cuts.push(
                [&written[..span.start], &written[span.clone()], &written[span.end..]].map(String::from),
            );
        }
    }
    cuts
}

/// Whether two values are equal, outside the parts that either one hides.
fn agree(left: &Value, right: &Value, hides: fn(&Value) -> bool) -> bool {
    if hides(left) || hides(right) || left == right {
        return true;
    }
    let same_part = |((step, left), (other, right))| step == other && agree(left, right, hides);
    matches!(left.kind(), Kind::List | Kind::Map)
        && (left.kind(), left.parts().count()) == (right.kind(), right.parts().count())
        && left.parts().zip(right.parts()).all(same_part)
}

#[test]
fn an_unknown_input_gives_the_same_result_or_an_unknown() {
    let is_open =
        |value: &Value| value.is_unknown() || (value.kind() == Kind::Set && value.contains_unknown());
    let (mut compared, mut wrong) = (0, Vec::new());
    for [before, part, after] in cuts(1, false) {
        // The apply sees `now` where the plan saw `later`.
        let resource = format!("resource \"t_x\" \"a\" {{ now = {part} }}");
        let Ok(applied) = evaluate(&resource, &format!("{before}(t_x.a.now){after}")) else { continue };
        compared += 1;
        match evaluate(&resource, &format!("{before}(t_x.a.later){after}")) {
            Ok(planned) if agree(&planned, &applied, is_open) => {}
            planned => wrong.push(format!("{before}«{part}»{after}: {planned:?}, then {applied:?}")),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(compared > 2000, "only {compared} cases had a value");
}

/// Nothing readable may change when the secret does, and no error may quote it.
#[test]
fn a_secret_input_never_gives_a_readable_result_or_error() {
    let (mut hidden, mut wrong) = (0, Vec::new());
    for [before, part, after] in cuts(2, true) {
        if before.starts_with("nonsensitive(") {
            continue;
        }
        let others: &[&str] = match part.as_str() {
            "true" | "false" => &["true", "false"],
            text if text.starts_with('"') => &[r#""hunter2""#, r#""""#, r#""a: [$${hunter2} %hunter2 (""#],
            text if text.starts_with('[') => &["[]", r#"["hunter2", "hunter2"]"#],
            text if text.starts_with('{') => &["{}", "{ hunter2 = 31337 }"],
            _ => &["0", "1", "-31337.5"],
        };
        let mut results = Vec::new();
        for secret in [part.as_str()].iter().chain(others) {
            let written = format!("{before}sensitive({secret}){after}");
            match evaluate("", &written) {
                Err(message) if message.contains("hunter2") || message.contains("31337") => {
                    wrong.push(format!("{written}: {message}"));
                }
                Err(_) => {}
                Ok(value) if results.iter().all(|other| agree(&value, other, Value::is_secret)) => {
                    results.push(value)
                }
                Ok(value) => wrong.push(format!("{written}: {value:?}, but otherwise {results:?}")),
            }
        }
        hidden += usize::from(results.iter().any(Value::contains_secret));
        // Two secrets that give different results must both give hidden ones.
        let differs = results.iter().any(|value| *value != results[0]);
        if differs && !results.iter().all(Value::contains_secret) {
            wrong.push(format!("{before}«{part}»{after}: {results:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(hidden > 1000, "only {hidden} cases had a secret result");
}
