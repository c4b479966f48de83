use clap::Args;
use cofferdam_model::PlanMode;

use super::apply::{plan_and_apply, present};
use super::{Context, Status};
use crate::arguments::PlanOptions;
use crate::console::DisplayOptions;

/// Delete everything that the stack manages
#[derive(Args)]
#[command(mut_arg("replace", |replace| replace.hide(true)))]
pub struct Arguments {
    /// Do not ask before deleting
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    options: PlanOptions,
    #[command(flatten)]
    display: DisplayOptions,
}

pub async fn run(arguments: Arguments, context: &Context) -> Status {
    present(&arguments.display, arguments.auto_approve, context)?;
    plan_and_apply(&arguments.options.job("destroy", PlanMode::Destroy)?, arguments.auto_approve, context)
        .await
}
