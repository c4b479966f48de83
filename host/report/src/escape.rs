//! Keeps other people's text from acting on a terminal or a CI system.

use std::borrow::Cow;
use std::fmt::Write;

/// The text as one harmless line. Control, bidirectional and invisible characters become HCL escapes,
/// as does the character that would complete a CI command: a leading `::`, or `##[` and `##vso[`.
pub fn escape(text: &str) -> Cow<'_, str> {
    replace_unsafe(text, write_escape)
}

pub(crate) fn write_escape(out: &mut String, c: char) {
    let _ = match c {
        '\n' => out.write_str("\\n"),
        '\r' => out.write_str("\\r"),
        '\t' => out.write_str("\\t"),
        ..='\u{ffff}' => write!(out, "\\u{:04x}", u32::from(c)),
        _ => write!(out, "\\U{:08x}", u32::from(c)),
    };
}

pub(crate) fn replace_unsafe(text: &str, replace: impl Fn(&mut String, char)) -> Cow<'_, str> {
    let (mut out, mut copied) = (String::new(), 0);
    for (offset, c) in unsafe_characters(text) {
        out.push_str(&text[copied..offset]);
        replace(&mut out, c);
        copied = offset + c.len_utf8();
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(out + &text[copied..]) }
}

pub(crate) fn unsafe_characters(text: &str) -> impl Iterator<Item = (usize, char)> {
    let indent = text.len() - text.trim_start().len();
    text.char_indices().filter(move |&(offset, c)| match c {
        ':' => offset == indent && text[offset..].starts_with("::"),
        '[' => text[..offset].trim_end_matches(|c: char| c.is_ascii_alphabetic()).ends_with("##"),
        ' '..='~' => false,
        '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}' => true,
        '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' => true,
        '\u{e0000}'..='\u{e007f}' => true,
        _ => c.is_control(),
    })
}

/// The first `most` bytes or so, escaped, with a mark if there was more.
pub(crate) fn escape_start(text: &str, most: usize) -> String {
    let start = &text[..text.floor_char_boundary(most)];
    escape(start).into_owned() + if start.len() < text.len() { "..." } else { "" }
}
