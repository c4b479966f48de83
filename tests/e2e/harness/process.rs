//! A run of the binary, under way or finished.

use std::fmt;
use std::fs;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// Turns a hang into a failure. Long, because a debug build may be compiling components on a busy machine.
const PATIENCE: Duration = Duration::from_secs(300);

const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// Reading /proc costs more than a poll, and the kernel keeps the peak between samples.
const POLLS_PER_SAMPLE: usize = 5;

/// A command under way. Dropping it kills the process.
pub struct Running {
    child: Child,
    arguments: String,
    /// Files, unlike pipes, never fill up and stall the command.
    streams: TempDir,
    peak_bytes: Option<u64>,
}

impl Running {
    pub fn start(command: &mut Command, input: &str) -> Self {
        let streams = tempfile::tempdir().unwrap();
        fs::write(streams.path().join("stdin"), input).unwrap();
        let child = command
            .stdin(fs::File::open(streams.path().join("stdin")).unwrap())
            .stdout(fs::File::create(streams.path().join("stdout")).unwrap())
            .stderr(fs::File::create(streams.path().join("stderr")).unwrap())
            .spawn()
            .unwrap();
        let arguments: Vec<_> = command.get_args().map(|argument| argument.to_string_lossy()).collect();
        Self { child, arguments: arguments.join(" "), streams, peak_bytes: None }
    }

    /// Waits for `condition`, and fails if the command ends first.
    #[track_caller]
    pub fn until(&mut self, condition: impl Fn() -> bool) {
        self.poll(&condition);
        assert!(condition(), "the command ended too soon\n{}", self.outcome());
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        self.poll(&|| false);
        self.outcome()
    }

    /// Ends the process at once, with no chance to clean up. There is a status only if it had ended already.
    pub fn kill(mut self) -> Outcome {
        self.child.kill().unwrap();
        self.finish()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Sends a signal, such as `INT`.
    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        let script = format!("kill -s {name} {}", self.id());
        assert!(Command::new("/bin/sh").args(["-c", &script]).status().unwrap().success());
    }

    /// Waits for `text` on stderr.
    #[cfg(unix)]
    #[track_caller]
    pub fn until_said(&mut self, text: &str) {
        let stderr = self.streams.path().join("stderr");
        self.until(|| fs::read_to_string(&stderr).is_ok_and(|said| said.contains(text)));
    }

    #[track_caller]
    fn poll(&mut self, done: &dyn Fn() -> bool) {
        let start = Instant::now();
        let mut polls = 0;
        while !done() && self.child.try_wait().unwrap().is_none() {
            if polls % POLLS_PER_SAMPLE == 0 {
                self.peak_bytes = self.peak_bytes.max(test_programs::tree_peak_bytes(self.child.id()));
            }
            polls += 1;
            assert!(start.elapsed() < PATIENCE, "gave up waiting\n{}", self.outcome());
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn outcome(&mut self) -> Outcome {
        let status = self.child.try_wait().unwrap().and_then(|status| status.code());
        let read = |name| fs::read_to_string(self.streams.path().join(name)).unwrap();
        Outcome {
            arguments: self.arguments.clone(),
            status,
            stdout: read("stdout"),
            stderr: read("stderr"),
            peak_bytes: self.peak_bytes,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Neither can fail in a way that matters: the process is ours, and may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// All that a user sees of a command. Each check shows the whole of it on failure.
pub struct Outcome {
    arguments: String,
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// The most memory that it and its children were seen to hold. Known only on Linux.
    pub peak_bytes: Option<u64>,
}

impl Outcome {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        Running::start(command, "").finish()
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.status == Some(0), "expected success\n{self}");
        self
    }

    /// Exit status 1, with each of `words` on stderr.
    #[track_caller]
    pub fn failed_with(self, words: &[&str]) -> Self {
        assert!(self.status == Some(1), "expected exit status 1\n{self}");
        for word in words {
            assert!(self.stderr.contains(word), "expected {word:?} on stderr\n{self}");
        }
        self.never_showed("panicked")
    }

    #[track_caller]
    pub fn printed(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected {text:?} on stdout\n{self}");
        self
    }

    #[track_caller]
    pub fn never_showed(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "did not expect {text:?}\n{self}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("stdout is not JSON: {error}\n{self}"))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { arguments, status, stdout, stderr, .. } = self;
        write!(
            formatter,
            "$ cofferdam {arguments}\nstatus: {status:?}\n--- stdout\n{stdout}--- stderr\n{stderr}"
        )
    }
}
