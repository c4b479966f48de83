//! Terraform's automatic conversions between strings, numbers and bools.
//!
//! Errors name types and never values, which may be secret.

use cofferdam_model::{Data, Kind, Marks, Number, Value};

pub(crate) fn unknown(kind: Kind) -> Value {
    Data::Unknown(kind).into()
}

pub(crate) fn mismatch(wanted: &str, found: &Value) -> String {
    format!("expected {wanted}, found {}", found.type_name())
}

pub(crate) fn is_primitive(kind: Kind) -> bool {
    matches!(kind, Kind::String | Kind::Number | Kind::Bool)
}

/// Whether the elements cannot be listed. Unknowns in a set may turn out equal, and in any order.
pub(crate) fn has_unknown_shape(value: &Value) -> bool {
    value.is_unknown() || (value.kind() == Kind::Set && value.contains_unknown())
}

/// Converts to a string, number or bool, keeping marks. An unknown stays unknown; null is an error.
pub(crate) fn primitive(value: &Value, kind: Kind) -> Result<Value, String> {
    let converted = match (value.data(), kind) {
        _ if value.kind() == kind => return Ok(value.clone()),
        (Data::Unknown(Kind::Any | Kind::String), _)
        | (Data::Unknown(Kind::Number | Kind::Bool), Kind::String) => unknown(kind),
        (Data::Number(number), Kind::String) => number.to_string().into(),
        (Data::Bool(flag), Kind::String) => flag.to_string().into(),
        (Data::String(text), Kind::Number) => {
            Number::parse(text).ok_or("expected a number, found a string that is not one")?.into()
        }
        (Data::String(text), Kind::Bool) => match &**text {
            "true" | "1" => true.into(),
            "false" | "0" => false.into(),
            _ => return Err(r#"expected a bool, found a string other than "true" or "false""#.into()),
        },
        _ => return Err(mismatch(kind.name(), value)),
    };
    Ok(converted.with_marks(&value.marks()))
}

/// The type that values of these two types can both take.
pub(crate) fn common_kind(left: Kind, right: Kind) -> Option<Kind> {
    match (left, right) {
        _ if left == right => Some(left),
        (Kind::Any, other) | (other, Kind::Any) => Some(other),
        (Kind::String, other) | (other, Kind::String) if is_primitive(other) => Some(Kind::String),
        (Kind::List, Kind::Set) | (Kind::Set, Kind::List) => Some(Kind::List),
        _ => None,
    }
}

/// Gives the elements of a collection one outermost type.
pub(crate) fn unify(collection: &Value) -> Result<Value, String> {
    let parts = || collection.parts().map(|(_, part)| part);
    let has = |kind| parts().any(|part| part.kind() == kind);
    let start = if has(Kind::String) { Kind::String } else { Kind::Any };
    let kind = parts().try_fold(start, |kind, part| common_kind(kind, part.kind()));
    let kind = kind.ok_or("the elements must all have the same type")?;
    if !has(Kind::Number) && !has(Kind::Bool) {
        return Ok(collection.clone());
    }
    if kind == Kind::String {
        return Ok(collection.map_parts(|_, part| primitive(part, kind).unwrap_or_else(|_| part.clone())));
    }
    // An unknown that turns out to be a string would make strings of the others.
    let is_open = |part: &&Value| part.is_unknown() && part.kind() == Kind::Any;
    if !parts().any(|part| is_open(&part)) {
        return Ok(collection.clone());
    }
    let cause = Marks::union(parts().filter(is_open).map(Value::marks));
    Ok(collection.map_parts(|_, part| Value::unknown().with_marks(&part.marks()).with_marks(&cause)))
}
