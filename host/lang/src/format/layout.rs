//! Indents lines, and aligns the `=` and the trailing comments of neighbouring ones.

use unicode_segmentation::UnicodeSegmentation;

use super::spacing::join;
use super::tokens::{Kind, Token};

const INDENT: &str = "  ";
/// Nothing is aligned to text wider than this. Otherwise one long line would lengthen all its
/// neighbours, and the result could be quadratic in size.
const WIDEST_ALIGNED: usize = 1000;

/// A line's text so far, and the two cells that remain to be aligned and added.
#[derive(Default)]
struct Line {
    text: String,
    assignment: Option<String>,
    comment: Option<String>,
}

pub(super) fn lay_out(tokens: &[Token]) -> String {
    if tokens.is_empty() {
        return String::new();
    }
    let mut levels = Levels::default();
    let lines = tokens.split(|token| token.kind == Kind::Newline);
    let mut lines: Vec<Line> = lines.map(|line| Line::new(line, levels.depth_of(line))).collect();
    align(&mut lines, |line| &line.assignment);
    align(&mut lines, |line| &line.comment);
    lines.iter().flat_map(|line| [line.text.as_str(), "\n"]).collect()
}

impl Line {
    fn new(tokens: &[Token], depth: usize) -> Self {
        let (code, comment) = match tokens {
            [] => return Line::default(),
            [code @ .., last] if !code.is_empty() && last.kind == Kind::LineComment => {
                (code, Some(last.text.to_owned()))
            }
            _ => (tokens, None),
        };
        // A value that goes on to later lines is not aligned.
        let equals = code.iter().position(|token| token.text == "=");
        let equals = equals.filter(|at| *at > 0 && brackets_opened(&code[*at..]) == 0);
        Line {
            text: INDENT.repeat(depth) + &join(&code[..equals.unwrap_or(code.len())]),
            assignment: equals.map(|at| join(&code[at..])),
            comment,
        }
    }
}

/// Adds a cell to each line that has it, in the same column throughout each run of such lines.
fn align(lines: &mut [Line], cell: fn(&Line) -> &Option<String>) {
    let runs = lines.chunk_by_mut(|above, below| cell(above).is_some() == cell(below).is_some());
    for run in runs.filter(|run| cell(&run[0]).is_some()) {
        let widths: Vec<usize> = run.iter().map(|line| line.text.graphemes(true).count()).collect();
        let column = widths.iter().copied().filter(|width| *width <= WIDEST_ALIGNED).max().unwrap_or(0);
        for (line, width) in run.iter_mut().zip(widths) {
            let padded = " ".repeat(column.saturating_sub(width) + 1) + cell(line).as_deref().unwrap_or("");
            line.text.push_str(&padded);
        }
    }
}

/// For each level of indentation, how many of the brackets that began it are still open.
/// A line that opens several, such as `merge({`, indents by only one level.
#[derive(Default)]
struct Levels(Vec<isize>);

impl Levels {
    fn depth_of(&mut self, line: &[Token]) -> usize {
        let mut opened = brackets_opened(line);
        while opened < 0
            && let Some(level) = self.0.pop()
        {
            opened += level;
            if opened > 0 {
                self.0.push(opened);
                return self.0.len();
            }
        }
        let depth = self.0.len();
        if opened > 0 {
            self.0.push(opened);
        }
        depth
    }
}

fn brackets_opened(tokens: &[Token]) -> isize {
    tokens
        .iter()
        .map(|token| isize::from(token.kind == Kind::Open) - isize::from(token.kind == Kind::Close))
        .sum()
}
