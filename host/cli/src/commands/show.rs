use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use cofferdam_report::PlanView;

use super::{Context, Status};

/// Print a saved plan, or else everything in state
#[derive(Args)]
pub struct Arguments {
    /// A file from `plan --out`
    file: Option<PathBuf>,
}

pub fn run(Arguments { file }: Arguments, context: &Context) -> Status {
    let project = context.project()?;
    if let Some(file) = file {
        context.console.print(&cofferdam_report::plan(&project.saved_plan(&file)?, &PlanView::default()));
        return Ok(ExitCode::SUCCESS);
    }
    let state = project.state(false)?;
    let mut records: Vec<_> = state.records.values().collect();
    records.sort_by_key(|record| (&record.header.address, record.is_retired()));
    let mut parts: Vec<String> = records.into_iter().map(|record| cofferdam_report::record(record)).collect();
    if !state.outputs.is_empty() {
        parts.push(format!("Outputs:\n\n{}", cofferdam_report::outputs(&state.output_values())));
    }
    context.console.print(&if parts.is_empty() { "The state is empty.\n".into() } else { parts.join("\n") });
    Ok(ExitCode::SUCCESS)
}
