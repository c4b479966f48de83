mod export;
mod history;
mod import;
mod list;
mod mv;
mod recipients;
mod rekey;
mod relocate;
mod rm;
mod show;
mod unlock;

use std::fmt::Display;

use clap::Subcommand;
use cofferdam_run::Job;

use super::{Context, Status};
use crate::arguments::LockOptions;

/// Look at what is recorded, edit it, and move it between machines
#[derive(Subcommand)]
pub enum Command {
    List(list::Arguments),
    Show(show::Arguments),
    Mv(mv::Arguments),
    Rm(rm::Arguments),
    Relocate(relocate::Arguments),
    Rekey(rekey::Arguments),
    Recipients(recipients::Arguments),
    Export(export::Arguments),
    Import(import::Arguments),
    History(history::Arguments),
    Unlock(unlock::Arguments),
}

impl Command {
    pub async fn run(self, context: &Context) -> Status {
        match self {
            Command::List(arguments) => list::run(arguments, context),
            Command::Show(arguments) => show::run(arguments, context),
            Command::Mv(arguments) => mv::run(arguments, context).await,
            Command::Rm(arguments) => rm::run(arguments, context).await,
            Command::Relocate(arguments) => relocate::run(arguments, context).await,
            Command::Rekey(arguments) => rekey::run(arguments, context).await,
            Command::Recipients(arguments) => recipients::run(arguments, context),
            Command::Export(arguments) => export::run(arguments, context),
            Command::Import(arguments) => import::run(arguments, context).await,
            Command::History(arguments) => history::run(arguments, context),
            Command::Unlock(_) => unlock::run(context),
        }
    }
}

/// The job of an edit that needs nothing but the lock.
fn edit(command: &'static str, LockOptions { lock_timeout }: LockOptions) -> Job {
    Job { command, lock_timeout, ..Job::default() }
}

/// Prints lines that may hold text from state, and ends the command well.
fn print_lines(lines: impl IntoIterator<Item = impl Display>, context: &Context) -> Status {
    let escaped =
        lines.into_iter().map(|line| cofferdam_report::escape(&line.to_string()).into_owned() + "\n");
    context.console.print_raw(&escaped.collect::<String>());
    Ok(std::process::ExitCode::SUCCESS)
}

/// `1 record`, `2 records`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
