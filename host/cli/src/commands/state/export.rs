use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::{counted, print_lines};
use crate::commands::{Context, Status};

/// Write the whole state as JSON, with its secrets still sealed
#[derive(Args)]
pub struct Arguments {
    /// Where to write it, in place of standard output
    file: Option<PathBuf>,
}

pub fn run(Arguments { file }: Arguments, context: &Context) -> Status {
    let project = context.project()?;
    let export = project.export()?;
    let Some(file) = file else {
        context.console.print_raw(&export.to_json());
        return Ok(ExitCode::SUCCESS);
    };
    project.save_export(&export, &file)?;
    print_lines(
        [format!("Exported {} to {}.", counted(export.state.records.len(), "record"), file.display())],
        context,
    )
}
