//! Reading YAML, with the scalars that Terraform recognises.

use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cofferdam_model::{Kind, Number, Value};
use foldhash::HashMap;
use granit_parser::{Event, Parser, ScalarStyle, Tag};
use jiff::civil::DateTime;
use regex_lite::Regex;

use super::dates::Moment;
use super::{Call, Function, Returned, Stop, TEXT, function, text};
use crate::convert;

pub(super) const FUNCTIONS: &[Function] = &[
    function("yamldecode", &[TEXT], Kind::Any, |call, args| match &documents(call, args)?[..] {
        [only] => Ok(only.clone()),
        [] => Err(Stop::argument(0, "the text has no YAML document")),
        _ => Err(Stop::argument(0, "the text has several YAML documents; use `yamldecode_all`")),
    }),
    function("yamldecode_all", &[TEXT], Kind::List, |call, args| {
        Ok(Value::list(documents(call, args)?.into_iter().filter(|document| !document.is_null())))
    }),
];

/// Setting up a parser takes about as long as this many steps.
const STEPS_TO_START: usize = 100;
const UNSUPPORTED_TAG: &str = "a tag is not supported, or does not suit its value";

/// A sequence or mapping whose end has not come. A mapping's keys and values alternate.
#[derive(Default)]
struct Open {
    anchor: usize,
    items: Vec<Value>,
}

/// An alias shares its anchor's value, and counts in full towards the limit on a value's size.
fn documents(call: &mut Call, args: &[Value]) -> Returned<Vec<Value>> {
    let source = text(&args[0]);
    call.budget.spend(STEPS_TO_START + source.len())?;
    let (mut open, mut outer, mut anchors) =
        (Open::default(), Vec::new(), HashMap::<usize, Value>::default());
    for event in Parser::new_from_str(source.trim_start_matches('\u{feff}')) {
        let (event, span) = event.map_err(|error| Stop::quoting(0, "the text is not YAML", error))?;
        let refuse = |problem: &str| Stop::quoting(0, problem, format!("line {}", span.start.line()));
        let (value, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                (scalar(&value, style, tag.as_deref()).map_err(refuse)?, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                (anchors.get(&anchor_id).cloned().ok_or_else(|| refuse("an anchor refers to itself"))?, 0)
            }
            Event::SequenceStart { anchor_id, tag, .. } | Event::MappingStart { anchor_id, tag, .. } => {
                if tag.is_some_and(|tag| !matches!(tag.core_suffix(), Some("seq" | "map"))) {
                    return Err(refuse(UNSUPPORTED_TAG));
                }
                outer.push(std::mem::replace(&mut open, Open { anchor: anchor_id, items: Vec::new() }));
                call.budget.allow_depth(outer.len())?;
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Open { anchor, items } = std::mem::replace(&mut open, outer.pop().unwrap_or_default());
                let is_list = matches!(event, Event::SequenceEnd { .. });
                (if is_list { Value::list(items) } else { mapping(call, &items, refuse)? }, anchor)
            }
            _ => continue,
        };
        call.reserve_values(1)?;
        call.budget.allow(&value)?;
        if anchor != 0 {
            anchors.insert(anchor, value.clone());
        }
        open.items.push(value);
    }
    Ok(open.items)
}

fn mapping(call: &mut Call, items: &[Value], refuse: impl Fn(&str) -> Stop) -> Returned {
    let mut entries = Vec::<(Arc<str>, Value)>::new();
    for [key, value] in items.as_chunks().0 {
        let key =
            convert::primitive(key, Kind::String).map_err(|_| refuse("a key is null or a collection"))?;
        if text(&key) == "<<" {
            let merged = value.as_map().ok_or_else(|| refuse("`<<` must be given one mapping"))?;
            call.reserve_values(merged.len())?;
            call.budget.spend_bytes(merged.keys().map(|key| key.len()).sum())?;
            entries.extend(value.entries());
        } else {
            call.budget.spend_bytes(key.weight())?;
            entries.push((text(&key).into(), value.clone()));
        }
    }
    Ok(Value::map(entries))
}

fn scalar(written: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, &'static str> {
    let name =
        tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:").ok_or(UNSUPPORTED_TAG)).transpose()?;
    let wanted = match name.as_deref() {
        Some("binary") if STANDARD.decode(written.replace(['\r', '\n'], "")).is_ok() => {
            return Ok(written.into());
        }
        Some("str") => return Ok(written.into()),
        Some("int" | "float") => Some(Kind::Number),
        Some("bool") => Some(Kind::Bool),
        Some("null") => Some(Value::null().kind()),
        Some("timestamp") => Some(Kind::String),
        Some(_) => return Err(UNSUPPORTED_TAG),
        None => None,
    };
    let is_quoted = matches!(style, ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. });
    if is_quoted || (wanted.is_none() && !matches!(style, ScalarStyle::Plain { .. })) {
        return Ok(written.into());
    }
    let value = match written {
        "" | "~" | "null" | "Null" | "NULL" => Value::null(),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => false.into(),
        _ if matches!(
            written.trim_start_matches(['+', '-']),
            ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN"
        ) =>
        {
            return Err("a number is not finite");
        }
        _ => {
            number(written).map(Value::from).or_else(|| timestamp(written)).unwrap_or_else(|| written.into())
        }
    };
    if wanted.is_none_or(|kind| kind == value.kind()) { Ok(value) } else { Err(UNSUPPORTED_TAG) }
}

fn number(written: &str) -> Option<Number> {
    let (digits, base) = match written.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0o", digits)) => (digits, 8),
        _ => return Number::parse(written),
    };
    u64::from_str_radix(digits, base).ok().filter(|_| !digits.starts_with('+')).map(Number::from)
}

/// A date or time becomes RFC 3339 text.
fn timestamp(written: &str) -> Option<Value> {
    static SHAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let clock = r"([Tt ])(\d\d?):(\d\d?):(\d\d?)(?:\.\d+)?(Z|([+-])(\d\d):(\d\d))?";
        Regex::new(&format!(r"^(\d{{4}})-(\d\d?)-(\d\d?)(?:{clock})?$")).ok()
    });
    written.get(4..5).filter(|dash| *dash == "-" && written.starts_with(|c: char| c.is_ascii_digit()))?;
    let parts = SHAPE.as_ref()?.captures(written)?;
    let part = |group| parts.get(group).map_or("", |part| part.as_str());
    let small = |group| part(group).parse::<i8>().unwrap_or(0);
    // A zone goes with `T`, and only with `T`.
    if matches!(part(4), "T" | "t") == part(8).is_empty() {
        return None;
    }
    let local =
        DateTime::new(part(1).parse().ok()?, small(2), small(3), small(5), small(6), small(7), 0).ok()?;
    let minutes = i32::from(small(10)) * 60 + i32::from(small(11));
    Moment { local, offset: if part(9) == "-" { -minutes } else { minutes } }.rfc_3339().ok().map(Value::from)
}
