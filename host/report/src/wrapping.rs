//! Fits styled lines to a terminal, so that what overflows does not run through the column of signs.

use unicode_width::UnicodeWidthChar;

use crate::notation::pad;

/// Narrower than this, a continuation would have no room for text.
const NARROWEST: usize = 20;
/// Starts each continuation, so that the rest of a value cannot pass for a line of its own.
const CONTINUED: &str = "↪ ";

/// The same text with no line wider than `width` columns.
pub fn wrapped(text: &str, width: usize) -> String {
    let (width, mut out) = (width.max(NARROWEST), String::with_capacity(text.len()));
    for mut line in text.lines() {
        let gutter = visible(line).take_while(|(_, c)| " +-~/".contains(*c)).count();
        let (indent, mut room) = (gutter.min(width / 2), width);
        while let Some(cut) = cut(line, room) {
            out.extend([&line[..cut], "\n"]);
            pad(&mut out, indent);
            out.push_str(CONTINUED);
            (line, room) = (&line[cut..], width - indent - CONTINUED.chars().count());
        }
        out.extend([line, "\n"]);
    }
    out
}

/// Where to break a line that does not fit: after a space, if there is one in its second half.
fn cut(line: &str, room: usize) -> Option<usize> {
    let (mut used, mut after_space) = (0, None);
    for (offset, c) in visible(line) {
        used += c.width().unwrap_or(0);
        if used > room {
            return after_space.or(Some(offset));
        } else if c == ' ' && used > room / 2 {
            after_space = Some(offset + 1);
        }
    }
    None
}

/// The characters outside styles.
fn visible(line: &str) -> impl Iterator<Item = (usize, char)> {
    let mut is_style = false;
    line.char_indices().filter(move |(_, c)| {
        let is_hidden = is_style || *c == '\u{1b}';
        is_style = is_hidden && *c != 'm';
        !is_hidden
    })
}
