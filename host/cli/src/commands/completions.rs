use std::process::ExitCode;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Context, Status};
use crate::arguments::Cli;

/// Print a script that completes commands in a shell
///
/// For bash, add `source <(cofferdam completions bash)` to ~/.bashrc.
#[derive(Args)]
pub struct Arguments {
    /// The shell to write it for
    shell: Shell,
}

pub fn run(Arguments { shell }: Arguments, context: &Context) -> Status {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "cofferdam", &mut script);
    context.console.print_raw(&String::from_utf8_lossy(&script));
    Ok(ExitCode::SUCCESS)
}
