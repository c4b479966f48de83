//! One file for each command: its arguments, whose comments are its help, and one function.

mod apply;
mod completions;
mod destroy;
mod fmt;
mod graph;
mod init;
mod output;
mod plan;
mod provider;
mod refresh;
mod show;
mod state;
mod sweep;
mod trust;
mod validate;

use std::env;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Subcommand;
use cofferdam_model::{Diagnostic, Diagnostics};
use cofferdam_run::{Cancel, Home, Project, ProjectOptions};

use crate::arguments::Global;
use crate::console::{Console, Prompter};

type Status = Result<ExitCode, Diagnostics>;

#[derive(Subcommand)]
pub enum Command {
    Plan(plan::Arguments),
    Apply(apply::Arguments),
    Destroy(destroy::Arguments),
    Refresh(refresh::Arguments),
    Sweep(sweep::Arguments),
    Show(show::Arguments),
    Output(output::Arguments),
    #[command(subcommand)]
    State(state::Command),
    #[command(subcommand)]
    Provider(provider::Command),
    Init(init::Arguments),
    Validate(validate::Arguments),
    Fmt(fmt::Arguments),
    Graph(graph::Arguments),
    Trust(trust::Arguments),
    Completions(completions::Arguments),
}

impl Command {
    pub async fn run(self, context: &Context) -> Status {
        match self {
            Command::Plan(arguments) => plan::run(arguments, context).await,
            Command::Apply(arguments) => apply::run(arguments, context).await,
            Command::Destroy(arguments) => destroy::run(arguments, context).await,
            Command::Refresh(arguments) => refresh::run(arguments, context).await,
            Command::Sweep(arguments) => sweep::run(arguments, context).await,
            Command::Show(arguments) => show::run(arguments, context),
            Command::Output(arguments) => output::run(arguments, context),
            Command::State(command) => command.run(context).await,
            Command::Provider(command) => command.run(context).await,
            Command::Init(arguments) => init::run(arguments, context).await,
            Command::Validate(_) => validate::run(context).await,
            Command::Fmt(arguments) => fmt::run(arguments, context),
            Command::Graph(arguments) => graph::run(arguments, context).await,
            Command::Completions(arguments) => completions::run(arguments, context),
            Command::Trust(_) => trust::run(context),
        }
    }
}

/// What every command starts from.
pub struct Context {
    global: Global,
    console: Arc<Console>,
    cancel: Cancel,
}

impl Context {
    pub fn new(global: Global, console: Arc<Console>) -> Self {
        Context { global, console, cancel: Cancel::default() }
    }

    fn project(&self) -> Result<Project, Diagnostic> {
        self.project_approving(false)
    }

    fn project_approving(&self, auto_approve: bool) -> Result<Project, Diagnostic> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let options = ProjectOptions {
            folder: self.global.folder.clone(),
            stage: self.global.stage.clone(),
            grants: self.global.grants.clone().or_else(|| variable("COFFERDAM_GRANTS").map(Into::into)),
            home: Home::find()?,
            key: variable("COFFERDAM_KEY").map(|key| key.to_string_lossy().into_owned()),
            is_ephemeral: variable("CI").is_some_and(|value| value != "false" && value != "0"),
            cancel: self.cancel.clone(),
        };
        Project::open(options, Arc::new(Prompter { console: self.console.clone(), auto_approve }))
    }
}
