//! What an apply is doing, and what it did.

use std::time::Duration;

use cofferdam_model::{Activity, Event, LogLevel, PlanMode, Summary, Task};

use crate::escape;
use crate::escape::escape_start;
use crate::style::{BOLD, GREEN, RED, YELLOW, paint};

/// Plenty for a line of progress; a guest must not be able to fill the screen with one.
const LONGEST_MESSAGE: usize = 2000;

/// Notices have no source lines to fit to a terminal.
const NOTICE_WIDTH: usize = 100;

/// The line that ends a successful apply, with no newline.
pub fn applied(summary: &Summary, mode: PlanMode) -> String {
    let (command, destroy) = match mode {
        PlanMode::Normal => ("Apply", false),
        PlanMode::Destroy => ("Destroy", true),
        PlanMode::Sweep => ("Sweep", true),
        PlanMode::RefreshOnly => return paint(GREEN.bold(), "Refresh complete! No object was changed."),
    };
    let if_any = |count: usize, word: &str| (count > 0).then(|| format!("{count} {word}"));
    let parts = [
        if_any(summary.import, "imported"),
        (!destroy).then(|| format!("{} added, {} changed", summary.add, summary.change)),
        Some(format!("{} destroyed", summary.destroy)),
        if_any(summary.forget, "forgotten"),
    ];
    let counts = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    paint(GREEN.bold(), format_args!("{command} complete! Resources: {counts}."))
}

/// `ADDRESS: Creating...`, unstyled, so that a live display can cut it to fit.
pub fn task_label(task: &Task) -> String {
    format!("{}: {}...", subject(task), words(task).0)
}

/// The text for an event where progress is plain lines, with no final newline. `None` if it shows nothing.
pub fn event_line(event: &Event) -> Option<String> {
    Some(match event {
        Event::TaskStarted(task) => paint(BOLD, task_label(task)),
        Event::TaskFinished { task, elapsed, identity } => {
            let id = identity.as_ref().map(|id| format!(" [id={}]", escape_start(id, LONGEST_MESSAGE)));
            let (noun, id) = (words(task).1, id.unwrap_or_default());
            paint(BOLD, format_args!("{}: {noun} complete after {}{id}", subject(task), time(*elapsed)))
        }
        Event::TaskFailed { task, elapsed } => {
            paint(RED, format_args!("{}: {} failed after {}", subject(task), words(task).1, time(*elapsed)))
        }
        Event::Skipped(address) => {
            format!("{}: Skipped, because something that it needs was not done", escape(&address.to_string()))
        }
        Event::Log { level: LogLevel::Debug, .. } => return None,
        Event::Log { provider, address, level, message } => {
            // The provider is always named, so that its text cannot pass for one of our own lines.
            let address = address.as_ref().map(|address| format!("{address} ")).unwrap_or_default();
            let speaker = format!("{address}(provider {provider})");
            let warning =
                if *level == LogLevel::Warning { paint(YELLOW, "warning: ") } else { String::new() };
            format!("{}: {warning}{}", escape(&speaker), escape_start(message.trim_end(), LONGEST_MESSAGE))
        }
        Event::Notice(notice) => {
            crate::diagnostics(std::slice::from_ref(notice), NOTICE_WIDTH).trim_end().into()
        }
        Event::PlanStarted { .. }
        | Event::Refreshed(_)
        | Event::PlanFinished
        | Event::ApplyStarted { .. }
        | Event::ApplyFinished => return None,
    })
}

fn subject(task: &Task) -> String {
    let generation = if task.activity == Activity::DeleteRetired { " (old generation)" } else { "" };
    escape(&task.address.to_string()).into_owned() + generation
}

fn words(task: &Task) -> (&'static str, &'static str) {
    match task.activity {
        Activity::Create => ("Creating", "Creation"),
        Activity::Read => ("Reading", "Read"),
        Activity::Update => ("Modifying", "Modifications"),
        Activity::Delete | Activity::DeleteRetired => ("Destroying", "Destruction"),
    }
}

fn time(elapsed: Duration) -> String {
    match elapsed.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m{}s", seconds / 60, seconds % 60),
    }
}
