use clap::Args;
use cofferdam_model::{Diagnostic, ProviderAddr, ProviderRef, Request};
use cofferdam_run::Relocation;

use super::{counted, print_lines};
use crate::arguments::StackOptions;
use crate::commands::{Context, Status};
use crate::console::Prompter;

/// Record that a provider's objects are now where its settings point
#[derive(Args)]
pub struct Arguments {
    /// The provider that state names
    provider: ProviderAddr,
    /// The stack's provider that reaches the objects now, if it has another name
    #[arg(long, value_name = "PROVIDER")]
    to: Option<ProviderAddr>,
    /// Do not ask before recording it
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    options: StackOptions,
}

pub async fn run(Arguments { provider, to, auto_approve, options }: Arguments, context: &Context) -> Status {
    let approve = |relocation: &Relocation| {
        let from = relocation
            .from
            .iter()
            .map(|(from, count)| format!("From: {}, {}", place(from), counted(*count, "object")));
        drop(print_lines(from.chain([format!("To:   {}", place(&relocation.to))]), context));
        let prompter = Prompter { console: context.console.clone(), auto_approve };
        match if auto_approve { Some(true) } else { prompter.ask("Are the same objects there now?") } {
            Some(true) => Ok(()),
            Some(false) => Err(Diagnostic::error("the relocation was not approved")),
            None => {
                Err(Diagnostic::error("the relocation needs approval, and there is no terminal to ask at")
                    .with_help("Pass --auto-approve to record it without asking."))
            }
        }
    };
    let (job, to) = (options.job("state relocate", Request::default()), to.as_ref().unwrap_or(&provider));
    let line = match context.project()?.relocate(&job, &provider, to, approve).await? {
        0 => format!("Nothing to relocate: state already agrees with provider {to}."),
        count => format!("Relocated {}.", counted(count, "object")),
    };
    print_lines([line], context)
}

fn place(ProviderRef { address, source, location }: &ProviderRef) -> String {
    let at = location.as_ref().map_or(String::new(), |location| format!(" at {location}"));
    format!("{address} ({source}){at}")
}
