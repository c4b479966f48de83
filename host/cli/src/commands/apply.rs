use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use cofferdam_model::{Diagnostic, PlanMode};
use cofferdam_report::Stream;
use cofferdam_run::{Job, Outcome};

use super::{Context, Status};
use crate::arguments::PlanOptions;
use crate::console::{DisplayOptions, Format};
use crate::signals::cancel_on_signal;

/// Make the changes that bring the world in line with the stack
#[derive(Args)]
pub struct Arguments {
    /// Apply exactly this saved plan, without asking. Exits with 2 if work is still deferred
    #[arg(conflicts_with_all = ["assignments", "variable_files", "targets", "excludes", "replace", "summary", "show_unchanged", "show_replacement_steps", "show_variables"])]
    file: Option<PathBuf>,
    /// Do not ask before applying
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    options: PlanOptions,
    #[command(flatten)]
    display: DisplayOptions,
}

pub async fn run(arguments: Arguments, context: &Context) -> Status {
    present(&arguments.display, arguments.auto_approve || arguments.file.is_some(), context)?;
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

pub fn present(display: &DisplayOptions, is_approved: bool, context: &Context) -> Result<(), Diagnostic> {
    context.console.present(display.format(), display.view());
    if display.json && !is_approved {
        return Err(Diagnostic::error("the plan needs approval, and --json asks no questions")
            .with_help("Pass --auto-approve, or apply a saved plan."));
    }
    Ok(())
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
    if context.console.format() == Format::Events {
        context.console.print_raw(&Stream::now().applied(&summary, mode, &state));
        return Ok(ExitCode::SUCCESS);
    }
    let mut text = format!("{gap}{}\n", cofferdam_report::applied(&summary, mode));
    if !state.outputs.is_empty() {
        text += &format!("\nOutputs:\n\n{}", cofferdam_report::outputs(&state.output_values()));
    }
    context.console.print(&text);
    Ok(ExitCode::SUCCESS)
}
