use clap::Args;
use cofferdam_model::Scope;

use super::{edit, print_lines};
use crate::arguments::LockOptions;
use crate::commands::{Context, Status};

/// Give an instance, a block or a module a new address, as a `moved` block would
#[derive(Args)]
pub struct Arguments {
    /// The address that state has now
    from: Scope,
    /// The address that it should have
    to: Scope,
    /// Say what would move, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    lock: LockOptions,
}

pub async fn run(Arguments { from, to, dry_run, lock }: Arguments, context: &Context) -> Status {
    let moves = context.project()?.move_records(&edit("state mv", lock), from, to, dry_run).await?;
    let verb = if dry_run { "Would move" } else { "Moved" };
    print_lines(moves.iter().map(|(from, to)| format!("{verb} {from} to {to}")), context)
}
