//! Changing a value's type or its secrecy.

use cofferdam_model::{Kind, Value};

use super::{Call, Function, Parameter, Reads, Returned, Stop, Takes, UNREAD, WHOLE_VALUE, function, items};
use crate::convert;

const COLLECTION: Parameter = Parameter(Takes::Anything, Reads::Elements);

pub(super) const FUNCTIONS: &[Function] = &[
    function("tostring", &[WHOLE_VALUE], Kind::String, |_, args| to_primitive(&args[0], Kind::String)),
    function("tonumber", &[WHOLE_VALUE], Kind::Number, |_, args| to_primitive(&args[0], Kind::Number)),
    function("tobool", &[WHOLE_VALUE], Kind::Bool, |_, args| to_primitive(&args[0], Kind::Bool)),
    function("tolist", &[COLLECTION], Kind::List, |_, args| to_collection(&args[0], Kind::List)),
    function("toset", &[WHOLE_VALUE], Kind::Set, |_, args| to_collection(&args[0], Kind::Set)),
    function("tomap", &[COLLECTION], Kind::Map, |_, args| to_collection(&args[0], Kind::Map)),
    function("sensitive", &[UNREAD], Kind::Any, |_, args| Ok(args[0].clone().secret())),
    function("issensitive", &[UNREAD], Kind::Bool, issensitive),
    function("nonsensitive", &[UNREAD], Kind::Any, nonsensitive),
];

fn to_primitive(value: &Value, kind: Kind) -> Returned {
    if value.is_null() {
        return Ok(Value::null());
    }
    convert::primitive(value, kind).map_err(|problem| Stop::argument(0, problem))
}

fn to_collection(value: &Value, kind: Kind) -> Returned {
    if value.is_null() {
        return Ok(Value::null());
    }
    if convert::common_kind(value.kind(), kind).is_none() {
        return Err(Stop::argument(0, convert::mismatch(kind.name(), value)));
    }
    let unified = convert::unify(value).map_err(|problem| Stop::argument(0, problem))?;
    Ok(match kind {
        Kind::List => Value::list(items(&unified).iter().cloned()),
        Kind::Set => Value::set(items(&unified).iter().cloned()),
        _ => unified,
    })
}

/// An unknown may yet turn out to be a secret.
fn issensitive(_: &mut Call, args: &[Value]) -> Returned {
    let marks = args[0].marks();
    let answer = if args[0].is_unknown() { convert::unknown(Kind::Bool) } else { marks.secret.into() };
    Ok(answer.with_origins(&marks.origins))
}

/// Takes the mark off the value itself, and leaves those further in.
fn nonsensitive(call: &mut Call, args: &[Value]) -> Returned {
    let value = &args[0];
    call.budget.spend(value.parts().size_hint().0.max(value.as_map().map_or(0, |map| map.len())))?;
    Ok(Value::from(value.data().clone()).with_origins(&value.marks().origins))
}
