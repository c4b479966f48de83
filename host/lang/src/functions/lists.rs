//! Lists, and what applies to any collection.

use std::collections::BTreeSet;

use cofferdam_model::{Data, Kind, Value};
use unicode_segmentation::UnicodeSegmentation;

use super::{
    Call, ELEMENTS, Function, NUMBER, Parameter, Reads, Returned, Stop, Takes, UNREAD, WHOLE_LIST,
    WHOLE_VALUE, function, integer, items, items_as,
};
use crate::convert;

const LIST_SHAPE: Parameter = Parameter(Takes::Sequence, Reads::Shape);

pub(super) const FUNCTIONS: &[Function] = &[
    function("length", &[Parameter(Takes::Anything, Reads::Shape)], Kind::Number, length),
    function("element", &[LIST_SHAPE, NUMBER], Kind::Any, element),
    function("one", &[LIST_SHAPE], Kind::Any, one),
    function("concat", &[ELEMENTS], Kind::List, |_, args| {
        Ok(Value::list(args.iter().flat_map(items).cloned()))
    })
    .at_least(1),
    function("reverse", &[ELEMENTS], Kind::List, |_, args| {
        Ok(Value::list(items(&args[0]).iter().rev().cloned()))
    }),
    function("slice", &[LIST_SHAPE, NUMBER, NUMBER], Kind::List, slice),
    function("chunklist", &[ELEMENTS, NUMBER], Kind::List, chunklist),
    function("flatten", &[ELEMENTS], Kind::List, flatten),
    function("coalesce", &[UNREAD], Kind::Any, coalesce).at_least(1),
    function("coalescelist", &[Parameter(Takes::Sequence, Reads::Nothing)], Kind::List, coalescelist)
        .at_least(1),
    function("compact", &[WHOLE_LIST], Kind::List, compact),
    function("distinct", &[WHOLE_LIST], Kind::List, distinct),
    function("sort", &[WHOLE_LIST], Kind::List, sort),
    function("contains", &[WHOLE_LIST, WHOLE_VALUE], Kind::Bool, |_, args| {
        Ok(items(&args[0]).contains(&args[1]).into())
    }),
    function("matchkeys", &[ELEMENTS, WHOLE_LIST, WHOLE_LIST], Kind::List, matchkeys),
    function("index", &[WHOLE_LIST, WHOLE_VALUE], Kind::Number, index),
    function("alltrue", &[WHOLE_LIST], Kind::Bool, |_, args| Ok((!flags(&args[0])?.contains(&false)).into())),
    function("anytrue", &[WHOLE_LIST], Kind::Bool, |_, args| Ok(flags(&args[0])?.contains(&true).into())),
];

fn length(call: &mut Call, args: &[Value]) -> Returned {
    Ok(Value::from(match args[0].data() {
        Data::String(text) => {
            call.budget.spend(text.len())?;
            text.graphemes(true).count()
        }
        Data::List(items) | Data::Set(items) => items.len(),
        Data::Map(map) => map.len(),
        _ => return Err(Stop::argument(0, convert::mismatch("a string or a collection", &args[0]))),
    }))
}

fn element(_: &mut Call, args: &[Value]) -> Returned {
    let list = items(&args[0]);
    let index = integer(args, 1)?.checked_rem_euclid(list.len() as i128);
    Ok(list[index.ok_or_else(|| Stop::argument(0, "the list is empty"))? as usize].clone())
}

fn one(_: &mut Call, args: &[Value]) -> Returned {
    match items(&args[0]) {
        [] => Ok(Value::null()),
        [only] => Ok(only.clone()),
        _ => Err(Stop::argument(0, "the list has more than one element")),
    }
}

fn slice(call: &mut Call, args: &[Value]) -> Returned {
    let bounds = usize::try_from(integer(args, 1)?).ok().zip(usize::try_from(integer(args, 2)?).ok());
    let part = bounds.and_then(|(start, end)| items(&args[0]).get(start..end));
    let part =
        part.ok_or_else(|| Stop::because("the start and end must be in order, and within the list"))?;
    call.reserve_values(part.len())?;
    Ok(Value::list(part.iter().cloned()))
}

