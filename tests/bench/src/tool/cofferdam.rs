//! Cofferdam, with its sandbox, gate and durable state as a user has them.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Job, Setup, TOKEN, Tool, command_for};
use crate::cycle::Phase;
use crate::measure::{Cost, measure};

pub struct Cofferdam<'a> {
    setup: &'a Setup,
}

impl<'a> Cofferdam<'a> {
    pub fn find(setup: &'a Setup) -> Result<Self> {
        let binary = &setup.cofferdam;
        ensure!(binary.is_file(), "{} is missing; run `make build`, or pass --cofferdam", binary.display());
        Ok(Self { setup })
    }
}

impl Tool for Cofferdam<'_> {
    fn prepare(&self, job: &Job) -> Result<()> {
        let api = job.api;
        let grants = format!(
            r#"grant "rest" {{
  source = "builtin:rest"
  http "http://{api}" {{
    paths = ["/**"]
    credential {{
      bearer = env("API_TOKEN")
    }}
  }}
}}
"#
        );
        write_stack(job, job.workload.stack)?;
        Ok(fs::write(job.folder.join("grants.hcl"), grants)?)
    }

    fn run(&self, job: &Job, phase: Phase) -> Result<Cost> {
        if let (Phase::Replace, Some(replacement)) = (phase, job.workload.replacement) {
            write_stack(job, replacement)?;
        }
        let (subcommand, expected) = command_for(phase);
        let mut command = Command::new(&self.setup.cofferdam);
        command
            .current_dir(job.folder)
            .args([subcommand, "--parallelism", &self.setup.parallelism.to_string()])
            .args((phase != Phase::Plan).then_some("--auto-approve"))
            .env("COFFERDAM_GRANTS", job.folder.join("grants.hcl"))
            .env("COFFERDAM_HOME", self.setup.scratch.join("cofferdam-home"))
            .env("COFFERDAM_CACHE", self.setup.scratch.join("cofferdam-cache"))
            .env("API_TOKEN", TOKEN);
        measure(&command, expected)
    }
}

fn write_stack(job: &Job, blocks: fn(usize) -> String) -> Result<()> {
    let (api, blocks) = (job.api, blocks(job.size));
    let stack = format!("provider \"rest\" {{\n  base_url = \"http://{api}\"\n}}\n\n{blocks}\n");
    Ok(fs::write(job.folder.join("main.stack.hcl"), stack)?)
}
