//! Strings. Lengths and positions count the characters that a reader sees, as in Terraform.

use std::collections::BTreeSet;

use cofferdam_model::{Kind, Value};
use unicode_segmentation::UnicodeSegmentation;

use super::{Call, Function, NUMBER, Returned, Stop, TEXT, WHOLE_LIST, function, integer, items_as, text};

pub(super) const FUNCTIONS: &[Function] = &[
    function("lower", &[TEXT], Kind::String, |_, args| Ok(recase(&args[0], |c| c.to_lowercase().take(1)))),
    function("upper", &[TEXT], Kind::String, |_, args| Ok(recase(&args[0], char::to_uppercase))),
    function("title", &[TEXT], Kind::String, title),
    function("chomp", &[TEXT], Kind::String, |_, args| {
        Ok(text(&args[0]).trim_end_matches(['\r', '\n']).into())
    }),
    function("trimspace", &[TEXT], Kind::String, |_, args| Ok(text(&args[0]).trim().into())),
    function("trim", &[TEXT, TEXT], Kind::String, trim),
    function("trimprefix", &[TEXT, TEXT], Kind::String, |_, args| {
        both(args, |a, b| a.strip_prefix(b).unwrap_or(a))
    }),
    function("trimsuffix", &[TEXT, TEXT], Kind::String, |_, args| {
        both(args, |a, b| a.strip_suffix(b).unwrap_or(a))
    }),
    function("startswith", &[TEXT, TEXT], Kind::Bool, |_, args| both(args, |a, b| a.starts_with(b))),
    function("endswith", &[TEXT, TEXT], Kind::Bool, |_, args| both(args, |a, b| a.ends_with(b))),
    function("strcontains", &[TEXT, TEXT], Kind::Bool, |_, args| both(args, |a, b| a.contains(b))),
    function("strrev", &[TEXT], Kind::String, |call, args| {
        call.budget.spend(args[0].weight())?;
        Ok(text(&args[0]).graphemes(true).rev().collect::<String>().into())
    }),
    function("substr", &[TEXT, NUMBER, NUMBER], Kind::String, substr),
    function("indent", &[NUMBER, TEXT], Kind::String, indent),
    function("join", &[TEXT, WHOLE_LIST], Kind::String, join).at_least(2),
    function("split", &[TEXT, TEXT], Kind::List, split),
];

fn both<'a, T: Into<Value>>(args: &'a [Value], apply: impl Fn(&'a str, &'a str) -> T) -> Returned {
    Ok(apply(text(&args[0]), text(&args[1])).into())
}

/// Terraform maps one character to one, so `ß` has no capital.
fn one_for_one<I: ExactSizeIterator<Item = char>>(c: char, change: impl Fn(char) -> I) -> char {
    Some(change(c)).filter(|changed| changed.len() == 1).and_then(|mut changed| changed.next()).unwrap_or(c)
}

fn recase<I: ExactSizeIterator<Item = char>>(argument: &Value, change: impl Fn(char) -> I) -> Value {
    text(argument).chars().map(|c| one_for_one(c, &change)).collect::<String>().into()
}

fn title(_: &mut Call, args: &[Value]) -> Returned {
    let mut starts_word = true;
    let recased = text(&args[0]).chars().map(|c| {
        let separates = if c.is_ascii() { !c.is_alphanumeric() && c != '_' } else { c.is_whitespace() };
        if std::mem::replace(&mut starts_word, separates) { one_for_one(c, char::to_uppercase) } else { c }
    });
    Ok(recased.collect::<String>().into())
}

fn trim(_: &mut Call, args: &[Value]) -> Returned {
    let mut unwanted = BTreeSet::new();
    unwanted.extend(text(&args[1]).chars());
    Ok(text(&args[0]).trim_matches(|c| unwanted.contains(&c)).into())
}

fn substr(call: &mut Call, args: &[Value]) -> Returned {
    let (whole, mut offset) = (text(&args[0]), integer(args, 1)?);
    call.budget.spend(whole.len())?;
    // Terraform reads a length of 0 as "the rest" when the offset counts from the end.
    let length = Some(integer(args, 2)?).filter(|length| *length != 0 || offset >= 0).unwrap_or(-1);
    if offset < 0 {
        offset += whole.graphemes(true).count() as i128;
    }
    let or_all = |count: i128| usize::try_from(count).unwrap_or(usize::MAX);
    let kept = whole.graphemes(true).skip(or_all(offset.max(0))).take(or_all(length));
    Ok(kept.collect::<String>().into())
}

fn indent(call: &mut Call, args: &[Value]) -> Returned {
    let width =
        usize::try_from(integer(args, 0)?).map_err(|_| Stop::argument(0, "the width cannot be negative"))?;
    let lines = text(&args[1]);
    call.reserve_text(width.saturating_mul(lines.matches('\n').count().max(1)))?;
    call.budget.spend_bytes(width)?;
    Ok(lines.replace('\n', &format!("\n{}", " ".repeat(width))).into())
}

fn join(call: &mut Call, args: &[Value]) -> Returned {
    let lists = (1..args.len())
        .map(|position| items_as(args, position, Kind::String))
        .collect::<Returned<Vec<_>>>()?;
    let (separator, parts) = (text(&args[0]), lists.iter().flatten().map(text).collect::<Vec<_>>());
    call.reserve_text(parts.iter().map(|part| part.len() + separator.len()).sum())?;
    Ok(parts.join(separator).into())
}

fn split(call: &mut Call, args: &[Value]) -> Returned {
    let (separator, whole) = (text(&args[0]), text(&args[1]));
    call.reserve_values(whole.matches(separator).count())?;
    let parts = whole.split(separator).filter(|part| !(separator.is_empty() && part.is_empty()));
    Ok(Value::list(parts.map(Value::from)))
}
