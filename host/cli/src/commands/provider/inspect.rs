use std::process::ExitCode;

use clap::Args;

use crate::commands::{Context, Status};

/// Show a provider's digest, imports, types and the capabilities it asks for, granting it none
#[derive(Args)]
pub struct Arguments {
    /// The path of a .wasm file, or builtin:NAME
    source: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(Arguments { source, json }: Arguments, context: &Context) -> Status {
    let inspection = context.project()?.inspect(&source).await?;
    let render = if json { cofferdam_report::inspection_json } else { cofferdam_report::inspection };
    context.console.print(&render(&inspection));
    Ok(ExitCode::SUCCESS)
}
