use clap::Args;

use super::print_lines;
use crate::commands::{Context, Status};

/// Print the public keys that can open the state's secrets, one a line
#[derive(Args)]
pub struct Arguments {
    /// Print your own public key instead, and make a key if you have none
    #[arg(long)]
    mine: bool,
}

pub fn run(Arguments { mine }: Arguments, context: &Context) -> Status {
    let project = context.project()?;
    print_lines(if mine { project.public_keys()? } else { project.recipients()? }, context)
}