fn chunklist(_: &mut Call, args: &[Value]) -> Returned {
    let size =
        usize::try_from(integer(args, 1)?).map_err(|_| Stop::argument(1, "the size cannot be negative"))?;
    let chunks = items(&args[0]).chunks(if size == 0 { usize::MAX } else { size });
    Ok(Value::list(chunks.map(|chunk| Value::list(chunk.iter().cloned()))))
}

fn flatten(call: &mut Call, args: &[Value]) -> Returned {
    fn gather(call: &mut Call, list: &Value, flat: &mut Vec<Value>, known: &mut bool) -> Returned<()> {
        call.reserve_values(items(list).len())?;
        for item in items(list) {
            if item.is_null() || !matches!(item.kind(), Kind::List | Kind::Set | Kind::Any) {
                flat.push(item.clone());
            } else if call.inspect(item).is_ok() {
                gather(call, item, flat, known)?;
            } else {
                *known = false;
            }
        }
        Ok(())
    }
    let (mut flat, mut known) = (Vec::new(), true);
    gather(call, &args[0], &mut flat, &mut known)?;
    if known { Ok(Value::list(flat)) } else { Err(Stop::Unknown) }
}

fn coalesce(call: &mut Call, args: &[Value]) -> Returned {
    // As in a conditional, a type that comes from a resource is not heeded.
    let stringly = args.iter().any(|value| value.kind() == Kind::String && value.marks().origins.is_empty());
    for (position, value) in args.iter().enumerate() {
        call.inspect(value)?;
        if value.is_null() || value.as_str() == Some("") {
            continue;
        }
        return match stringly {
            true => {
                convert::primitive(value, Kind::String).map_err(|problem| Stop::argument(position, problem))
            }
            false => Ok(value.clone()),
        };
    }
    Err(Stop::because("every argument is null or an empty string"))
}

fn coalescelist(call: &mut Call, args: &[Value]) -> Returned {
    for list in args {
        call.inspect(list)?;
        if !items(list).is_empty() {
            return Ok(list.clone());
        }
    }
    Err(Stop::because("every list is empty"))
}

fn compact(_: &mut Call, args: &[Value]) -> Returned {
    let kept = items(&args[0]).iter().filter(|item| !item.is_null() && item.as_str() != Some(""));
    items_as(&[Value::list(kept.cloned())], 0, Kind::String).map(Value::list)
}

fn distinct(_: &mut Call, args: &[Value]) -> Returned {
    let list = convert::unify(&args[0]).map_err(|problem| Stop::argument(0, problem))?;
    let mut seen = BTreeSet::new();
    Ok(Value::list(items(&list).iter().filter(|item| seen.insert(*item)).cloned()))
}

fn sort(_: &mut Call, args: &[Value]) -> Returned {
    let mut strings = items_as(args, 0, Kind::String)?;
    strings.sort();
    Ok(Value::list(strings))
}

fn index(_: &mut Call, args: &[Value]) -> Returned {
    let position = items(&args[0]).iter().position(|item| *item == args[1]);
    position.map(Value::from).ok_or_else(|| Stop::argument(1, "the value is not in the list"))
}

fn matchkeys(_: &mut Call, args: &[Value]) -> Returned {
    let values = convert::unify(&args[0]).map_err(|problem| Stop::argument(0, problem))?;
    if items(&values).len() != items(&args[1]).len() {
        return Err(Stop::because("there must be as many keys as values"));
    }
    let pool = super::sets::pooled(&args[1..])?;
    let (keys, wanted) = pool.split_at(items(&values).len());
    let wanted = BTreeSet::from_iter(wanted);
    let kept = items(&values).iter().zip(keys).filter(|(_, key)| wanted.contains(key));
    Ok(Value::list(kept.map(|(value, _)| value.clone())))
}

/// Null counts as false.
fn flags(list: &Value) -> Returned<Vec<bool>> {
    let filled = list.map_parts(|_, item| if item.is_null() { false.into() } else { item.clone() });
    Ok(items_as(&[filled], 0, Kind::Bool)?.iter().filter_map(Value::as_bool).collect())
}
