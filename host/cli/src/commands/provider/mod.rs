mod docs;
mod inspect;

use clap::Subcommand;

use super::{Context, Status};

/// Look at providers
#[derive(Subcommand)]
pub enum Command {
    Inspect(inspect::Arguments),
    Docs(docs::Arguments),
}

impl Command {
    pub async fn run(self, context: &Context) -> Status {
        match self {
            Command::Docs(arguments) => docs::run(arguments, context).await,
            Command::Inspect(arguments) => inspect::run(arguments, context).await,
        }
    }
}
