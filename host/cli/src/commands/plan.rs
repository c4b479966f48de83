use std::process::ExitCode;

use clap::Args;
use cofferdam_model::PlanMode;
use cofferdam_report::PlanView;
use cofferdam_run::Proposal;

use super::{Context, Status};
use crate::arguments::PlanOptions;

/// Show what an apply would change
///
/// Providers can only read during a plan, and state is not written.
#[derive(Args)]
pub struct Arguments {
    /// Plan to destroy everything
    #[arg(long)]
    destroy: bool,
    /// Exit with 2 if changes are pending or deferred
    #[arg(long)]
    detailed_exitcode: bool,
    /// Compare with state alone: make no request, and need no credential
    #[arg(long)]
    offline: bool,
    /// The checkout is a stranger's: load no key, take no lock, and leave sealed records uncompared
    #[arg(long)]
    untrusted: bool,
    #[command(flatten)]
    options: PlanOptions,
}

pub async fn run(arguments: Arguments, context: &Context) -> Status {
    let mut job =
        arguments.options.job("plan", if arguments.destroy { PlanMode::Destroy } else { PlanMode::Normal });
    (job.request.offline, job.untrusted) = (arguments.offline, arguments.untrusted);
    let Proposal { plan, errors } = context.project()?.plan(&job).await?;
    context.console.print(&cofferdam_report::plan(&plan, &PlanView::default()));
    if !errors.is_empty() {
        return Err(errors);
    }
    let is_pending = plan.has_changes() || !plan.is_complete();
    Ok(ExitCode::from(if is_pending && arguments.detailed_exitcode { 2 } else { 0 }))
}
