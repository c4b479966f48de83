use clap::Args;
use cofferdam_model::{PlanMode, Request};

use super::apply::plan_and_apply;
use super::{Context, Status};
use crate::arguments::StackOptions;

/// Delete objects that carry this state's marker and have no record
///
/// Objects that were retained or forgotten are left alone. Only providers that mark their objects
/// and can list them take part.
#[derive(Args)]
pub struct Arguments {
    /// Do not ask before deleting
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    options: StackOptions,
}

pub async fn run(arguments: Arguments, context: &Context) -> Status {
    let job = arguments.options.job("sweep", Request { mode: PlanMode::Sweep, ..Request::default() });
    plan_and_apply(&job, arguments.auto_approve, context).await
}
