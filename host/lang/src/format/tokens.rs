//! Cuts text that is known to parse into tokens. A string or a heredoc is one token, whatever it holds.

use crate::syntax::{is_name_char, lexeme_length};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Name,
    Number,
    Template,
    LineComment,
    InlineComment,
    Open,
    Close,
    Symbol,
    Newline,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
}

/// Every token, except the newlines at the end.
pub(super) fn tokenize(mut text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start_matches([' ', '\t', '\r']);
        let (kind, length) = match text.as_bytes() {
            [] => break,
            [b'\n', ..] => (Kind::Newline, 1),
            [b'(' | b'[' | b'{', ..] => (Kind::Open, 1),
            [b')' | b']' | b'}', ..] => (Kind::Close, 1),
            [b'#', ..] | [b'/', b'/', ..] => (Kind::LineComment, lexeme_length(text)),
            [b'/', b'*', ..] => (Kind::InlineComment, lexeme_length(text)),
            [b'"', ..] | [b'<', b'<', ..] => (Kind::Template, lexeme_length(text)),
            [b'0'..=b'9', ..] => (Kind::Number, number_length(text.as_bytes())),
            [b'.', b'.', b'.', ..] => (Kind::Symbol, 3),
            [b'=', b'>', ..] => (Kind::Symbol, 2),
            _ if text.starts_with(|c| c != '-' && is_name_char(c)) => {
                (Kind::Name, text.find(|c| !is_name_char(c)).unwrap_or(text.len()))
            }
            _ => (Kind::Symbol, lexeme_length(text)),
        };
        tokens.push(Token { kind, text: &text[..length] });
        text = &text[length..];
    }
    while tokens.pop_if(|token| token.kind == Kind::Newline).is_some() {}
    tokens
}

/// Indexes in a row, such as the `0.1` of `list.0.1`, count as one number.
fn number_length(text: &[u8]) -> usize {
    let mut end = 0;
    loop {
        end += match text[end..] {
            [b'0'..=b'9', ..] | [b'.' | b'e' | b'E', b'0'..=b'9', ..] => 1,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 2,
            _ => return end,
        };
    }
}
