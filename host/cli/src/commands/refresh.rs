use clap::Args;
use cofferdam_model::PlanMode;

use super::apply::{plan_and_apply, present};
use super::{Context, Status};
use crate::arguments::PlanOptions;
use crate::console::DisplayOptions;

/// Bring state and outputs up to date with what exists, and change nothing else
#[derive(Args)]
#[command(mut_arg("replace", |replace| replace.hide(true)))]
pub struct Arguments {
    /// Do not ask before writing state
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    options: PlanOptions,
    #[command(flatten)]
    display: DisplayOptions,
}

pub async fn run(arguments: Arguments, context: &Context) -> Status {
    present(&arguments.display, arguments.auto_approve, context)?;
    plan_and_apply(&arguments.options.job("refresh", PlanMode::RefreshOnly)?, arguments.auto_approve, context)
        .await
}
