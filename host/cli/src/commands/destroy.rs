use clap::Args;
use cofferdam_model::PlanMode;

use super::apply::plan_and_apply;
use super::{Context, Status};
use crate::arguments::PlanOptions;

/// Delete everything that the stack manages
#[derive(Args)]
#[command(mut_arg("replace", |replace| replace.hide(true)))]
pub struct Arguments {
    /// Do not ask before deleting
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    options: PlanOptions,
}

pub async fn run(arguments: Arguments, context: &Context) -> Status {
    plan_and_apply(&arguments.options.job("destroy", PlanMode::Destroy)?, arguments.auto_approve, context)
        .await
}
