//! Errors and warnings, with the source lines that they point at.

use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use cofferdam_model::{Diagnostic, Place, Severity};

use crate::escape::{escape_start, unsafe_characters, write_escape};
use crate::style::{BOLD, counted, paint};

/// One mistake in a block of 10,000 instances is 10,000 errors, and nobody reads past the first few.
const MOST_SHOWN: usize = 20;
/// Room for a cycle's members or a block to copy, but not for a server's whole error page.
const MOST_MESSAGE_LINES: usize = 40;
const LONGEST_MESSAGE_LINE: usize = 2000;
const MOST_RELATED: usize = 10;
/// Source is cut to this many bytes before a place, of it and after it: a file may be one huge line.
const CONTEXT_BYTES: usize = 400;
/// Narrower than this, no source would be left beside the line numbers.
const NARROWEST: usize = 40;

/// Errors first, each followed by an empty line. `width` is the terminal's, in columns.
pub fn diagnostics(diagnostics: &[Diagnostic], width: usize) -> String {
    let renderer = Renderer::styled().term_width(width.max(NARROWEST));
    let mut ordered: Vec<_> = diagnostics.iter().collect();
    ordered.sort_by_key(|diagnostic| diagnostic.severity);
    let (shown, rest) = ordered.split_at(ordered.len().min(MOST_SHOWN));
    let mut out: String = shown.iter().map(|diagnostic| render(&renderer, diagnostic) + "\n\n").collect();
    let more: Vec<_> = [(Severity::Error, "error"), (Severity::Warning, "warning"), (Severity::Note, "note")]
        .into_iter()
        .map(|(severity, noun)| (rest.iter().filter(|other| other.severity == severity).count(), noun))
        .filter(|(count, _)| *count > 0)
        .map(|(count, noun)| counted(count, &format!("more {noun}")))
        .collect();
    if !more.is_empty() {
        out += &format!("Not shown: {}.\n\n", more.join(", "));
    }
    out
}

fn render(renderer: &Renderer, diagnostic: &Diagnostic) -> String {
    // The renderer would draw a gutter above the help even with no source to put beside it.
    let has_source = diagnostic.place.is_some() || !diagnostic.related.is_empty();
    let help = diagnostic.help.as_deref().map(message);
    let mut out = renderer.render(&groups(diagnostic, help.clone().filter(|_| has_source)));
    for (number, line) in help.iter().filter(|_| !has_source).flat_map(|help| help.lines()).enumerate() {
        let lead = if number == 0 { format!("  = {}:", paint(BOLD, "help")) } else { " ".repeat(9) };
        out.extend(["\n", format!("{lead} {line}").trim_end()]);
    }
    out
}

fn groups(diagnostic: &Diagnostic, help: Option<String>) -> Vec<Group<'static>> {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let address = diagnostic.address.as_ref().map(|address| format!("{address}: ")).unwrap_or_default();
    let title = level.primary_title(message(&(address + &diagnostic.summary)));
    let (mut groups, mut last) = (Vec::new(), title.elements(diagnostic.place.iter().map(snippet)));
    // A group each, because a second file within one group is introduced by a line that starts `:::`.
    for (place, label) in diagnostic.related.iter().take(MOST_RELATED) {
        let next = Level::NOTE.secondary_title(message(label)).element(snippet(place));
        groups.push(std::mem::replace(&mut last, next));
    }
    groups.push(last.elements(help.map(|help| Level::HELP.message(help))));
    groups
}

fn message(text: &str) -> String {
    let mut lines = text.lines();
    let mut shown: Vec<_> = lines
        .by_ref()
        .take(MOST_MESSAGE_LINES)
        .map(|line| escape_start(line, LONGEST_MESSAGE_LINE))
        .collect();
    match lines.count() {
        0 => {}
        more => shown.push(format!("({})", counted(more, "more line"))),
    }
    shown.join("\n")
}

fn snippet(place: &Place) -> Snippet<'static, Annotation<'static>> {
    let (text, start) = (&place.file.text, place.span.start);
    let end = text.floor_char_boundary(place.span.end.min(start + CONTEXT_BYTES));
    let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let line_end = text[end..].find('\n').map_or(text.len(), |newline| end + newline);
    let from = text.ceil_char_boundary(line_start.max(start.saturating_sub(CONTEXT_BYTES)));
    let to = text.floor_char_boundary(line_end.min(end + CONTEXT_BYTES));
    let [before, after] = [from > line_start, to < line_end].map(|is_cut| if is_cut { "..." } else { "" });
    let moved = |offset: usize| offset - from + before.len();
    let (source, span) = escape_source(&[before, &text[from..to], after].concat(), moved(start)..moved(end));
    let (line, column) = place.file.position(start);
    // The renderer counts columns in the text that it is given, which may no longer be the file's.
    let is_shifted = from > line_start || span.start != start - line_start;
    let mark =
        AnnotationKind::Primary.span(span).label(is_shifted.then(|| format!("column {column} in the file")));
    let name = escape_start(&place.file.name, LONGEST_MESSAGE_LINE);
    Snippet::source(source).path(name).line_start(line).annotation(mark)
}

/// The escaped lines, and where `span` lies in them.
fn escape_source(source: &str, span: Range<usize>) -> (String, Range<usize>) {
    let (mut out, mut moved, mut copied) = (String::new(), span.clone(), 0);
    for (offset, c) in unsafe_characters(source).filter(|(_, c)| !matches!(c, '\n' | '\t')) {
        out.push_str(&source[copied..offset]);
        let length = out.len();
        write_escape(&mut out, c);
        let growth = out.len() - length - c.len_utf8();
        moved.start += if offset < span.start { growth } else { 0 };
        moved.end += if offset < span.end { growth } else { 0 };
        copied = offset + c.len_utf8();
    }
    (out + &source[copied..], moved)
}
