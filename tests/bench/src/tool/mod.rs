//! The things being timed.

mod bare;
mod cofferdam;
mod peer;

use std::fmt;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cycle::Phase;
use crate::measure::Cost;
use crate::workload::Workload;

/// The bearer token that every tool must send.
pub const TOKEN: &str = "bench-token-7c1e94d2";

/// What holds for a whole benchmark.
pub struct Setup {
    pub cofferdam: PathBuf,
    pub peers: PathBuf,
    /// A folder for the tools' homes and caches.
    pub scratch: PathBuf,
    pub parallelism: usize,
}

/// One stack to take through every phase.
pub struct Job<'a> {
    pub workload: &'a Workload,
    pub size: usize,
    pub api: SocketAddr,
    pub folder: &'a Path,
}

pub trait Tool {
    /// Writes the stack and does whatever else is not timed.
    fn prepare(&self, job: &Job) -> Result<()>;

    /// Runs and times one phase.
    fn run(&self, job: &Job, phase: Phase) -> Result<Cost>;
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum ToolName {
    Cofferdam,
    Opentofu,
    Terraform,
    Bare,
}

impl ToolName {
    pub fn is_peer(self) -> bool {
        matches!(self, Self::Opentofu | Self::Terraform)
    }

    /// Finds the tool, installing it if need be.
    pub fn set_up(self, setup: &Setup) -> Result<Box<dyn Tool + '_>> {
        Ok(match self {
            Self::Cofferdam => Box::new(cofferdam::Cofferdam::find(setup)?),
            Self::Opentofu => Box::new(peer::Peer::install(setup, "opentofu=1.11.5", "tofu")?),
            Self::Terraform => Box::new(peer::Peer::install(setup, "terraform=1.15.5", "terraform")?),
            Self::Bare => Box::new(bare::Bare { parallelism: setup.parallelism }),
        })
    }
}

impl fmt::Display for ToolName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Cofferdam => "Cofferdam",
            Self::Opentofu => "OpenTofu",
            Self::Terraform => "Terraform",
            Self::Bare => "bare requests",
        })
    }
}

/// The command for a phase, and the words that show it did its job. All the engines agree on both.
fn command_for(phase: Phase) -> (&'static str, &'static str) {
    match phase {
        Phase::Create | Phase::Replace => ("apply", "Apply complete!"),
        Phase::Plan => ("plan", "No changes."),
        Phase::Destroy => ("destroy", "Destroy complete!"),
    }
}
