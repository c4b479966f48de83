use std::process::ExitCode;

use clap::Args;
use cofferdam_run::{Run, history_json};

use super::print_lines;
use crate::commands::{Context, Status};

/// List the runs that changed the state, oldest first
#[derive(Args)]
pub struct Arguments {
    /// Print them as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { json }: Arguments, context: &Context) -> Status {
    let runs = context.project()?.history()?;
    if json {
        context.console.print_raw(&history_json(&runs));
        return Ok(ExitCode::SUCCESS);
    }
    let line = |Run { number, serial, actor, counts, .. }: &Run| {
        let (time, command, user) = (actor.time(), &actor.command, &actor.user);
        let changes =
            format!("{} written, {} removed, {} released", counts.put, counts.removed, counts.released);
        format!("{number:>3}  {time}  {command:<14}  {changes}; serial {serial}; by {user}")
    };
    print_lines(runs.iter().map(line), context)
}
