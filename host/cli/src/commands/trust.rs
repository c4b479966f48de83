use std::process::ExitCode;

use clap::Args;

use super::{Context, Status};
use crate::console::grants_change;

/// Accept the stack's grants.hcl as it is now, and show what it allows
#[derive(Args)]
pub struct Arguments {}

pub fn run(context: &Context) -> Status {
    let change = context.project()?.trust()?;
    context.console.print(&format!("{}\nTrusted, until the file changes.\n", grants_change(&change)));
    Ok(ExitCode::SUCCESS)
}
