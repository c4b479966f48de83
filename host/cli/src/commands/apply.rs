use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use cofferdam_model::{Diagnostic, PlanMode};
use cofferdam_run::{Job, Outcome};

use super::{Context, Status};
use crate::arguments::PlanOptions;
use crate::signals::cancel_on_signal;

/// Make the changes that bring the world in line with the stack
#[derive(Args)]
pub struct Arguments {
    /// Apply exactly this saved plan, without asking. Exits with 2 if work is still deferred
    #[arg(conflicts_with_all = ["assignments", "variable_files", "targets", "excludes", "replace"])]
    file: Option<PathBuf>,
    /// Do not ask before applying
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    options: PlanOptions,
}

pub async fn run(arguments: Arguments, context: &Context) -> Status {
    let job = arguments.options.job("apply", PlanMode::Normal)?;
    let Some(file) = arguments.file else {
        return plan_and_apply(&job, arguments.auto_approve, context).await;
    };
    cancel_on_signal(context.cancel.clone(), context.console.clone())?;
    let (outcome, is_deferred) = context.project()?.apply_saved(&file, &job).await?;
    conclude(outcome, context)?;
    if is_deferred {
        context
            .console
            .diagnostics(&[Diagnostic::note("some changes are still deferred")
                .with_help("Plan again for the next round.")]);
    }
    Ok(ExitCode::from(if is_deferred { 2 } else { 0 }))
}

pub async fn plan_and_apply(job: &Job, auto_approve: bool, context: &Context) -> Status {
    cancel_on_signal(context.cancel.clone(), context.console.clone())?;
    let outcome = context.project_approving(auto_approve)?.apply(job).await?;
    conclude(outcome, context)
}

fn conclude(Outcome { mode, summary, state, errors }: Outcome, context: &Context) -> Status {
    let gap = if summary == Default::default() { "" } else { "\n" };
    if !errors.is_empty() {
        context.console.print("\n");
        return Err(errors);
    }
    let mut text = format!("{gap}{}\n", cofferdam_report::applied(&summary, mode == PlanMode::Destroy));
    if !state.outputs.is_empty() {
        text += &format!("\nOutputs:\n\n{}", cofferdam_report::outputs(&state.output_values()));
    }
    context.console.print(&text);
    Ok(ExitCode::SUCCESS)
}
