mod list;
mod show;

use clap::Subcommand;

use super::{Context, Status};

/// Look at what is recorded
#[derive(Subcommand)]
pub enum Command {
    List(list::Arguments),
    Show(show::Arguments),
}

impl Command {
    pub fn run(self, context: &Context) -> Status {
        match self {
            Command::List(arguments) => list::run(arguments, context),
            Command::Show(arguments) => show::run(arguments, context),
        }
    }
}
