//! Finds a `_method` field in a form, by which frameworks let a POST stand for another method.

use http::{HeaderMap, Method, header};

pub(crate) const OVERRIDE: &str = "a `_method` field in its form overrides the method";

const NAME: &[u8] = b"method";
const PART_NAME: &[u8] = b";name=";

/// Reads a body in pieces of any size, in constant memory. Servers disagree on which of several
/// content types counts, so it looks for both kinds of form at once.
#[derive(Default)]
pub(crate) struct FormWatch {
    field: Option<Name>,
    /// The digits seen since a `%`.
    escape: Option<Option<u8>>,
    /// How much of `PART_NAME` has just been seen, if the form has parts.
    part_prefix: Option<usize>,
    part: Option<Name>,
}

/// A name that may yet turn out to be `_method`.
#[derive(Clone, Copy, Default)]
struct Name {
    marked: bool,
    matched: usize,
}

impl Name {
    /// Takes a byte, and tells whether it ends the name as an override. PHP skips leading spaces,
    /// reads `.` and `[` as `_`, and ends a name at a NUL.
    fn step(name: &mut Option<Name>, byte: u8) -> bool {
        let Some(Name { marked, matched }) = name.take() else { return false };
        if matched == NAME.len() {
            return b"=[]\0;\r\n".contains(&byte);
        }
        if matched == 0 && b"_.[] ".contains(&byte) {
            *name = Some(Name { marked: marked || byte != b' ', matched });
        } else if marked && byte.eq_ignore_ascii_case(&NAME[matched]) {
            *name = Some(Name { marked, matched: matched + 1 });
        }
        false
    }
}

impl FormWatch {
    /// None if no server would read the body as a form. Rack does so if it has no type.
    pub fn of(method: &Method, headers: &HeaderMap) -> Option<FormWatch> {
        if method != Method::POST {
            return None;
        }
        let types = || headers.get_all(header::CONTENT_TYPE).iter().map(|value| value.as_bytes());
        let mentions = |word: &[u8]| {
            types().any(|value| value.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word)))
        };
        let untyped = types().next().is_none()
            || types().any(|value| !value.first().is_some_and(u8::is_ascii_alphabetic));
        let has_parts = mentions(b"multipart/");
        (untyped || has_parts || mentions(b"urlencoded")).then(|| FormWatch {
            field: Some(Name::default()),
            part_prefix: has_parts.then_some(0),
            ..FormWatch::default()
        })
    }

    /// Whether an override's name ends in this piece.
    pub fn finds_override(&mut self, piece: &[u8]) -> bool {
        piece.iter().any(|&byte| self.in_fields(byte) || self.in_parts(byte))
    }

    fn in_fields(&mut self, byte: u8) -> bool {
        let digit = char::from(byte).to_digit(16).map(|digit| digit as u8);
        match (self.escape.take(), digit, byte) {
            (_, _, b'&' | b';') => self.field = Some(Name::default()),
            (None, _, b'%') => self.escape = Some(None),
            (None, _, b'+') => return Name::step(&mut self.field, b' '),
            (None, _, _) => return Name::step(&mut self.field, byte),
            (Some(None), Some(high), _) => self.escape = Some(Some(high)),
            (Some(Some(high)), Some(low), _) => return Name::step(&mut self.field, high << 4 | low),
            (Some(_), None, _) => self.field = None,
        }
        false
    }

    fn in_parts(&mut self, byte: u8) -> bool {
        let Some(seen) = &mut self.part_prefix else { return false };
        if b"\"'\\ \t".contains(&byte) {
            return false;
        }
        let found = Name::step(&mut self.part, byte);
        *seen = match byte {
            // Some parsers take the name as a header's first parameter, or on a folded line.
            b';' | b':' | b'\n' => 1,
            _ if byte.eq_ignore_ascii_case(&PART_NAME[*seen]) => *seen + 1,
            _ => 0,
        };
        if *seen == PART_NAME.len() {
            (*seen, self.part) = (0, Some(Name::default()));
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_override_is_found_wherever_the_pieces_end() {
        let (fields, parts) =
            (Some("application/x-www-form-urlencoded"), Some("Multipart/form-data; boundary=b"));
        for (kind, body, expected) in [
            (fields, "_method=DELETE", true),
            (fields, "a=1&%5F%4dETHOD=PUT", true),
            (fields, "a=%&++.method[]=PUT", true),
            (None, "a=1;_method=PUT", true),
            (parts, "--b\r\nContent-Disposition: form-data; name=\"_method\"\r\n\r\nPUT", true),
            (parts, "--b\r\nContent-Disposition: form-data;NAME=_method\r\n\r\nPUT", true),
            (fields, "method=a&payment_method=b&_methods=c&d=_method&e=%26_method%3D", false),
            (None, r#"{"method":["a"]}"#, false),
            (
                parts,
                "--b\r\nContent-Disposition: form-data; name=\"method\"\r\n\r\n<input name=\"_method\">",
                false,
            ),
            (Some("text/plain"), "_method=PUT", false),
        ] {
            let headers = kind.iter().map(|kind| (header::CONTENT_TYPE, kind.parse().unwrap())).collect();
            for size in 1..=body.len() {
                let found = FormWatch::of(&Method::POST, &headers).is_some_and(|mut watch| {
                    body.as_bytes().chunks(size).any(|piece| watch.finds_override(piece))
                });
                assert_eq!(found, expected, "{body} in pieces of {size}");
            }
        }
    }
}
