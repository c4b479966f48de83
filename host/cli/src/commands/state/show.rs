use std::process::ExitCode;

use clap::Args;
use cofferdam_model::{Diagnostic, InstanceAddr};

use crate::commands::{Context, Status};

/// Print what is recorded about one resource, with secrets hidden
#[derive(Args)]
pub struct Arguments {
    address: InstanceAddr,
}

pub fn run(Arguments { address }: Arguments, context: &Context) -> Status {
    let state = context.project()?.state(false)?;
    let mut generations: Vec<_> =
        state.records.values().filter(|record| record.header.address == address).collect();
    if generations.is_empty() {
        let known: Vec<String> =
            state.records.values().map(|record| record.header.address.to_string()).collect();
        return Err(Diagnostic::error(format!("state has no record of {address}"))
            .with_help("`cofferdam state list` shows the addresses.")
            .suggesting(&address.to_string(), known.iter().map(String::as_str))
            .into());
    }
    generations.sort_by_key(|record| record.is_retired());
    let blocks: Vec<_> = generations.iter().map(|record| cofferdam_report::record(record)).collect();
    context.console.print(&blocks.join("\n"));
    Ok(ExitCode::SUCCESS)
}
