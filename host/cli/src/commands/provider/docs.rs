use std::process::ExitCode;

use clap::Args;

use crate::commands::{Context, Status};

/// Print a provider's settings, resources and data sources as Markdown
#[derive(Args)]
pub struct Arguments {
    /// The path of a .wasm file, or builtin:NAME
    source: String,
    /// Print only this type
    #[arg(value_name = "TYPE")]
    only: Option<String>,
}

pub async fn run(Arguments { source, only }: Arguments, context: &Context) -> Status {
    let manual = context.project()?.manual(&source, only.as_deref()).await?;
    context.console.print(&cofferdam_report::reference(&manual));
    Ok(ExitCode::SUCCESS)
}
