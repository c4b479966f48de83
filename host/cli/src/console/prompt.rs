//! The questions that a run asks of the person at the terminal.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use anstyle::{AnsiColor, Style};
use cofferdam_model::{Diagnostic, Event, Events, Plan, PlanMode};
use cofferdam_report::escape;
use cofferdam_run::{GrantsChange, Operator};

use super::{Console, Format};

const BOLD: Style = Style::new().bold();

pub struct Prompter {
    pub console: Arc<Console>,
    /// Approves plans. Never grants: those decide what a plan may do at all.
    pub auto_approve: bool,
}

impl Events for Prompter {
    fn emit(&self, event: Event) {
        self.console.emit(event);
    }
}

impl Operator for Prompter {
    fn accepts(&self, change: &GrantsChange) -> bool {
        if self.console.format() == Format::Events {
            let text = anstream::adapter::strip_str(&grants_change(change)).to_string();
            self.console.diagnostics(&[Diagnostic::note(text.trim_end())]);
            return false;
        }
        self.console.eprint(&format!("{}\n", grants_change(change)));
        self.ask("Trust these grants?") == Some(true)
    }

    fn review(&self, plan: &Plan) -> Result<(), Diagnostic> {
        self.console.plan(plan, 0);
        self.console.print("\n");
        if self.auto_approve || !plan.has_changes() {
            return Ok(());
        }
        let verb = match plan.request.mode {
            PlanMode::Normal => "Apply this plan",
            PlanMode::Destroy | PlanMode::Sweep => "Destroy these resources",
            PlanMode::RefreshOnly => "Record these changes",
        };
        match self.ask(&format!("{verb} in stage `{}`?", plan.deployment.stage)) {
            Some(true) => Ok(()),
            Some(false) => Err(Diagnostic::error("the plan was not approved")),
            None => Err(Diagnostic::error("the plan needs approval, and there is no terminal to ask at")
                .with_help("Pass --auto-approve to apply it without asking.")),
        }
    }
}

impl Prompter {
    /// `None` if nobody is there.
    pub fn ask(&self, question: &str) -> Option<bool> {
        if !io::stdin().is_terminal() {
            return None;
        }
        self.console.eprint(&format!("{BOLD}{question}{BOLD:#} Only `yes` is accepted: "));
        let mut answer = String::new();
        let read = io::stdin().read_line(&mut answer);
        self.console.eprint("\n");
        Some(read.is_ok() && answer.trim() == "yes")
    }
}

/// What a grants file allows, or how that differs from what was accepted.
pub fn grants_change(change: &GrantsChange) -> String {
    let path = escape(&change.path.display().to_string()).into_owned();
    let (heading, unchanged) =
        match (change.was_trusted, change.added.is_empty() && change.removed.is_empty()) {
            (true, false) => ("has changed what it allows:", &[][..]),
            (_, true) if change.kept.is_empty() => ("allows nothing.", &[][..]),
            (true, true) => ("allows the same as before:", &change.kept[..]),
            (false, _) => ("allows:", &[][..]),
        };
    let mut text = format!("{BOLD}{path} {heading}{BOLD:#}\n");
    let signed = [
        ("-", AnsiColor::Red, &change.removed[..]),
        ("+", AnsiColor::Green, &change.added),
        (" ", AnsiColor::White, unchanged),
    ];
    for (sign, colour, lines) in signed {
        let style = colour.on_default();
        text.extend(lines.iter().map(|line| format!("  {style}{sign}{style:#} {}\n", escape(line))));
    }
    text
}
