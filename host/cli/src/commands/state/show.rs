use std::process::ExitCode;

use clap::Args;
use cofferdam_model::{Diagnostic, InstanceAddr};

use crate::commands::{Context, Status};

/// Print what is recorded about one resource, with secrets hidden
#[derive(Args)]
pub struct Arguments {
    /// The instance to show
    address: InstanceAddr,
}

pub fn run(Arguments { address }: Arguments, context: &Context) -> Status {
    let state = context.project()?.state(false)?;
    let mut generations: Vec<_> =
        state.records.values().filter(|record| record.header.address == address).collect();
    let mut intents = state.intents.values().filter(|intent| intent.header.address == address).peekable();
    if generations.is_empty() && intents.peek().is_none() {
        let known: Vec<String> =
            state.records.values().map(|record| record.header.address.to_string()).collect();
        return Err(Diagnostic::error(format!("state has no record of {address}"))
            .with_help("`cofferdam state list` shows the addresses.")
            .suggesting(&address.to_string(), known.iter().map(String::as_str))
            .into());
    }
    generations.sort_by_key(|record| record.is_retired());
    let records = generations.iter().map(|record| cofferdam_report::record(record));
    let blocks: Vec<_> = records.chain(intents.map(|intent| cofferdam_report::intent(intent))).collect();
    context.console.print(&blocks.join("\n"));
    Ok(ExitCode::SUCCESS)
}
