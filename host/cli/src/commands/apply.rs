use std::process::ExitCode;

use clap::Args;
use cofferdam_model::PlanMode;
use cofferdam_run::{Job, Outcome};

use super::{Context, Status};
use crate::arguments::PlanOptions;
use crate::signals::cancel_on_signal;

/// Make the changes that bring the world in line with the stack
#[derive(Args)]
pub struct Arguments {
    /// Do not ask before applying
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    options: PlanOptions,
}

pub async fn run(arguments: Arguments, context: &Context) -> Status {
    plan_and_apply(&arguments.options.job("apply", PlanMode::Normal), arguments.auto_approve, context).await
}

pub async fn plan_and_apply(job: &Job, auto_approve: bool, context: &Context) -> Status {
    cancel_on_signal(context.cancel.clone(), context.console.clone())?;
    let outcome = context.project_approving(auto_approve)?.apply(job).await?;
    conclude(outcome, job.request.mode, context)
}

fn conclude(Outcome { summary, state, errors }: Outcome, mode: PlanMode, context: &Context) -> Status {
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
