use std::process::ExitCode;

use clap::{Args, ValueEnum};
use cofferdam_model::Request;

use super::{Context, Status};
use crate::arguments::VariableOptions;

/// Draw which blocks depend on which, without state, grants or a server
///
/// An arrow leads from what is needed to what needs it, and is dashed where that is only an order.
#[derive(Args)]
pub struct Arguments {
    /// The language to draw in
    #[arg(long, value_enum, default_value_t = Format::Mermaid)]
    format: Format,
    #[command(flatten)]
    variables: VariableOptions,
}

#[derive(Clone, ValueEnum)]
enum Format {
    Mermaid,
    Dot,
}

pub async fn run(Arguments { format, variables }: Arguments, context: &Context) -> Status {
    let outline = context.project()?.outline(&variables.job("graph", Request::default())).await?;
    context.console.print(&match format {
        Format::Mermaid => cofferdam_report::mermaid(&outline),
        Format::Dot => cofferdam_report::dot(&outline),
    });
    Ok(ExitCode::SUCCESS)
}
