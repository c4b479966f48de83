use clap::Args;

use super::print_lines;
use crate::commands::{Context, Status};

/// Say whether the state is locked, and by whom. A local lock frees itself when its holder ends
#[derive(Args)]
pub struct Arguments {}

pub fn run(context: &Context) -> Status {
    context.project()?.check_unlocked()?;
    print_lines([format!("The state of stage `{}` is not locked.", context.global.stage)], context)
}
