use std::path::PathBuf;

use clap::Args;
use cofferdam_model::Diagnostic;

use super::{counted, edit, print_lines};
use crate::arguments::LockOptions;
use crate::commands::{Context, Status};

/// Replace the state with an export, and keep a backup of it
#[derive(Args)]
pub struct Arguments {
    /// What `cofferdam state export` wrote
    file: PathBuf,
    /// Go ahead even if the export is of another stage or state, or the state is later or unreadable
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    lock: LockOptions,
}

pub async fn run(Arguments { file, force, lock }: Arguments, context: &Context) -> Status {
    let imported = context.project()?.import(&edit("state import", lock), &file, force).await?;
    if imported.unchecked() > 0 {
        let count = counted(imported.unchecked(), "sealed value");
        let warning = Diagnostic::warning(format!("{count} could not be checked without the key"));
        context.console.diagnostics(&[warning.with_help("A plan needs the key that sealed them.")]);
    }
    let done = format!("Imported {}.", counted(imported.state.records.len(), "record"));
    let backup = imported.backup.map(|path| format!("What it replaced is in {}", path.display()));
    print_lines([done].into_iter().chain(backup), context)
}
