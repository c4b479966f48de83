//! The options that choose how a plan and a run are shown.

use clap::{Args, CommandFactory};
use cofferdam_report::PlanView;

use crate::arguments::Cli;

/// The commands whose `--json` is a stream of events.
const STREAMING: [&str; 4] = ["plan", "apply", "destroy", "refresh"];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Format {
    #[default]
    Text,
    /// Standard output holds one JSON object on each line, and nothing is asked.
    Events,
    /// Standard output holds only the plan.
    Markdown,
}

#[derive(Args)]
#[command(next_help_heading = "Display options")]
pub struct DisplayOptions {
    /// Print JSON in Terraform's format, with secrets withheld, and ask no questions
    #[arg(long, conflicts_with_all = ["summary", "show_unchanged", "show_replacement_steps", "show_variables"])]
    pub json: bool,
    /// Show only the plan's last line
    #[arg(long, conflicts_with_all = ["show_unchanged", "show_replacement_steps", "show_variables"])]
    summary: bool,
    /// Also show the resources, attributes and outputs that stay as they are
    #[arg(long)]
    show_unchanged: bool,
    /// List what each replacement does, in order
    #[arg(long)]
    show_replacement_steps: bool,
    /// Also show the values of variables
    #[arg(long)]
    show_variables: bool,
}

impl DisplayOptions {
    pub fn format(&self) -> Format {
        if self.json { Format::Events } else { Format::Text }
    }

    pub fn view(&self) -> PlanView {
        PlanView {
            summary_only: self.summary,
            unchanged: self.show_unchanged,
            replacement_steps: self.show_replacement_steps,
            variables: self.show_variables,
        }
    }
}

/// Whether a command line that does not parse asks for events.
pub fn asks_for_events() -> bool {
    let matches = Cli::command().ignore_errors(true).try_get_matches();
    std::env::args_os().any(|argument| argument == "--json")
        && matches
            .is_ok_and(|matches| matches.subcommand_name().is_some_and(|name| STREAMING.contains(&name)))
}
