//! What is under way: a live display on a terminal, and plain lines elsewhere.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use cofferdam_model::{Event, Task};
use cofferdam_report::{Stream, event_line, task_label};
use indicatif::{ProgressBar, ProgressStyle};

/// The live display names the tasks that have run longest, up to this many.
const MOST_SHOWN: usize = 8;
/// Plain output mentions a slow task this often, so that a CI job does not look hung.
const REMINDER: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Live,
    Plain,
    Events,
}

pub struct Progress {
    style: Style,
    /// The heading and the number of things to do, while a plan or an apply runs.
    phase: Option<(&'static str, usize)>,
    done: usize,
    /// When each began, and how many reminders it has had.
    running: HashMap<Task, (Instant, u32)>,
    /// Made at the first tick, so that a quick run does not flicker.
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn new(style: Style) -> Self {
        Progress { style, phase: None, done: 0, running: HashMap::new(), bar: None }
    }

    /// Takes note of an event, and gives the line that it leaves, if any, with its newline.
    pub fn line(&mut self, event: Event) -> String {
        let line = match self.style {
            Style::Events => Stream::now().event(&event),
            Style::Live if matches!(event, Event::TaskStarted(_)) => String::new(),
            Style::Live | Style::Plain => event_line(&event).map(|line| line + "\n").unwrap_or_default(),
        };
        match event {
            Event::PlanStarted { records } => (self.phase, self.done) = (Some(("Planning", records)), 0),
            Event::ApplyStarted { tasks } => (self.phase, self.done) = (Some(("Applying", tasks)), 0),
            Event::PlanFinished | Event::ApplyFinished => self.stop(),
            Event::TaskStarted(task) => drop(self.running.insert(task, (Instant::now(), 0))),
            Event::TaskFinished { task, .. } | Event::TaskFailed { task, .. } => {
                self.running.remove(&task);
                self.done += 1;
            }
            Event::Refreshed(_) | Event::Skipped(_) => self.done += 1,
            Event::Log { .. } | Event::Notice(_) => {}
        }
        line
    }

    pub fn tick(&mut self, lines: &mut String) {
        match self.phase {
            Some((heading, total)) if self.style == Style::Live => self.draw(heading, total),
            _ => {
                for (task, (started, reminders)) in &mut self.running {
                    if started.elapsed() >= REMINDER * (*reminders + 1) {
                        *reminders += 1;
                        *lines += &match self.style {
                            Style::Events => Stream::now().progress(task, started.elapsed()),
                            _ => format!("{} [{}s elapsed]\n", task_label(task), started.elapsed().as_secs()),
                        };
                    }
                }
            }
        }
    }

    fn draw(&mut self, heading: &'static str, total: usize) {
        let bar = self.bar.get_or_insert_with(|| {
            let meter = if total == 0 { "" } else { " {wide_bar:.cyan/dim} {pos}/{len}" };
            let style = ProgressStyle::with_template(&format!(
                "{{spinner:.cyan}} {{prefix:.bold}}{meter} {{elapsed}}{{msg}}"
            ));
            let style = style.expect("the template is well formed").progress_chars("━━─");
            ProgressBar::new(total as u64).with_style(style).with_prefix(heading)
        });
        let mut running: Vec<_> = self.running.iter().map(|(task, (started, _))| (*started, task)).collect();
        running.sort_by_key(|(started, _)| *started);
        let mut message = String::new();
        for (started, task) in running.iter().take(MOST_SHOWN) {
            let elapsed = format!(" {}s", started.elapsed().as_secs());
            let room = super::width().saturating_sub(elapsed.len() + 3);
            message += &format!("\n  {}{elapsed}", task_label(task).chars().take(room).collect::<String>());
        }
        if running.len() > MOST_SHOWN {
            message += &format!("\n  and {} more", running.len() - MOST_SHOWN);
        }
        bar.set_position(self.done.min(total) as u64);
        bar.set_message(message);
        bar.tick();
    }

    /// Takes the display off the screen while something else is written.
    pub fn suspend<T>(&self, write: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    pub fn stop(&mut self) {
        self.phase = None;
        self.bar.take().inspect(|bar| bar.finish_and_clear());
    }
}
