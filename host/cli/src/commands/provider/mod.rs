mod inspect;

use clap::Subcommand;

use super::{Context, Status};

/// Look at providers
#[derive(Subcommand)]
pub enum Command {
    Inspect(inspect::Arguments),
}

impl Command {
    pub async fn run(self, context: &Context) -> Status {
        match self {
            Command::Inspect(arguments) => inspect::run(arguments, context).await,
        }
    }
}
