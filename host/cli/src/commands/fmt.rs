use std::process::ExitCode;

use clap::Args;
use cofferdam_run::Formatted;

use super::{Context, Status};

/// Rewrite stack, variable and grants files in the canonical style, and list those that changed
///
/// A rewritten file is UTF-8 with Unix line ends.
#[derive(Args)]
pub struct Arguments {
    /// Change nothing, and exit with 1 if any file would change
    #[arg(long)]
    check: bool,
    /// Go into folders below the stack's too
    #[arg(long)]
    recursive: bool,
}

pub fn run(Arguments { check, recursive }: Arguments, context: &Context) -> Status {
    let Formatted { changed, errors } = context.project()?.format(recursive, !check)?;
    for path in &changed {
        context.console.print(&format!("{}\n", cofferdam_report::escape(&path.display().to_string())));
    }
    if errors.is_empty() { Ok(ExitCode::from(u8::from(check && !changed.is_empty()))) } else { Err(errors) }
}
