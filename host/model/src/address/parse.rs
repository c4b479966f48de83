use std::str::FromStr;
use std::sync::Arc;

use super::{BlockAddr, InstanceAddr, Key, Mode, ModuleStep, Scope};

/// Text that is not the address it should be.
#[derive(Debug, thiserror::Error)]
#[error("`{text}` is not {expected}")]
pub struct AddressError {
    pub(super) text: String,
    pub(super) expected: &'static str,
}

impl FromStr for Scope {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        segments(text).and_then(scope).ok_or_else(|| AddressError {
            text: text.into(),
            expected: r#"an address such as TYPE.NAME, TYPE.NAME[0], TYPE.NAME["key"] or module.NAME"#,
        })
    }
}

impl FromStr for InstanceAddr {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        match text.parse() {
            Ok(Scope::Instance(instance)) => Ok(instance),
            Ok(Scope::Block(block)) => Ok(InstanceAddr { block, key: Key::Single }),
            _ => Err(AddressError {
                text: text.into(),
                expected: r#"a resource address such as TYPE.NAME, TYPE.NAME[0] or TYPE.NAME["key"]"#,
            }),
        }
    }
}

/// Whether `text` can stand unquoted in an address or a path.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit() && c != '-') && text.chars().all(is_name_char)
}

fn is_name_char(c: char) -> bool {
    // HCL names may hold combining marks, which are not alphanumeric.
    c.is_alphanumeric() || c == '_' || c == '-' || !(c.is_ascii() || c.is_control() || c.is_whitespace())
}

/// Splits `a.b[0].c` into names, each with its key.
fn segments(mut rest: &str) -> Option<Vec<(&str, Key)>> {
    let mut segments = Vec::new();
    loop {
        let (name, after) = rest.split_at(rest.find(|c| !is_name_char(c)).unwrap_or(rest.len()));
        let (key, after) = key(after).filter(|_| is_name(name))?;
        segments.push((name, key));
        if after.is_empty() {
            return Some(segments);
        }
        rest = after.strip_prefix('.')?;
    }
}

fn key(text: &str) -> Option<(Key, &str)> {
    let Some(inner) = text.strip_prefix('[') else {
        return Some((Key::Single, text));
    };
    if !inner.starts_with('"') {
        let (digits, rest) = inner.split_once(']')?;
        return Some((Key::Index(digits.parse().ok()?), rest));
    }
    let mut strings = serde_json::Deserializer::from_str(inner).into_iter::<String>();
    let name = strings.next()?.ok()?;
    Some((Key::Name(name.into()), inner[strings.byte_offset()..].strip_prefix(']')?))
}

fn scope(segments: Vec<(&str, Key)>) -> Option<Scope> {
    let mut steps = Vec::new();
    let mut rest = segments.as_slice();
    while let [("module", Key::Single), (name, key), tail @ ..] = rest {
        steps.push(ModuleStep { name: (*name).into(), key: key.clone() });
        rest = tail;
    }
    let module = steps.into_iter().collect();
    let (mode, type_name, (name, key)) = match rest {
        [] => return Some(Scope::Module(module)),
        [("data", Key::Single), (type_name, Key::Single), last] => (Mode::Data, type_name, last),
        [(type_name, Key::Single), last] if *type_name != "data" => (Mode::Managed, type_name, last),
        _ => return None,
    };
    let block = Arc::new(BlockAddr { module, mode, type_name: (*type_name).into(), name: (*name).into() });
    Some(Scope::of(&InstanceAddr { block, key: key.clone() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_survive_printing_and_parsing() {
        for text in ["a_b.c", "data.a_b.c[12]", r#"module.m[0].a_b.é["x\"].y\n"]"#] {
            assert_eq!(text.parse::<InstanceAddr>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn malformed_addresses_are_refused() {
        for text in ["", "a", "a.b.c", "a[0].b", "a.b[", "a.b[x]", r#"a.b["x"#, "a.b.", "data.a", "a. b"] {
            assert!(text.parse::<Scope>().is_err(), "{text}");
        }
    }
}
