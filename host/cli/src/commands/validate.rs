use std::process::ExitCode;

use clap::Args;

use super::{Context, Status};

/// Check the stack for mistakes, without state, grants or a server
#[derive(Args)]
pub struct Arguments {}

pub async fn run(context: &Context) -> Status {
    context.project()?.validate().await?;
    context.console.print("The stack is valid.\n");
    Ok(ExitCode::SUCCESS)
}
