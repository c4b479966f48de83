use std::collections::BTreeSet;

use clap::Args;
use cofferdam_model::{Diagnostic, Record, Scope, Sealable};

use super::{counted, print_lines};
use crate::commands::{Context, Status};

/// Print the address of each recorded resource, one a line
#[derive(Args)]
pub struct Arguments {
    /// List only what lies within these addresses
    #[arg(value_name = "ADDRESS")]
    scopes: Vec<Scope>,
    /// List the addresses with a write that began and is not known to have finished
    #[arg(long, group = "only")]
    unfinished: bool,
    /// List the addresses with an old generation that awaits deletion
    #[arg(long, group = "only")]
    old: bool,
    /// List the addresses that hold a secret, and so need the key
    #[arg(long, group = "only")]
    sealed: bool,
}

pub fn run(Arguments { scopes, unfinished, old, sealed }: Arguments, context: &Context) -> Status {
    let state = context.project()?.state(false)?;
    let is_listed = |record: &Record| {
        (!unfinished || state.is_unfinished(record.header.id))
            && (!old || record.is_retired())
            && (!sealed || record.contents.open().is_none_or(Sealable::holds_secret))
    };
    let records = state.records.values().filter(|record| is_listed(record)).map(|record| &record.header);
    let intents = (state.intents.values())
        .filter(|intent| unfinished || (sealed && intent.contents.open().is_none_or(Sealable::holds_secret)))
        .map(|intent| &intent.header);
    let addresses: BTreeSet<_> = (records.chain(intents).map(|header| &header.address))
        .filter(|address| scopes.is_empty() || scopes.iter().any(|scope| scope.contains(address)))
        .collect();
    if !unfinished && !state.intents.is_empty() {
        let note =
            Diagnostic::note(format!("state has {}", counted(state.intents.len(), "unfinished write")));
        context.console.diagnostics(&[note.with_help("`cofferdam state list --unfinished` shows where.")]);
    }
    print_lines(addresses, context)
}
