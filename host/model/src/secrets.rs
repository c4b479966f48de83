//! Finds the text of secrets where it reappears without its mark.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{RwLock, RwLockReadGuard};

use foldhash::{HashMap, HashSet};

use crate::{Data, Diagnostic, Value};

/// What stands for a secret in anything that a person reads.
pub const HIDDEN: &str = "(sensitive value)";

/// A secret shorter than this would match by chance, so it is only recognised as a whole string.
const PREFIX: usize = 4;

/// The comparisons allowed for each byte of text. A guest can mark near misses as secret until a search
/// is quadratic; when this runs out, the rest of the text counts as secret.
const EFFORT: usize = 32;

/// The secrets that one run has seen so far.
#[derive(Default)]
pub struct Secrets {
    index: RwLock<Index>,
    met: AtomicBool,
}

/// Secrets arrive one by one throughout a run, which rules out an automaton that is built once.
#[derive(Default)]
struct Index {
    texts: HashSet<Box<[u8]>>,
    lengths_by_prefix: HashMap<[u8; PREFIX], BTreeSet<usize>>,
    /// Lengths with last bytes, which rule out most candidates without reading them whole.
    endings: HashSet<(usize, [u8; PREFIX])>,
}

impl Secrets {
    /// Remembers the text of every secret part of `value`.
    pub fn learn(&self, value: &Value) {
        self.notice(value);
        if value.contains_secret() {
            self.index.write().expect("no holder panics").learn(value, false);
        }
    }

    /// Takes note that a secret exists, if `value` holds one, without searching for its text.
    pub fn notice(&self, value: &Value) {
        if value.contains_secret() {
            self.met.store(true, Ordering::Relaxed);
        }
    }

    pub fn any_met(&self) -> bool {
        self.met.load(Ordering::Relaxed)
    }

    /// Learns the secrets in `value`, and marks each part that holds the text of any secret.
    pub fn conceal(&self, value: &Value) -> Value {
        self.learn(value);
        self.index().conceal(value).unwrap_or_else(|| value.clone())
    }

    pub fn hide(&self, text: &str) -> String {
        self.index().replace(text, |_| HIDDEN.into())
    }

    /// Hides secrets in a message and in the source lines that it shows.
    pub fn hide_in(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        let mask = |text: &str| self.index().replace(text, |length| "*".repeat(length));
        diagnostic.summary = self.hide(&diagnostic.summary);
        diagnostic.help = diagnostic.help.as_deref().map(|help| self.hide(help));
        diagnostic.place = diagnostic.place.as_ref().map(|place| place.excerpt(mask));
        for (place, label) in &mut diagnostic.related {
            (*place, *label) = (place.excerpt(mask), self.hide(label));
        }
        diagnostic
    }

    fn index(&self) -> RwLockReadGuard<'_, Index> {
        self.index.read().expect("no holder panics")
    }
}

impl Index {
    fn learn(&mut self, value: &Value, within_secret: bool) {
        let secret = within_secret || value.is_secret();
        match value.data() {
            Data::String(text) if secret && !text.is_empty() && !self.texts.contains(text.as_bytes()) => {
                // Servers quote what they were sent, in JSON or in a URL.
                let quoted = serde_json::Value::from(&**text).to_string();
                self.insert(&quoted[1..quoted.len() - 1]);
                self.insert(&percent_encoding::utf8_percent_encode(text, URL_RESERVED).to_string());
                self.insert(text);
            }
            Data::Number(number) if secret => self.insert(&number.to_string()),
            _ => value
                .parts()
                .filter(|(_, part)| secret || part.contains_secret())
                .for_each(|(_, part)| self.learn(part, secret)),
        }
    }

    fn insert(&mut self, text: &str) {
        if let Some((prefix, ending)) = text.as_bytes().first_chunk().zip(text.as_bytes().last_chunk()) {
            self.lengths_by_prefix.entry(*prefix).or_default().insert(text.len());
            self.endings.insert((text.len(), *ending));
        }
        self.texts.insert(text.as_bytes().into());
    }

