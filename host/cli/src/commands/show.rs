use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args};

use super::{Context, Status};
use crate::console::{DisplayOptions, Format};

/// Print a saved plan, or else everything in state
#[derive(Args)]
#[command(group = ArgGroup::new("of_a_plan").multiple(true).requires("file").args([
    "markdown", "summary", "show_unchanged", "show_replacement_steps", "show_variables",
]))]
pub struct Arguments {
    /// A file from `plan --out`
    file: Option<PathBuf>,
    #[command(flatten)]
    display: DisplayOptions,
    /// Print the plan as a comment for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

pub fn run(Arguments { file, display, markdown }: Arguments, context: &Context) -> Status {
    let project = context.project()?;
    if let Some(file) = file {
        let plan = project.saved_plan(&file)?;
        if display.json {
            context.console.print_raw(&cofferdam_report::plan_json(&plan));
        } else {
            context.console.present(if markdown { Format::Markdown } else { Format::Text }, display.view());
            context.console.plan(&plan, 0);
        }
        return Ok(ExitCode::SUCCESS);
    }
    let state = project.state(false)?;
    if display.json {
        context.console.print_raw(&cofferdam_report::state_json(&state));
        return Ok(ExitCode::SUCCESS);
    }
    let mut records: Vec<_> = state.records.values().collect();
    records.sort_by_key(|record| (&record.header.address, record.is_retired()));
    let mut parts: Vec<String> = records.into_iter().map(|record| cofferdam_report::record(record)).collect();
    if !state.outputs.is_empty() {
        parts.push(format!("Outputs:\n\n{}", cofferdam_report::outputs(&state.output_values())));
    }
    context.console.print(&if parts.is_empty() { "The state is empty.\n".into() } else { parts.join("\n") });
    Ok(ExitCode::SUCCESS)
}
