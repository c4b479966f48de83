//! Compiles other people's components in a child process, because compiling cannot be interrupted.
//!
//! The parent writes a length and the component to the child's standard input, and keeps that open.
//! The child answers on its standard output: with code if it succeeds, and else with the reason.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use cofferdam_model::Limits;
use wasmtime::{Engine, Result, bail};

use crate::limits::{Exceeded, size};
use crate::runtime;

/// A program that loads components from files must call [`serve_compilation`] when this is its only
/// argument.
pub const COMPILE_COMMAND: &str = "compile-component";
/// Code is a few times the size of its component.
pub(crate) const LARGEST_CODE: u64 = 1 << 30;
/// Short enough that the child cannot get far past its memory between two looks.
const LOOK_EVERY: Duration = Duration::from_millis(10);

/// Code that this program's own compiler made. Nothing else may be loaded.
pub(crate) struct Compiled(Vec<u8>);

impl Compiled {
    pub fn here(engine: &Engine, wasm: &[u8]) -> Result<Compiled> {
        engine.precompile_component(wasm).map(Compiled)
    }

    pub fn in_child(wasm: &[u8], limits: &Limits) -> Result<Compiled> {
        // On Linux this is the running program even after its file has been replaced.
        let own = PathBuf::from("/proc/self/exe");
        let program = if own.exists() { own } else { std::env::current_exe()? };
        supervise(Command::new(program).arg(COMPILE_COMMAND), wasm, limits).map(Compiled)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

/// The child's side.
pub fn serve_compilation() -> ExitCode {
    let compile = || -> Result<Vec<u8>> {
        let (mut length, mut wasm) = ([0; 8], Vec::new());
        io::stdin().read_exact(&mut length)?;
        io::stdin().take(u64::from_le_bytes(length)).read_to_end(&mut wasm)?;
        // However the parent ends, its end of the pipe closes.
        thread::Builder::new().spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            std::process::exit(1)
        })?;
        runtime::engine()?.precompile_component(&wasm)
    };
    let (answer, status) = match compile() {
        Ok(code) => (code, ExitCode::SUCCESS),
        Err(error) => (error.root_cause().to_string().into_bytes(), ExitCode::FAILURE),
    };
    let mut output = io::stdout();
    output.write_all(&answer).and_then(|()| output.flush()).map_or(ExitCode::FAILURE, |()| status)
}

fn supervise(command: &mut Command, wasm: &[u8], limits: &Limits) -> Result<Vec<u8>> {
    let mut child =
        command.env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
    let (sender, answer) = mpsc::channel();
    let answer = thread::scope(|scope| {
        scope.spawn(|| {
            // A child that stops reading has died, which its status will show.
            let _ = [&(wasm.len() as u64).to_le_bytes(), wasm]
                .iter()
                .try_for_each(|part| (&input).write_all(part));
            let mut bytes = Vec::new();
            let _ = sender.send(output.take(LARGEST_CODE).read_to_end(&mut bytes).map(|_| bytes));
        });
        let answer = await_answer(&child, &answer, limits);
        if answer.is_err() {
            let _ = child.kill();
        }
        answer
    });
    let (status, answer) = (child.wait()?, answer?);
    match (status.success(), answer.is_empty()) {
        (true, _) => Ok(answer),
        (false, true) => bail!("the compiler stopped with {status}"),
        (false, false) => bail!("{}", String::from_utf8_lossy(&answer)),
    }
}

fn await_answer(
    child: &Child,
    answer: &mpsc::Receiver<io::Result<Vec<u8>>>,
    limits: &Limits,
) -> Result<Vec<u8>> {
    let started = Instant::now();
    loop {
        match answer.recv_timeout(LOOK_EVERY) {
            Err(RecvTimeoutError::Timeout) => {}
            answer => return Ok(answer??),
        }
        if started.elapsed() > limits.compile_time {
            let what = format!("compiling it took more than {:?}", limits.compile_time);
            return Err(Exceeded::new("compile_seconds", what).into());
        }
        if resident_bytes(child).is_some_and(|bytes| bytes > limits.compile_memory) {
            let what = format!("compiling it needed more than {} of memory", size(limits.compile_memory));
            return Err(Exceeded::new("compile_memory_mib", what).into());
        }
    }
}

/// Known on Linux. A limit on address space would not do, since allocators reserve far more than they use.
fn resident_bytes(child: &Child) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
    let kib = status.split_once("VmRSS:")?.1.split_whitespace().next()?;
    Some(kib.parse::<u64>().ok()? << 10)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn run(script: &str, limits: Limits) -> Result<Vec<u8>> {
        supervise(Command::new("/bin/sh").args(["-c", script]), &[0; 1 << 20], &limits)
    }

    #[test]
    fn a_child_past_a_limit_is_killed() {
        let slow = Limits { compile_time: Duration::from_millis(50), ..Limits::default() };
        let large = Limits { compile_memory: 1, ..Limits::default() };
        for (limits, setting) in [(slow, "compile_seconds"), (large, "compile_memory_mib")] {
            let error = run("exec /bin/sleep 20", limits).unwrap_err();
            assert_eq!(error.downcast_ref::<Exceeded>().unwrap().setting, setting);
        }
    }

    #[test]
    fn a_child_has_no_environment() {
        assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
        assert_eq!(run("echo \"[$CARGO_MANIFEST_DIR]\"", Limits::default()).unwrap(), b"[]\n");
    }

    #[test]
    fn what_a_failed_child_wrote_is_never_code() {
        assert_eq!(run("printf reason; exit 1", Limits::default()).unwrap_err().to_string(), "reason");
    }
}