    /// The longest secret that starts at each offset.
    fn matches<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let bytes = text.as_bytes();
        let mut effort = Some(bytes.len() * EFFORT);
        bytes.array_windows::<PREFIX>().enumerate().filter_map(move |(start, prefix)| {
            let mut left = effort?;
            let lengths = self.lengths_by_prefix.get(prefix)?.range(..=bytes.len() - start);
            let found = lengths.rev().map(|length| &bytes[start..start + length]).find(|candidate| {
                let ends_right = candidate
                    .last_chunk()
                    .is_some_and(|ending| self.endings.contains(&(candidate.len(), *ending)));
                left = left.saturating_sub(if ends_right { 1 + candidate.len() / 8 } else { 1 });
                left == 0 || ends_right && self.texts.contains(*candidate)
            });
            effort = Some(left).filter(|left| *left > 0);
            found.map(|secret| start..if left == 0 { bytes.len() } else { start + secret.len() })
        })
    }

    fn appears_in(&self, text: &str) -> bool {
        self.texts.contains(text.as_bytes()) || self.matches(text).next().is_some()
    }

    /// `None` if no mark needs adding.
    fn conceal(&self, value: &Value) -> Option<Value> {
        if self.texts.is_empty() || value.is_secret() {
            return None;
        }
        let leaks = match value.data() {
            Data::String(text) => self.appears_in(text),
            Data::Number(number) => self.matches(&number.to_string()).next().is_some(),
            Data::Map(map) => map.keys().any(|key| self.leaks_as_key(key)),
            _ => false,
        };
        if leaks {
            return Some(value.clone().secret());
        }
        let mut marked: HashMap<_, _> =
            value.parts().filter_map(|(step, part)| Some((step, self.conceal(part)?))).collect();
        (!marked.is_empty())
            .then(|| value.map_parts(|step, part| marked.remove(&step).unwrap_or_else(|| part.clone())))
    }

    /// A password of "password" must not hide every object that has a field of that name.
    fn leaks_as_key(&self, key: &str) -> bool {
        self.matches(key).any(|span| key[span].bytes().any(|byte| !byte.is_ascii_lowercase() && byte != b'_'))
    }

    fn replace(&self, text: &str, substitute: impl Fn(usize) -> String) -> String {
        let mut spans: Vec<Range<usize>> = Vec::new();
        for span in self.matches(text) {
            match spans.last_mut() {
                Some(last) if span.start < last.end => last.end = last.end.max(span.end),
                _ => spans.push(span),
            }
        }
        let (mut result, mut copied) = (String::new(), 0);
        for span in spans {
            result += &text[copied..span.start];
            result += &substitute(span.len());
            copied = span.end;
        }
        result + &text[copied..]
    }
}

const URL_RESERVED: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Path;

    fn knowing(texts: &[&str]) -> Secrets {
        let secrets = Secrets::default();
        secrets.learn(&Value::list(texts.iter().map(|text| Value::from(*text))).secret());
        secrets
    }

    #[test]
    fn a_secret_is_hidden_plain_quoted_and_in_a_url() {
        let hidden = knowing(&["p\"w/1é"]).hide(r#"p"w/1é {"a":"p\"w/1é"} /x/p%22w%2F1%C3%A9"#);
        assert_eq!(hidden, format!(r#"{HIDDEN} {{"a":"{HIDDEN}"}} /x/{HIDDEN}"#));
    }

    #[test]
    fn overlapping_secrets_leave_no_tail() {
        assert_eq!(knowing(&["abcdef", "defghi"]).hide("<abcdefghi>"), format!("<{HIDDEN}>"));
    }

    #[test]
    fn a_search_that_near_misses_would_make_quadratic_hides_the_rest() {
        let near_miss = format!("{0}b{0}", "a".repeat(5_000));
        let hidden = knowing(&[&near_miss]).hide(&format!("start {}", "a".repeat(100_000)));
        assert!(hidden.starts_with("start ") && hidden.ends_with(HIDDEN) && hidden.len() < 10_000);
    }

    #[test]
    fn many_keys_that_start_alike_do_not_hide_a_certificate() {
        let pem = |kind: &str, size| {
            format!("-----BEGIN {kind}-----\n{}\n-----END {kind}-----\n", "Q".repeat(size))
        };
        let keys: Vec<String> = (1000..1300).map(|size| pem("PRIVATE KEY", size)).collect();
        let certificate = pem("CERTIFICATE", 1200);
        assert_eq!(
            knowing(&keys.iter().map(String::as_str).collect::<Vec<_>>()).hide(&certificate),
            certificate
        );
    }

    #[test]
    fn only_the_parts_that_hold_a_secret_are_marked() {
        let value = Value::from_json(
            r#"{"a": "x hunter2 y", "b": "ok", "c": {"hunter2": 1}, "d": "pin", "e": "pint"}"#,
        );
        let marked = knowing(&["hunter2", "pin"]).conceal(&value.unwrap());
        assert_eq!(marked.secret_paths(), ["a", "c", "d"].map(Path::key));
    }
}
