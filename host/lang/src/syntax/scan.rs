//! A linear pass over the text that keeps from hcl-edit what it handles badly.
//!
//! The parser bounds nesting and operator chains itself. But it reads an operand twice if the operand
//! is malformed and follows two operators, which doubles at each level of nesting; it compares each
//! key of an object with all those before; and it reads past the end of an empty heredoc.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use cofferdam_model::{Diagnostic, Place, SourceFile};

/// The bytes that the parser may have to read, as a multiple of the file's length plus a constant.
/// Hand-written conditions nest a few levels at most, and come nowhere near.
const REREAD_FACTOR: u64 = 8;
const REREAD_ALLOWANCE: u64 = 1 << 20;
/// The key comparisons in one file are those of a single object of this size: a few seconds' worth.
const MOST_KEYS: u64 = 20_000;
/// More than the parser accepts, so it stops before this pass does.
const MOST_FRAMES: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Context<'a> {
    Body,
    Object,
    Brackets,
    Quoted,
    Heredoc(&'a str),
    /// A whole file of template.
    Template,
}

struct Frame<'a> {
    context: Context<'a>,
    start: usize,
    /// How many times over the parser may read what is in this frame.
    readings: u64,
    /// Operators since the current expression began.
    operators: u32,
    keys: u64,
    /// In a body, whether this line has had its `=`.
    assigned: bool,
    /// Open `%{if}` and `%{for}`, inside which the parser sees no end to the template.
    directives: u32,
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    frame: Frame<'a>,
    outer: Vec<Frame<'a>>,
    comparisons: u64,
    empty_heredocs: Vec<Range<usize>>,
}

/// The text to parse, with every offset unchanged.
pub(super) fn prepare(file: &Arc<SourceFile>, is_body: bool) -> Result<Cow<'_, str>, Diagnostic> {
    scan(file, if is_body { Context::Body } else { Context::Brackets })
}

pub(super) fn prepare_template(file: &Arc<SourceFile>) -> Result<Cow<'_, str>, Diagnostic> {
    scan(file, Context::Template)
}

fn scan<'a>(file: &'a Arc<SourceFile>, context: Context<'a>) -> Result<Cow<'a, str>, Diagnostic> {
    let text = file.text.as_str();
    let mut scanner = Scanner::new(text, context);
    let mut bytes_left = text.len() as u64 * REREAD_FACTOR + REREAD_ALLOWANCE;
    let refuse = |frame: &Frame, summary: &str, help: &str| {
        Err(Diagnostic::error(summary).at(Place::new(file, frame.start..frame.start + 1)).with_help(help))
    };
    while scanner.at < text.len() && scanner.outer.len() < MOST_FRAMES {
        let (before, readings) = (scanner.at, scanner.frame.readings);
        scanner.step();
        match bytes_left.checked_sub(readings.saturating_mul((scanner.at - before) as u64)) {
            Some(left) => bytes_left = left,
            None => {
                let summary = "operators and brackets are nested too deeply here";
                return refuse(&scanner.frame, summary, "Move parts of the expression into locals.");
            }
        }
        if scanner.comparisons > MOST_KEYS * MOST_KEYS / 2 {
            let summary = format!("this file's objects are too large: the limit is one of {MOST_KEYS} keys");
            return refuse(&scanner.frame, &summary, "Keep the data in JSON, for `jsondecode(file(...))`.");
        }
    }
    let mut text = Cow::Borrowed(text);
    for span in scanner.empty_heredocs {
        let blank = format!("\"\"{}", " ".repeat(span.len() - 2));
        text.to_mut().replace_range(span, &blank);
    }
    Ok(text)
}

/// The length of the comment, string, heredoc or operator that `text` starts with.
pub(crate) fn lexeme_length(text: &str) -> usize {
    let mut scanner = Scanner::new(text, Context::Brackets);
    scanner.step();
    while scanner.at < text.len() && !scanner.outer.is_empty() {
        scanner.step();
    }
    text.ceil_char_boundary(scanner.at)
}

impl<'a> Frame<'a> {
    fn new(context: Context<'a>, start: usize, readings: u64) -> Self {
        Frame { context, start, readings, operators: 0, keys: 0, assigned: false, directives: 0 }
    }
}

impl<'a> Scanner<'a> {
    fn new(text: &'a str, context: Context<'a>) -> Self {
        let frame = Frame::new(context, 0, 1);
        Scanner { text, at: 0, frame, outer: Vec::new(), comparisons: 0, empty_heredocs: Vec::new() }
    }

