//! The `cofferdam` binary.

mod arguments;
mod commands;
mod console;
#[cfg(test)]
mod reference;
mod signals;

use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use cofferdam_model::{Diagnostic, Diagnostics};

use arguments::Cli;
use commands::Context;
use console::Console;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Evaluation recurses as deep as a stack nests, and some platforms give the main thread 1 MiB.
const STACK_SIZE: usize = 16 << 20;

fn main() -> ExitCode {
    if std::env::args_os().skip(1).eq([cofferdam_run::COMPILE_COMMAND]) {
        return cofferdam_run::serve_compilation();
    }
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && console::asks_for_events() => {
            let (console, text) = (Console::new(), error.to_string());
            let (summary, help) = text.split_once("\n\n").unwrap_or((&text, ""));
            console.present(console::Format::Events, Default::default());
            console.diagnostics(&[
                Diagnostic::error(summary.trim_start_matches("error: ")).with_help(help.trim())
            ]);
            return ExitCode::FAILURE;
        }
        Err(error) => {
            drop(error.print());
            // Not clap's 2, which means "changes pending" here.
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    let console = Console::new();
    let worker = std::thread::Builder::new().stack_size(STACK_SIZE).spawn({
        let console = console.clone();
        move || run(cli, console)
    });
    let result = match worker.map(|worker| worker.join()) {
        Ok(Ok(result)) => result,
        Ok(Err(_)) => {
            Err(Diagnostic::error("Cofferdam crashed").with_help("State is safe. Please report this.").into())
        }
        Err(error) => Err(cannot_start(&error)),
    };
    let status = result.unwrap_or_else(|diagnostics| {
        console.diagnostics(&diagnostics);
        ExitCode::FAILURE
    });
    if console.close() { status } else { ExitCode::FAILURE }
}

fn run(cli: Cli, console: Arc<Console>) -> Result<ExitCode, Diagnostics> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| cannot_start(&error))?;
    let result = runtime.block_on(cli.command.run(&Context::new(cli.global, console)));
    // A name look-up that hangs must not keep the process alive.
    runtime.shutdown_background();
    result
}

fn cannot_start(error: &std::io::Error) -> Diagnostics {
    Diagnostic::error(format!("cannot start: {error}")).into()
}
