use clap::Args;
use cofferdam_model::Scope;
use cofferdam_run::Forget;

use super::{edit, print_lines};
use crate::arguments::LockOptions;
use crate::commands::{Context, Status};

/// Forget resources, and leave their objects as they are
#[derive(Args)]
pub struct Arguments {
    /// Instances, blocks or modules
    #[arg(value_name = "ADDRESS", required_unless_present = "outputs")]
    scopes: Vec<Scope>,
    /// Drop only the unfinished creates there, once you have seen that their objects do not exist
    #[arg(long)]
    unfinished: bool,
    /// Forget the outputs, which the next apply works out again
    #[arg(long)]
    outputs: bool,
    /// Say what would be forgotten, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    lock: LockOptions,
}

pub async fn run(
    Arguments { scopes, unfinished, outputs, dry_run, lock }: Arguments,
    context: &Context,
) -> Status {
    let forget = Forget { scopes, unfinished, outputs };
    let forgotten = context.project()?.forget(&edit("state rm", lock), &forget, dry_run).await?;
    let verb = if dry_run { "Would forget" } else { "Forgot" };
    let what = if unfinished { "the unfinished create of " } else { "" };
    let mut lines: Vec<_> = (forgotten.addresses.iter().map(|address| format!("{verb} {what}{address}")))
        .chain(forgotten.outputs.iter().map(|name| format!("{verb} the output {name}")))
        .collect();
    if lines.is_empty() {
        lines.push("There are no outputs to forget.".into());
    }
    print_lines(lines, context)
}
