//! Arithmetic, comparison and logic.

use cofferdam_model::{Kind, Marks, Number, Place, Value};
use hcl_edit::expr::{BinaryOperator as Op, UnaryOperator};

use super::{Fault, Interpreter, Outcome};
use crate::convert;
use crate::ir::Expr;

/// A number that can be an index or a count.
pub(crate) fn whole_number(value: &Value) -> Option<usize> {
    value.as_number()?.as_i128()?.try_into().ok()
}

/// Applies `+`, `-`, `*`, `/` or `%`, exactly where the operands and result are whole.
pub(crate) fn arithmetic(operator: Op, left: Number, right: Number) -> Result<Number, &'static str> {
    if matches!(operator, Op::Div | Op::Mod) && right.as_i128() == Some(0) {
        return Err("cannot divide by zero");
    }
    let exact = left.as_i128().zip(right.as_i128()).and_then(|(left, right)| match operator {
        Op::Plus => Some(left + right),
        Op::Minus => Some(left - right),
        Op::Mul => left.checked_mul(right),
        Op::Div => (left % right == 0).then(|| left / right),
        _ => Some(left % right),
    });
    let (left, right) = (left.as_f64(), right.as_f64());
    let rounded = || match operator {
        _ if let Some(result) = in_decimal(operator, left, right) => result,
        Op::Plus => left + right,
        Op::Minus => left - right,
        Op::Mul => left * right,
        Op::Div => left / right,
        _ => left % right,
    };
    exact.map(Number::from_i128).or_else(|| Number::from_f64(rounded())).ok_or("the result is too large")
}

/// A number with more digits is taken for a rounded one, such as a third, which binary suits better.
const MOST_WRITTEN_DIGITS: usize = 12;
/// Going through text takes about as long as this many steps.
const STEPS_IN_DECIMAL: usize = 10;

/// Works on short decimals as they are written, so that `0.1 + 0.2` is `0.3`.
fn in_decimal(operator: Op, left: f64, right: f64) -> Option<f64> {
    let split = |number: f64| {
        let written = format!("{number:e}");
        let (mantissa, exponent) = written.split_once('e')?;
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction]
            .concat()
            .parse::<i128>()
            .ok()
            .filter(|_| fraction.len() < MOST_WRITTEN_DIGITS)?;
        Some((digits, exponent.parse::<i32>().ok()? - fraction.len() as i32))
    };
    let (left, right) = (split(left)?, split(right)?);
    let scale = left.1.min(right.1);
    let scaled =
        |(digits, exponent): (i128, i32)| digits.checked_mul(10i128.checked_pow(exponent.abs_diff(scale))?);
    let (digits, exponent) = match operator {
        Op::Plus => (scaled(left)?.checked_add(scaled(right)?)?, scale),
        Op::Minus => (scaled(left)?.checked_sub(scaled(right)?)?, scale),
        Op::Mul => (left.0 * right.0, left.1 + right.1),
        Op::Div => return Some(scaled(left)? as f64 / scaled(right)? as f64),
        _ => (scaled(left)?.checked_rem(scaled(right)?)?, scale),
    };
    format!("{digits}e{exponent}").parse().ok()
}

impl Interpreter<'_, '_> {
    pub(super) fn unary(&mut self, operator: UnaryOperator, operand: &Expr) -> Outcome {
        let kind = if operator == UnaryOperator::Not { Kind::Bool } else { Kind::Number };
        let value = self.eval_as(operand, kind)?;
        let negated = |number| arithmetic(Op::Minus, 0i64.into(), number).ok().map(Value::from);
        let result = value.as_bool().map(|flag| Value::from(!flag)).or_else(|| negated(value.as_number()?));
        Ok(result.map_or_else(|| value.clone(), |result| result.with_marks(&value.marks())))
    }

    pub(super) fn binary(&mut self, operator: Op, [left, right]: &[Expr; 2], place: &Place) -> Outcome {
        match operator {
            Op::And | Op::Or => self.logic(operator == Op::Or, left, right),
            Op::Eq | Op::NotEq => {
                let (left, right) = (self.eval(left)?, self.eval(right)?);
                self.equality(operator == Op::Eq, &left, &right, place)
            }
            _ => {
                let (left, right) = (self.eval_as(left, Kind::Number)?, self.eval_as(right, Kind::Number)?);
                if [&left, &right].iter().any(|side| side.as_number().is_some_and(|n| n.as_i128().is_none()))
                {
                    self.budget.spend(STEPS_IN_DECIMAL).map_err(Fault::excess(place))?;
                }
                numeric(operator, &left, &right, place)
            }
        }
    }

    /// `decisive` is the operand that settles the result alone: true for `||`, false for `&&`.
    fn logic(&mut self, decisive: bool, left: &Expr, right: &Expr) -> Outcome {
        let left = self.eval_as(left, Kind::Bool)?;
        let right = match left.as_bool() {
            Some(flag) if flag == decisive => return Ok(left),
            Some(_) => self.eval_as(right, Kind::Bool).map_err(|fault| fault.marked(left.marks()))?,
            None => match self.attempt(right)?.unwrap_or_default() {
                right if right.as_bool() == Some(decisive) => right,
                right => convert::unknown(Kind::Bool).with_marks(&right.marks()),
            },
        };
        Ok(right.with_marks(&left.marks()))
    }

    fn equality(&mut self, wanted: bool, left: &Value, right: &Value, place: &Place) -> Outcome {
        // A comparison with null does not look inside the other operand.
        let (unknown, marks) = if left.is_null() || right.is_null() {
            (left.is_unknown() || right.is_unknown(), [left.marks(), right.marks()])
        } else {
            let marks = [self.deep_marks(left, place)?, self.deep_marks(right, place)?];
            (left.contains_unknown() || right.contains_unknown(), marks)
        };
        let result = if unknown { convert::unknown(Kind::Bool) } else { ((left == right) == wanted).into() };
        Ok(result.with_marks(&Marks::union(marks)))
    }
}

fn numeric(operator: Op, left: &Value, right: &Value, place: &Place) -> Outcome {
    let marks = Marks::union([left.marks(), right.marks()]);
    let result = match (operator, left.as_number().zip(right.as_number())) {
        (Op::Less | Op::LessEq | Op::Greater | Op::GreaterEq, None) => convert::unknown(Kind::Bool),
        (_, None) => convert::unknown(Kind::Number),
        (Op::Less, Some((left, right))) => (left < right).into(),
        (Op::LessEq, Some((left, right))) => (left <= right).into(),
        (Op::Greater, Some((left, right))) => (left > right).into(),
        (Op::GreaterEq, Some((left, right))) => (left >= right).into(),
        (_, Some((left, right))) => arithmetic(operator, left, right)
            .map_err(|problem| Fault::new(place, problem).marked(marks.clone()))?
            .into(),
    };
    Ok(result.with_marks(&marks))
}
