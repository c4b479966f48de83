//! OpenTofu or Terraform, with the REST provider and local state.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::{Job, Setup, TOKEN, Tool, command_for};
use crate::cycle::Phase;
use crate::measure::{Cost, measure};

const PROVIDER_PACKAGE: &str = "terraform-provider-restapi=3.0.0";

pub struct Peer<'a> {
    setup: &'a Setup,
    program: PathBuf,
    configuration: PathBuf,
    provider_source: String,
}

impl<'a> Peer<'a> {
    /// Installs `package` and the provider from conda-forge, unless an earlier run did.
    pub fn install(setup: &'a Setup, package: &str, program: &str) -> Result<Self> {
        let prefix = setup.peers.join(package.replace('=', "-"));
        test_programs::install(&prefix, &[package, PROVIDER_PACKAGE])
            .context("cannot install the peers; `--tools cofferdam,bare` leaves them out")?;
        // With a mirror as the only way to install, nothing is asked of a registry.
        let mirror = prefix.join("plugins");
        let configuration = setup.scratch.join(format!("{program}.tfrc"));
        let method = format!("filesystem_mirror {{\n    path = {mirror:?}\n  }}");
        fs::write(&configuration, format!("provider_installation {{\n  {method}\n}}\n"))?;

        let host = fs::read_dir(&mirror)?.next().context("the provider's package holds no plug-in")??;
        let provider_source = format!("{}/hashicorp/restapi", host.file_name().display());
        Ok(Self { setup, program: prefix.join("bin").join(program), configuration, provider_source })
    }

    fn command(&self, job: &Job, subcommand: &str) -> Command {
        let mut command = Command::new(&self.program);
        command
            .current_dir(job.folder)
            .args([subcommand, "-input=false", "-no-color"])
            .env("HOME", &self.setup.scratch)
            .env("TF_CLI_CONFIG_FILE", &self.configuration)
            .env("CHECKPOINT_DISABLE", "1");
        command
    }
}

impl Tool for Peer<'_> {
    fn prepare(&self, job: &Job) -> Result<()> {
        let (api, source, resources) =
            (job.api, &self.provider_source, (job.workload.translation()?.peer_stack)(job.size));
        let stack = format!(
            r#"terraform {{
  required_providers {{
    restapi = {{ source = "{source}" }}
  }}
}}

provider "restapi" {{
  uri                  = "http://{api}"
  headers              = {{ Authorization = "Bearer {TOKEN}" }}
  write_returns_object = true
  rate_limit           = 1000000
}}

{resources}
"#
        );
        fs::write(job.folder.join("main.tf"), stack)?;
        measure(&self.command(job, "init"), "successfully initialized").map(drop)
    }

    fn run(&self, job: &Job, phase: Phase) -> Result<Cost> {
        let (subcommand, expected) = command_for(phase);
        let mut command = self.command(job, subcommand);
        command
            .arg(format!("-parallelism={}", self.setup.parallelism))
            .args((phase != Phase::Plan).then_some("-auto-approve"));
        measure(&command, expected)
    }
}
