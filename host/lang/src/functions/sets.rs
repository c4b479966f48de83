//! Sets.

use cofferdam_model::{Kind, Value};

use super::{Call, ELEMENTS, Function, Returned, Stop, WHOLE_LIST, function, items};
use crate::convert;

pub(super) const FUNCTIONS: &[Function] = &[
    function("setunion", &[WHOLE_LIST], Kind::Set, |_, args| Ok(Value::set(pooled(args)?))).at_least(1),
    function("setintersection", &[WHOLE_LIST], Kind::Set, |_, args| filter_first(args, true)).at_least(1),
    function("setsubtract", &[WHOLE_LIST, WHOLE_LIST], Kind::Set, |_, args| filter_first(args, false)),
    function("setproduct", &[ELEMENTS], Kind::Any, setproduct).at_least(2),
];

/// The elements of all the arguments, given one type.
pub(super) fn pooled(args: &[Value]) -> Returned<Vec<Value>> {
    let all = convert::unify(&Value::list(args.iter().flat_map(items).cloned())).map_err(Stop::because)?;
    Ok(items(&all).to_vec())
}

/// The elements of the first set that are in all of the others, or in none.
fn filter_first(args: &[Value], shared: bool) -> Returned {
    let mut pool = pooled(args)?.into_iter();
    let mut kept: Vec<_> = pool.by_ref().take(items(&args[0]).len()).collect();
    kept.sort();
    kept.dedup();
    for argument in &args[1..] {
        let other = Value::set(pool.by_ref().take(items(argument).len()));
        kept.retain(|item| items(&other).binary_search(item).is_ok() == shared);
    }
    Ok(Value::set(kept))
}

/// A list if every argument is one, and otherwise a set.
fn setproduct(call: &mut Call, args: &[Value]) -> Returned {
    let count = args.iter().fold(1usize, |count, argument| count.saturating_mul(items(argument).len()));
    call.reserve_values(count.saturating_mul(args.len() + 1))?;
    let unified = args.iter().map(convert::unify).collect::<Result<Vec<_>, _>>().map_err(Stop::because)?;
    let row = |number: usize| {
        let mut stride = count;
        Value::list(unified.iter().map(items).map(|choices| {
            stride /= choices.len();
            choices[number / stride % choices.len()].clone()
        }))
    };
    let rows = Value::list((0..count).map(row));
    if args.iter().all(|argument| argument.kind() == Kind::List) {
        return Ok(rows);
    }
    call.budget.spend_bytes(rows.weight())?;
    Ok(Value::set(rows.items()))
}
