//! The options that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser};
use cofferdam_model::{Diagnostic, PlanMode, Request, Scope, parse_duration};
use cofferdam_run::Job;

use crate::commands::Command;

/// Infrastructure as code, with providers that run in a WebAssembly sandbox.
#[derive(Parser)]
#[command(name = "cofferdam", version)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The stack's folder. Other paths on the command line still start at the current folder
    #[arg(short = 'C', global = true, value_name = "DIR", default_value = ".")]
    pub folder: PathBuf,
    /// The deployment of the stack to work on, which has its own variables and state
    #[arg(long, global = true, value_name = "NAME", default_value = "default")]
    pub stage: String,
    /// Use and trust this grants file, in place of the stack's grants.hcl [env: COFFERDAM_GRANTS]
    #[arg(long, global = true, value_name = "FILE")]
    pub grants: Option<PathBuf>,
}

#[derive(Args)]
pub struct VariableOptions {
    /// Set a variable
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = assignment)]
    assignments: Vec<(String, String)>,
    /// Read variables from an HCL or JSON file
    #[arg(long = "var-file", value_name = "FILE")]
    variable_files: Vec<PathBuf>,
}

/// What a command needs in order to evaluate the stack and reach its providers.
#[derive(Args)]
pub struct StackOptions {
    #[command(flatten)]
    variables: VariableOptions,
    /// Add a JSON line to this file for each request that a provider makes, allowed or refused
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
    /// The most calls to providers in flight at once
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..=1024))]
    parallelism: u16,
    #[command(flatten)]
    lock: LockOptions,
}

#[derive(Args)]
pub struct LockOptions {
    /// How long to wait for another run to release the state, such as 30s or 5m
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration)]
    pub lock_timeout: Duration,
}

/// What to plan.
#[derive(Args)]
pub struct PlanOptions {
    #[command(flatten)]
    stack: StackOptions,
    /// Work only on this address and what it needs
    #[arg(long = "target", value_name = "ADDRESS")]
    targets: Vec<Scope>,
    /// Leave out this address and what needs it
    #[arg(long = "exclude", value_name = "ADDRESS")]
    excludes: Vec<Scope>,
    /// Replace this address even if nothing about it has changed
    #[arg(long, value_name = "ADDRESS")]
    replace: Vec<Scope>,
}

impl VariableOptions {
    pub fn job(self, command: &'static str, request: Request) -> Job {
        let environment = std::env::vars_os().filter_map(|(name, value)| {
            Some((
                name.to_str()?.strip_prefix("COFFERDAM_VAR_")?.to_owned(),
                value.to_string_lossy().into_owned(),
            ))
        });
        Job {
            command,
            request,
            environment: environment.collect(),
            variable_files: self.variable_files,
            assignments: self.assignments,
            ..Job::default()
        }
    }
}

impl StackOptions {
    pub fn job(self, command: &'static str, request: Request) -> Job {
        let StackOptions { variables, audit, parallelism, lock: LockOptions { lock_timeout } } = self;
        Job { audit, parallelism: parallelism.into(), lock_timeout, ..variables.job(command, request) }
    }
}

impl PlanOptions {
    pub fn job(self, command: &'static str, mode: PlanMode) -> Result<Job, Diagnostic> {
        let PlanOptions { stack, targets, excludes, replace } = self;
        if mode != PlanMode::Normal && !replace.is_empty() {
            return Err(Diagnostic::error("--replace needs a plan that creates things")
                .with_help("Use `cofferdam apply --replace`."));
        }
        Ok(stack.job(command, Request { mode, targets, excludes, replace, ..Request::default() }))
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write it as NAME=VALUE")
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text).ok_or("write a duration such as 30s, 5m or 1h30m")
}
