use std::collections::BTreeSet;
use std::process::ExitCode;

use clap::Args;
use cofferdam_model::Scope;

use crate::commands::{Context, Status};

/// Print the address of each recorded resource, one a line
#[derive(Args)]
pub struct Arguments {
    /// List only what lies within these addresses
    #[arg(value_name = "ADDRESS")]
    scopes: Vec<Scope>,
}

pub fn run(Arguments { scopes }: Arguments, context: &Context) -> Status {
    let state = context.project()?.state(false)?;
    let addresses: BTreeSet<_> = (state.records.values().map(|record| &record.header.address))
        .filter(|address| scopes.is_empty() || scopes.iter().any(|scope| scope.contains(address)))
        .collect();
    let lines =
        addresses.iter().map(|address| cofferdam_report::escape(&address.to_string()).into_owned() + "\n");
    context.console.print_raw(&lines.collect::<String>());
    Ok(ExitCode::SUCCESS)
}
