//! Values in HCL notation.

use std::borrow::Cow;
use std::fmt::Write;

use cofferdam_model::{Data, HIDDEN, Value};

use crate::escape;

/// Enough of a hash to tell two assets apart by eye.
const SHORT_HASH: usize = 12;

/// One long key must not push every other value off the screen.
const WIDEST_ALIGNED_KEY: usize = 32;

/// A value as it would be written, with no final newline. Secrets are hidden unless `reveal` is set.
pub fn value(value: &Value, reveal: bool) -> String {
    let mut out = String::new();
    write_value(&mut out, &if reveal { value.unmarked() } else { value.clone() }, 0);
    out
}

pub(crate) fn write_value(out: &mut String, value: &Value, indent: usize) {
    if is_one_line(value) {
        return write_line(out, value);
    }
    let (open, close) = brackets(value);
    out.extend([open, '\n']);
    if let Some(map) = value.as_map() {
        write_entries(out, map.iter().map(|(key, part)| (&**key, part)).collect(), indent + 2);
    }
    for item in value.as_items().unwrap_or_default() {
        pad(out, indent + 2);
        write_value(out, item, indent + 2);
        out.push_str(",\n");
    }
    pad(out, indent);
    out.push(close);
}

pub(crate) fn write_entries(out: &mut String, entries: Vec<(&str, &Value)>, indent: usize) {
    let width = key_width(entries.iter().map(|(key, _)| *key));
    for (key, part) in entries {
        pad(out, indent);
        write_key(out, key, width);
        write_value(out, part, indent);
        out.push('\n');
    }
}

pub(crate) fn is_one_line(value: &Value) -> bool {
    value.is_secret() || value.depth() == 0
}

pub(crate) fn brackets(value: &Value) -> (char, char) {
    if value.as_map().is_some() { ('{', '}') } else { ('[', ']') }
}

/// Any value on one line, with the parts of a collection left out.
pub(crate) fn write_line(out: &mut String, value: &Value) {
    let _ = match value.data() {
        _ if value.is_secret() => out.write_str(HIDDEN),
        Data::Null => out.write_str("null"),
        Data::Bool(value) => write!(out, "{value}"),
        Data::Number(number) => write!(out, "{number}"),
        Data::String(text) => return write_string(out, text),
        Data::Unknown(_) => out.write_str("(known after apply)"),
        Data::Asset(asset) => {
            let hash = &asset.sha256[..asset.sha256.floor_char_boundary(SHORT_HASH)];
            write!(out, "(asset {}, {} bytes)", escape(hash), asset.size)
        }
        Data::List(_) | Data::Set(_) | Data::Map(_) => {
            let (open, close) = brackets(value);
            write!(out, "{open}{}{close}", if value.depth() == 0 { "" } else { "..." })
        }
    };
}

pub(crate) fn write_string(out: &mut String, text: &str) {
    let mut text = Cow::Borrowed(text);
    if text.contains(['\\', '"', '{']) {
        text =
            text.replace('\\', "\\\\").replace('"', "\\\"").replace("${", "$${").replace("%{", "%%{").into();
    }
    // Behind a quote, a leading `::` is harmless, and addresses such as `::1` stay readable.
    let (colons, rest) = text.split_at(text.len() - text.trim_start_matches([':', ' ']).len());
    out.extend(["\"", colons, &escape(rest), "\""]);
}

fn key_text(key: &str) -> Cow<'_, str> {
    let is_name = key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-');
    // An object whose first key is a bare `for` would be read as a loop.
    if is_name && key != "for" {
        return key.into();
    }
    let mut quoted = String::new();
    write_string(&mut quoted, key);
    quoted.into()
}

pub(crate) fn key_width<'a>(keys: impl Iterator<Item = &'a str>) -> usize {
    keys.map(|key| key_text(key).chars().count())
        .filter(|width| *width <= WIDEST_ALIGNED_KEY)
        .max()
        .unwrap_or(0)
}

pub(crate) fn write_key(out: &mut String, key: &str, width: usize) {
    let key = key_text(key);
    out.push_str(&key);
    pad(out, width.saturating_sub(key.chars().count()));
    out.push_str(" = ");
}

pub(crate) fn pad(out: &mut String, columns: usize) {
    out.extend(std::iter::repeat_n(' ', columns));
}
