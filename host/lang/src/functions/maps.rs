//! Objects and maps.

use std::collections::BTreeMap;

use cofferdam_model::{Kind, Map, Value};

use super::{
    Call, ELEMENTS, Function, Parameter, Reads, Returned, Stop, TEXT, Takes, UNREAD, WHOLE_LIST, function,
    items, items_as, text,
};
use crate::convert;

const ENTRIES: Parameter = Parameter(Takes::Map, Reads::Elements);

pub(super) const FUNCTIONS: &[Function] = &[
    function("keys", &[ENTRIES], Kind::List, |_, args| {
        Ok(Value::list(entries(&args[0]).map(|(key, _)| key.into())))
    }),
    function("values", &[ENTRIES], Kind::List, |_, args| {
        Ok(Value::list(entries(&args[0]).map(|(_, value)| value)))
    }),
    function("lookup", &[Parameter(Takes::Map, Reads::Shape), TEXT, UNREAD], Kind::Any, lookup).between(2, 3),
    function("merge", &[Parameter(Takes::Anything, Reads::Elements)], Kind::Map, merge).at_least(0),
    function("transpose", &[Parameter(Takes::Map, Reads::Everything)], Kind::Map, transpose),
    function("zipmap", &[WHOLE_LIST, ELEMENTS], Kind::Map, zipmap),
];

/// Without the map's own marks, which are already bound for the result.
fn entries(map: &Value) -> impl Iterator<Item = (std::sync::Arc<str>, Value)> {
    map.as_map().into_iter().flat_map(Map::iter).map(|(key, value)| (key.clone(), value.clone()))
}

fn lookup(_: &mut Call, args: &[Value]) -> Returned {
    let key = text(&args[1]);
    let found = args[0].get(key).or_else(|| args.get(2).cloned());
    found.ok_or_else(|| Stop::quoting(1, "there is no default, and no such key", key))
}

fn merge(call: &mut Call, args: &[Value]) -> Returned {
    let keys = args.iter().filter_map(Value::as_map).flat_map(Map::keys);
    call.budget.spend_bytes(keys.map(|key| key.len()).sum())?;
    match args.iter().position(|argument| !argument.is_null() && argument.as_map().is_none()) {
        Some(position) => Err(Stop::argument(position, convert::mismatch("an object", &args[position]))),
        None => Ok(Value::map(args.iter().flat_map(entries))),
    }
}

fn transpose(call: &mut Call, args: &[Value]) -> Returned {
    let mut swapped = BTreeMap::<String, Vec<Value>>::new();
    for (key, list) in entries(&args[0]) {
        let length = list.as_items().map(<[_]>::len);
        call.reserve_values(
            length.ok_or_else(|| Stop::argument(0, convert::mismatch("lists of strings", &list)))?,
        )?;
        for item in items_as(&[list], 0, Kind::String)? {
            swapped.entry(text(&item).to_owned()).or_default().push(key.clone().into());
        }
    }
    Ok(Value::map(swapped.into_iter().map(|(key, list)| (key, Value::list(list)))))
}

fn zipmap(_: &mut Call, args: &[Value]) -> Returned {
    let (keys, values) = (items_as(args, 0, Kind::String)?, items(&args[1]));
    if keys.len() != values.len() {
        return Err(Stop::because("there must be as many keys as values"));
    }
    Ok(Value::map(keys.iter().map(text).zip(values.iter().cloned())))
}
