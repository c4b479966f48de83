//! The colours, and the signs that start the lines of a plan.

use std::fmt::Display;
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

pub(crate) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sign {
    Same,
    Add,
    Change,
    Remove,
    DeleteFirst,
    CreateFirst,
    Read,
    Forget,
}

impl Sign {
    pub fn diff_mark(self) -> char {
        match self {
            Sign::Same | Sign::Read => ' ',
            Sign::Add => '+',
            Sign::Remove => '-',
            Sign::Change | Sign::DeleteFirst | Sign::CreateFirst | Sign::Forget => '!',
        }
    }

    /// Four columns: the sign, set to the right, and a space.
    pub fn gutter(self) -> &'static str {
        // Styled once, because nearly every line of a plan has one.
        static GUTTERS: LazyLock<[String; 8]> = LazyLock::new(|| {
            let (plus, minus) = (paint(GREEN, '+'), paint(RED, '-'));
            [
                "    ".into(),
                format!("  {plus} "),
                format!("  {} ", paint(YELLOW, '~')),
                format!("  {minus} "),
                format!("{minus}/{plus} "),
                format!("{plus}/{minus} "),
                format!(" {} ", paint(CYAN, "<=")),
                format!("  {} ", paint(RED, '.')),
            ]
        });
        &GUTTERS[self as usize]
    }
}

/// "1 attribute", "2 attributes".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
