//! Lays a file out in Terraform's canonical style. Only the space between tokens changes.

mod layout;
mod spacing;
mod tokens;

use std::sync::Arc;

use cofferdam_model::{Diagnostic, SourceFile};

use crate::syntax::parse;
use tokens::{Token, tokenize};

/// The file's text with canonical indentation, spacing and alignment, and one final newline.
///
/// Comments, strings and heredocs stay as they are. A file that does not parse is an error.
pub fn format(file: &Arc<SourceFile>) -> Result<String, Diagnostic> {
    parse(file)?;
    let tokens = tokenize(&file.text);
    let text = layout::lay_out(&tokens);
    if text == file.text || says_the_same(&text, &tokens) {
        return Ok(text);
    }
    Err(Diagnostic::error(format!("{} cannot be formatted without changing its meaning", file.name))
        .with_help("This is a fault in Cofferdam. Please report it, with the file."))
}

/// The result replaces a user's file, so it is checked rather than trusted.
fn says_the_same(text: &str, tokens: &[Token]) -> bool {
    tokenize(text) == tokens && parse(&SourceFile::new("", text)).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_of_spacing_passes_the_check() {
        let tokens = tokenize("a = b - 1 # c");
        assert!(says_the_same("a=b -1   # c\n", &tokens));
        for changed in ["a = b-1 # c", "a = b - 1", "a = b - 1 #  c", "a = b - 1\n# c"] {
            assert!(!says_the_same(changed, &tokens), "{changed}");
        }
        assert!(!says_the_same("a = 1 .5", &tokenize("a = 1.5")));
    }
}
