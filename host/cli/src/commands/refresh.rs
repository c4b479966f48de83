use clap::Args;
use cofferdam_model::PlanMode;

use super::apply::plan_and_apply;
use super::{Context, Status};
use crate::arguments::PlanOptions;

/// Bring state and outputs up to date with what exists, and change nothing else
#[derive(Args)]
#[command(mut_arg("replace", |replace| replace.hide(true)))]
pub struct Arguments {
    /// Do not ask before writing state
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    options: PlanOptions,
}

pub async fn run(arguments: Arguments, context: &Context) -> Status {
    plan_and_apply(&arguments.options.job("refresh", PlanMode::RefreshOnly)?, arguments.auto_approve, context)
        .await
}