    fn step(&mut self) {
        match self.frame.context {
            Context::Quoted | Context::Heredoc(_) | Context::Template => self.step_in_template(),
            _ => self.step_in_code(),
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn open(&mut self, context: Context<'a>) {
        let readings = self.frame.readings.saturating_mul(if self.frame.operators >= 2 { 2 } else { 1 });
        self.outer.push(std::mem::replace(&mut self.frame, Frame::new(context, self.at - 1, readings)));
    }

    fn close(&mut self) {
        if let Some(frame) = self.outer.pop() {
            self.frame = frame;
        }
    }

    fn step_in_code(&mut self) {
        let rest = self.rest();
        self.at += 1;
        match rest {
            [b'#', ..] | [b'/', b'/', ..] | [b'/', b'*', ..] => {
                self.at += comment_length(&self.text[self.at - 1..]) - 1;
            }
            [b'"', ..] => self.open(Context::Quoted),
            [b'(' | b'[', ..] => self.open(Context::Brackets),
            [b'{', ..] if self.frame.context == Context::Body && !self.frame.assigned => {
                self.open(Context::Body);
            }
            [b'{', ..] => self.open(Context::Object),
            [b')' | b']' | b'}', ..] => self.close(),
            [b'<', b'<', ..] if self.open_heredoc() => {}
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => {
                self.at += 1;
                self.frame.operators += 1;
            }
            [b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>', ..] => self.frame.operators += 1,
            [b':', b':', ..] => self.at += 1,
            [b'=' | b':', ..] => {
                self.frame.operators = 0;
                self.frame.assigned = true;
                if self.frame.context == Context::Object {
                    self.comparisons += self.frame.keys;
                    self.frame.keys += 1;
                }
            }
            [b',' | b'?', ..] => self.frame.operators = 0,
            [b'\n', ..] if self.frame.context == Context::Body => self.frame.assigned = false,
            _ => {}
        }
    }

    /// Enters the heredoc whose first `<` was just passed, if it is one.
    fn open_heredoc(&mut self) -> bool {
        let after = &self.text[self.at + 1..];
        let header = after.strip_prefix('-').unwrap_or(after);
        let (name, tail) = header.split_at(header.find(|c| !is_name_char(c)).unwrap_or(header.len()));
        let content = tail.strip_prefix('\r').unwrap_or(tail).strip_prefix('\n');
        let Some(content) = content.filter(|_| !name.is_empty()) else {
            return false;
        };
        if let Some(beyond) = past_delimiter(content, name) {
            let end = self.text.len() - beyond.len();
            self.empty_heredocs.push(self.at - 1..end);
            self.at = end;
        } else {
            self.open(Context::Heredoc(name));
            self.at = self.text.len() - content.len();
        }
        true
    }

    fn step_in_template(&mut self) {
        let rest = self.rest();
        self.at += 1;
        let can_end = self.frame.directives == 0;
        match (rest, self.frame.context) {
            ([b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..], _) => self.at += 2,
            ([marker @ (b'$' | b'%'), b'{', ..], _) => {
                self.at += 1;
                if *marker == b'%' {
                    self.count_directive();
                }
                self.open(Context::Brackets);
            }
            ([b'\\', _, ..], Context::Quoted) if can_end => self.at += 1,
            ([b'"', ..], Context::Quoted) if can_end => self.close(),
            ([b'\n', ..], Context::Heredoc(name)) if can_end => {
                if let Some(beyond) = past_delimiter(&self.text[self.at..], name) {
                    self.at = self.text.len() - beyond.len();
                    self.close();
                }
            }
            _ => {}
        }
    }

    fn count_directive(&mut self) {
        let mut keyword = self.text[self.at..].trim_start_matches('~').trim_start();
        while ["#", "//", "/*"].iter().any(|opener| keyword.starts_with(opener)) {
            keyword = keyword[comment_length(keyword)..].trim_start();
        }
        if keyword.starts_with("if") || keyword.starts_with("for") {
            self.frame.directives += 1;
        } else if keyword.starts_with("end") {
            self.frame.directives = self.frame.directives.saturating_sub(1);
        }
    }
}

fn comment_length(text: &str) -> usize {
    match text.strip_prefix("/*") {
        Some(inside) => inside.find("*/").map_or(text.len(), |end| end + 4),
        None => text.find('\n').unwrap_or(text.len()),
    }
}

/// What follows a heredoc's closing delimiter, if `line` starts with it.
fn past_delimiter<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.trim_start_matches([' ', '\t']).strip_prefix(name).filter(|beyond| !beyond.starts_with(is_name_char))
}

pub(crate) fn is_name_char(c: char) -> bool {
    c == '-' || unicode_ident::is_xid_continue(c)
}
