//! Numbers.

use cofferdam_model::{Kind, Number, Value};
use hcl_edit::expr::BinaryOperator as Op;

use super::{Call, Function, NUMBER, Returned, Stop, TEXT, WHOLE_LIST, function, integer, items_as, text};
use crate::eval::arithmetic;

pub(super) const FUNCTIONS: &[Function] = &[
    function("abs", &[NUMBER], Kind::Number, abs),
    function("ceil", &[NUMBER], Kind::Number, |_, args| round(&args[0], f64::ceil)),
    function("floor", &[NUMBER], Kind::Number, |_, args| round(&args[0], f64::floor)),
    function("signum", &[NUMBER], Kind::Number, |_, args| Ok((integer(args, 0)?.signum() as i64).into())),
    function("min", &[NUMBER], Kind::Number, |_, args| Ok(args.iter().min().cloned().unwrap_or_default()))
        .at_least(1),
    function("max", &[NUMBER], Kind::Number, |_, args| Ok(args.iter().max().cloned().unwrap_or_default()))
        .at_least(1),
    function("log", &[NUMBER, NUMBER], Kind::Number, |_, args| {
        finite(number(&args[0]).as_f64().ln() / number(&args[1]).as_f64().ln())
    }),
    function("pow", &[NUMBER, NUMBER], Kind::Number, pow),
    function("sum", &[WHOLE_LIST], Kind::Number, sum),
    function("parseint", &[TEXT, NUMBER], Kind::Number, parseint),
    function("range", &[NUMBER], Kind::List, range).between(1, 3),
];

fn number(argument: &Value) -> Number {
    argument.as_number().unwrap_or(0i64.into())
}

fn finite(float: f64) -> Returned {
    Number::from_f64(float).map(Value::from).ok_or_else(|| Stop::because("the result is not a finite number"))
}

fn abs(_: &mut Call, args: &[Value]) -> Returned {
    let value = number(&args[0]);
    value
        .as_i128()
        .map_or_else(|| finite(value.as_f64().abs()), |whole| Ok(Number::from_i128(whole.abs()).into()))
}

fn round(argument: &Value, how: fn(f64) -> f64) -> Returned {
    let value = number(argument);
    if value.as_i128().is_some() { Ok(value.into()) } else { finite(how(value.as_f64())) }
}

fn pow(_: &mut Call, args: &[Value]) -> Returned {
    let (base, power) = (number(&args[0]), number(&args[1]));
    let exact = || base.as_i128()?.checked_pow(power.as_i128()?.try_into().ok()?);
    exact().map_or_else(
        || finite(base.as_f64().powf(power.as_f64())),
        |whole| Ok(Number::from_i128(whole).into()),
    )
}

fn sum(_: &mut Call, args: &[Value]) -> Returned {
    let terms = items_as(args, 0, Kind::Number)?;
    let (first, rest) = terms.split_first().ok_or_else(|| Stop::argument(0, "the list is empty"))?;
    let total = rest.iter().try_fold(number(first), |total, term| arithmetic(Op::Plus, total, number(term)));
    total.map(Value::from).map_err(Stop::because)
}

fn parseint(_: &mut Call, args: &[Value]) -> Returned {
    let base @ 2..=62 = integer(args, 1)? else {
        return Err(Stop::argument(1, "the base must be from 2 to 62"));
    };
    let written = text(&args[0]);
    let digits =
        Some(written.strip_prefix(['+', '-']).unwrap_or(written)).filter(|digits| !digits.is_empty());
    let append = |size: i128, c: char| {
        // Past base 36, capitals are digits of their own.
        let digit = i128::from(c.to_digit(36)?) + if base > 36 && c.is_ascii_uppercase() { 26 } else { 0 };
        size.checked_mul(base)?.checked_add(digit).filter(|_| digit < base)
    };
    let size = digits.and_then(|digits| digits.chars().try_fold(0, append));
    let whole = size.map(|size| Number::from_i128(if written.starts_with('-') { -size } else { size }));
    let exact = whole.filter(|whole| whole.as_i128().is_some());
    exact
        .map(Value::from)
        .ok_or_else(|| Stop::argument(0, "the text is not a 64-bit whole number in that base"))
}

fn range(call: &mut Call, args: &[Value]) -> Returned {
    let zero = Number::from(0i64);
    let (start, end) =
        if let [end] = args { (zero, number(end)) } else { (number(&args[0]), number(&args[1])) };
    let step = args.get(2).map_or(Number::from(if end < start { -1i64 } else { 1 }), number);
    let rising = step > zero;
    if step == zero || (start != end && rising != (start < end)) {
        return Err(Stop::argument(2, "the step must lead from the start to the end"));
    }
    let distance = arithmetic(Op::Minus, end, start).map_err(Stop::because)?;
    let count = (distance.as_f64() / step.as_f64()).ceil() as usize;
    call.reserve_values(count)?;
    let nth = |n: usize| arithmetic(Op::Plus, start, arithmetic(Op::Mul, step, n.into()).ok()?).ok();
    let before_end = |value: &Number| if rising { *value < end } else { *value > end };
    Ok(Value::list((0..count).map_while(nth).take_while(before_end).map(Value::from)))
}
