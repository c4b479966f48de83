use std::path::PathBuf;

use clap::Args;
use cofferdam_run::{Rekey, Rekeyed};

use super::{counted, edit, print_lines};
use crate::arguments::LockOptions;
use crate::commands::{Context, Status};

/// Seal the state's secrets under a fresh key, for the recipients named or else for you alone
#[derive(Args)]
pub struct Arguments {
    /// Someone who can open the secrets. Whoever is not named no longer can
    #[arg(long = "recipient", value_name = "AGE_PUBLIC_KEY")]
    recipients: Vec<String>,
    /// Read recipients from a file, one a line
    #[arg(long = "recipients-file", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Go ahead even though your own key is not among the recipients
    #[arg(long)]
    lock_me_out: bool,
    #[command(flatten)]
    lock: LockOptions,
}

pub async fn run(Arguments { recipients, files, lock_me_out, lock }: Arguments, context: &Context) -> Status {
    let rekey = Rekey { recipients, files, lock_me_out };
    let Rekeyed { recipients, added, removed } =
        context.project()?.rekey(&edit("state rekey", lock), &rekey).await?;
    let done = format!(
        "Sealed under a fresh key for {}: {added} added, {removed} removed.",
        counted(recipients, "recipient")
    );
    let caution =
        "A removed key still opens earlier backups and exports. Change the secrets that it has seen.";
    print_lines([done.as_str()].into_iter().chain((removed > 0).then_some(caution)), context)
}
