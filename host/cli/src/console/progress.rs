//! What is under way: a live display on a terminal, and plain lines elsewhere.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use cofferdam_model::{Event, Task};
use cofferdam_report::{event_line, task_label};
use indicatif::{ProgressBar, ProgressStyle};

/// The live display names the tasks that have run longest, up to this many.
const MOST_SHOWN: usize = 8;
/// Plain output mentions a slow task this often, so that a CI job does not look hung.
const REMINDER: Duration = Duration::from_secs(10);

pub struct Progress {
    is_live: bool,
    /// The heading and the number of things to do, while a plan or an apply runs.
    phase: Option<(&'static str, usize)>,
    done: usize,
    /// When each began, and how many reminders it has had.
    running: HashMap<Task, (Instant, u32)>,
    /// Made at the first tick, so that a quick run does not flicker.
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn new(is_live: bool) -> Self {
        Progress { is_live, phase: None, done: 0, running: HashMap::new(), bar: None }
    }

    /// Takes note of an event, and gives its line if it leaves one.
    pub fn line(&mut self, event: Event) -> Option<String> {
        let line =
            if self.is_live && matches!(event, Event::TaskStarted(_)) { None } else { event_line(&event) };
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
            Some((heading, total)) if self.is_live => self.draw(heading, total),
            _ => {
                for (task, (started, reminders)) in &mut self.running {
                    if started.elapsed() >= REMINDER * (*reminders + 1) {
                        *reminders += 1;
                        *lines +=
                            &format!("{} [{}s elapsed]\n", task_label(task), started.elapsed().as_secs());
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
