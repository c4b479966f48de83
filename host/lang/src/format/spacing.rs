//! The spaces between the tokens of one line.

use super::tokens::{Kind, Token};

/// The tokens, with one space or none between each pair.
pub(super) fn join(tokens: &[Token]) -> String {
    let mut text = String::new();
    for (index, token) in tokens.iter().enumerate() {
        let earlier = index.checked_sub(2).map(|at| tokens[at]);
        if index > 0 && (is_spaced(earlier, tokens[index - 1], *token) || would_fuse(&tokens[index - 1..])) {
            text.push(' ');
        }
        text.push_str(token.text);
    }
    text
}

/// Whether a space parts `left` from `right`. Terraform's oddities, such as `if(x)`, are kept, so that
/// an editor that formats HCL on saving agrees.
fn is_spaced(earlier: Option<Token>, left: Token, right: Token) -> bool {
    match (left.text, right.text) {
        (_, "(") if left.kind == Kind::Name => false,
        ("." | "::", _) | (_, "." | "::" | "," | "...") => false,
        (",", _) => true,
        ("in", _) if earlier.is_some_and(|token| token.kind == Kind::Name) => true,
        (_, "[") if matches!(left.kind, Kind::Name | Kind::Number | Kind::Close) => false,
        ("-", _) => earlier.is_some_and(makes_minus_binary),
        ("!", _) | ("{", "}") => false,
        ("{", _) | (_, "}") => true,
        _ => left.kind != Kind::Open && right.kind != Kind::Close,
    }
}

/// Whether the first tokens would read as one number without a space, as `1 .5` would.
fn would_fuse(tokens: &[Token]) -> bool {
    matches!(
        tokens,
        [Token { kind: Kind::Number, .. }, Token { text: ".", .. }, Token { kind: Kind::Number, .. }, ..]
    )
}

fn makes_minus_binary(earlier: Token) -> bool {
    earlier.text == "=>" || !matches!(earlier.kind, Kind::Open | Kind::Symbol)
}
