use std::process::ExitCode;

use clap::Args;
use cofferdam_model::Request;
use cofferdam_run::Initialised;

use super::{Context, Status};
use crate::arguments::VariableOptions;

/// Start a stack in an empty folder, or propose grants for the stack that is there
///
/// A plan does not need this first. No file that exists is changed.
#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    variables: VariableOptions,
}

pub async fn run(arguments: Arguments, context: &Context) -> Status {
    let Initialised { written, proposal } =
        context.project()?.init(&arguments.variables.job("init", Request::default())).await?;
    let files = written.join(" and ");
    context.console.print(&if files.contains(".stack.hcl") {
        format!("Wrote {files}. Next, run `cofferdam apply`.\n")
    } else if !written.is_empty() {
        format!("Wrote {files}, from what the providers ask for:\n\n{proposal}\nRead it, narrow it and add credentials. Then run `cofferdam trust`.\n")
    } else if !proposal.is_empty() {
        format!("These providers ask for capabilities and have no grant. If you agree, add this to the grants:\n\n{proposal}")
    } else {
        "Every provider that asks for capabilities has a grant. Next, run `cofferdam plan`.\n".into()
    });
    Ok(ExitCode::SUCCESS)
}
