//! Measures a command's time and peak memory.
//!
//! The kernel's peak for a child starts from its parent's, and the parent here holds the API's objects.
//! So each command runs under a supervisor: a fresh, small copy of this program.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use test_programs::tree_peak_bytes;

const SUPERVISE: &str = "--supervise";

/// Short beside the life of a peer's provider, and long enough to cost nothing.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(20);

/// Enough of a failed command's output to hold its error.
const FAILURE_LINES: usize = 30;

#[derive(Clone, Copy)]
pub struct Cost {
    pub time: Duration,
    pub peak_bytes: Option<u64>,
}

/// Runs `command` with only the environment set on it, its output going to a file.
/// Fails unless it succeeds and prints `expected`.
pub fn measure(command: &Command, expected: &str) -> Result<Cost> {
    let log = tempfile::NamedTempFile::new()?;
    let report = Command::new(std::env::current_exe()?)
        .arg(SUPERVISE)
        .arg(command.get_program())
        .args(command.get_args())
        .env_clear()
        .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .current_dir(command.get_current_dir().unwrap_or(Path::new(".")))
        .stdin(Stdio::null())
        .stderr(File::options().append(true).open(&log)?)
        .output()?;
    let output = fs::read_to_string(&log)?;
    let lines: Vec<_> = output.lines().collect();
    ensure!(
        report.status.success() && output.contains(expected),
        "{command:?} should have succeeded and printed {expected:?}, but ended with:\n{}",
        lines[lines.len().saturating_sub(FAILURE_LINES)..].join("\n")
    );
    let (time, peak_bytes) = serde_json::from_slice(&report.stdout)?;
    Ok(Cost { time, peak_bytes })
}

/// Acts as the supervisor, if that is why this process was started.
pub fn supervise_if_asked() -> Option<Result<()>> {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next()? != SUPERVISE {
        return None;
    }
    Some(supervise(Command::new(arguments.next()?).args(arguments)))
}

fn supervise(command: &mut Command) -> Result<()> {
    let start = Instant::now();
    let mut child = command.stdout(std::io::stderr()).spawn().context("cannot start the command")?;
    let (running, finished) = mpsc::channel::<()>();
    let root = child.id();
    let sampler = std::thread::spawn(move || {
        let mut peak = None;
        while finished.recv_timeout(SAMPLE_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            peak = peak.max(tree_peak_bytes(root));
        }
        peak
    });
    let status = child.wait()?;
    let time = start.elapsed();
    drop(running);
    ensure!(status.success(), "{status}");
    let peak_bytes = sampler.join().ok().flatten().max(largest_child_bytes());
    println!("{}", serde_json::to_string(&(time, peak_bytes))?);
    Ok(())
}

/// The kernel's exact peak for the largest single process, which covers runs too short to sample.
#[cfg(unix)]
fn largest_child_bytes() -> Option<u64> {
    use nix::sys::resource::{UsageWho, getrusage};
    let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    Some(u64::try_from(getrusage(UsageWho::RUSAGE_CHILDREN).ok()?.max_rss()).ok()? * unit)
}

#[cfg(not(unix))]
fn largest_child_bytes() -> Option<u64> {
    None
}
