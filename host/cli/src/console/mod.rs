//! The terminal: results on standard output, diagnostics and questions on standard error.

mod presentation;
mod progress;
mod prompt;

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError, Weak};
use std::time::Duration;

use cofferdam_model::{Diagnostic, Event, Events, Plan};
use cofferdam_report::{PlanView, Stream};

pub use presentation::{DisplayOptions, Format, asks_for_events};
use progress::{Progress, Style};
pub use prompt::{Prompter, grants_change};

/// Lines are written in batches this far apart: a write for each would cost more than its resource.
const TICK: Duration = Duration::from_millis(80);
const DEFAULT_WIDTH: usize = 100;

pub struct Console {
    screen: Mutex<Screen>,
    presentation: OnceLock<(Format, PlanView)>,
    applying: AtomicBool,
    ticker: Once,
    this: Weak<Console>,
}

struct Screen {
    pending: String,
    progress: Progress,
    /// The first failure to write a result. An apply goes on all the same.
    broken: Option<io::Error>,
}

impl Console {
    pub fn new() -> Arc<Self> {
        let is_live = io::stdout().is_terminal() && io::stderr().is_terminal();
        let screen = Screen {
            pending: String::new(),
            progress: Progress::new(if is_live { Style::Live } else { Style::Plain }),
            broken: None,
        };
        Arc::new_cyclic(|this| Console {
            screen: Mutex::new(screen),
            presentation: OnceLock::new(),
            applying: AtomicBool::new(false),
            ticker: Once::new(),
            this: this.clone(),
        })
    }

    /// Chooses how the run is shown. Comes before anything that can fail, so that errors are shown that way too.
    pub fn present(&self, format: Format, view: PlanView) {
        if self.presentation.set((format, view)).is_ok() && format == Format::Events {
            self.screen().progress = Progress::new(Style::Events);
            self.print_raw(&Stream::now().version());
        }
    }

    pub fn format(&self) -> Format {
        self.presentation.get().map_or(Format::Text, |(format, _)| *format)
    }

    /// Writes a plan that came with this many errors.
    pub fn plan(&self, plan: &Plan, errors: usize) {
        let (format, view) = self.presentation.get().copied().unwrap_or_default();
        match format {
            Format::Events => self.print_raw(&Stream::now().plan(plan)),
            Format::Markdown => self.print_raw(&cofferdam_report::plan_markdown(plan, &view, errors)),
            Format::Text => {
                let text = cofferdam_report::plan(plan, &view);
                match terminal_size::terminal_size_of(io::stdout()) {
                    Some((columns, _)) => self.print(&cofferdam_report::wrapped(&text, columns.0.into())),
                    None => self.print(&text),
                }
            }
        }
    }

    /// Writes a result, with styles if standard output takes them. Only the text format has these.
    pub fn print(&self, text: &str) {
        if self.format() != Format::Text {
            return;
        }
        let mut screen = self.screen();
        screen.flush();
        screen.write(|| write_styled(io::stdout(), text));
    }

    /// Writes a result exactly as it is.
    pub fn print_raw(&self, text: &str) {
        let mut screen = self.screen();
        screen.flush();
        screen.write(|| io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()));
    }

    pub fn diagnostics(&self, diagnostics: &[Diagnostic]) {
        if self.format() == Format::Events {
            let stream = Stream::now();
            return self.print_raw(&diagnostics.iter().map(|one| stream.diagnostic(one)).collect::<String>());
        }
        self.eprint(&cofferdam_report::diagnostics(diagnostics, width()));
    }

    fn eprint(&self, text: &str) {
        let mut screen = self.screen();
        screen.flush();
        drop(screen.progress.suspend(|| write_styled(io::stderr(), text)));
    }

    pub fn is_applying(&self) -> bool {
        self.applying.load(Ordering::Relaxed)
    }

    /// False if a result could not be written. A reader that left early is no failure.
    pub fn close(&self) -> bool {
        let mut screen = self.screen();
        screen.progress.stop();
        screen.flush();
        let Some(error) = screen.broken.take().filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
        else {
            return true;
        };
        drop(screen);
        let error = Diagnostic::error(format!("cannot write to standard output: {error}"));
        self.eprint(&cofferdam_report::diagnostics(&[error], width()));
        false
    }

    fn start_ticking(&self) {
        let this = self.this.clone();
        let tick = move || {
            while let Some(console) = this.upgrade() {
                std::thread::sleep(TICK);
                let screen = &mut *console.screen();
                screen.progress.tick(&mut screen.pending);
                screen.flush();
            }
        };
        // Without the thread, lines still come out with the next result.
        self.ticker.call_once(|| drop(std::thread::Builder::new().spawn(tick)));
    }

    fn screen(&self) -> MutexGuard<'_, Screen> {
        self.screen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Events for Console {
    fn emit(&self, event: Event) {
        match event {
            Event::Notice(notice) => return self.diagnostics(&[notice]),
            Event::PlanStarted { .. } => self.start_ticking(),
            Event::ApplyStarted { .. } => {
                self.start_ticking();
                self.applying.store(true, Ordering::Relaxed);
            }
            Event::ApplyFinished => self.applying.store(false, Ordering::Relaxed),
            _ => {}
        }
        let mut screen = self.screen();
        let line = screen.progress.line(event);
        if self.format() != Format::Markdown {
            screen.pending += &line;
        } else if !line.is_empty() {
            drop(screen);
            self.eprint(&line);
        }
    }
}

impl Screen {
    fn flush(&mut self) {
        if !self.pending.is_empty() {
            let lines = std::mem::take(&mut self.pending);
            self.write(|| write_styled(io::stdout(), &lines));
        }
    }

    fn write(&mut self, write: impl FnOnce() -> io::Result<()>) {
        if self.broken.is_none() {
            self.broken = self.progress.suspend(write).err();
        }
    }
}

fn write_styled<S: anstream::stream::RawStream + anstream::stream::AsLockedWrite>(
    mut stream: S,
    text: &str,
) -> io::Result<()> {
    if anstream::AutoStream::choice(&stream) == anstream::ColorChoice::Never {
        // In one piece: the stream itself would write each stretch between two styles apart.
        stream.write_all(anstream::adapter::strip_str(text).to_string().as_bytes())?;
        return stream.flush();
    }
    let mut stream = anstream::AutoStream::auto(stream);
    stream.write_all(text.as_bytes())?;
    stream.flush()
}

fn width() -> usize {
    terminal_size::terminal_size_of(io::stderr()).map_or(DEFAULT_WIDTH, |(columns, _)| columns.0.into())
}
