//! Times Cofferdam beside its peers, and beside the same requests sent bare, or beside itself at another size.

mod cycle;
mod measure;
mod scaling;
mod table;
mod tool;
mod workload;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use clap::builder::{ArgPredicate, PossibleValuesParser};

use table::Case;
use tool::{Setup, ToolName};
use workload::{FLAT, WORKLOADS};

/// Above this many objects a peer takes many minutes.
const LARGEST_QUICK_PEER_SIZE: usize = 1_000;

/// Times create, no-change plan and destroy against the example API, and prints a Markdown table.
///
/// Stacks and their state go in the system's temporary folder, so TMPDIR chooses the disk.
#[derive(Parser)]
struct Arguments {
    /// The tools to time
    #[arg(long, value_delimiter = ',', default_value = "cofferdam,opentofu,bare")]
    tools: Vec<ToolName>,
    /// The shapes of stack to time; with --scaling, every one without latency by default
    #[arg(long, value_delimiter = ',', default_value = "flat")]
    #[arg(default_value_if(
        "scaling",
        ArgPredicate::IsPresent,
        "flat,chain,indexed,depends-on,replacement"
    ))]
    #[arg(value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|workload| workload.name)))]
    workloads: Vec<String>,
    /// The numbers of objects
    #[arg(long, value_delimiter = ',', default_value = "1,1000,10000")]
    sizes: Vec<usize>,
    /// Time Cofferdam alone at SIZE objects and at ten times that, and print the ratios
    #[arg(long, value_name = "SIZE", num_args = 0..=1, default_missing_value = "1000")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    scaling: Option<u16>,
    /// Time OpenTofu and Terraform above 1,000 objects too, which takes many minutes
    #[arg(long)]
    large_peers: bool,
    /// Requests in flight at once, for every tool
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..))]
    parallelism: u16,
    /// The most runs to take a median of; a case is not repeated once it has taken 10 seconds
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// The binary to time
    #[arg(long, value_name = "FILE", env = "COFFERDAM_BIN", default_value = "target/release/cofferdam")]
    cofferdam: PathBuf,
    /// Where micromamba installs the peers
    #[arg(long, value_name = "DIR", default_value = "target/bench")]
    peers: PathBuf,
}

fn main() -> ExitCode {
    match measure::supervise_if_asked().unwrap_or_else(benchmark) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn benchmark() -> Result<()> {
    let mut arguments = Arguments::parse();
    let scaling = arguments.scaling.map(usize::from);
    if let Some(size) = scaling {
        arguments.tools = vec![ToolName::Cofferdam];
        arguments.sizes = vec![size, size * scaling::GROWTH];
    }
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let setup = Setup {
        cofferdam: std::path::absolute(&arguments.cofferdam)?,
        peers: std::path::absolute(&arguments.peers)?,
        scratch: scratch.path().to_owned(),
        parallelism: arguments.parallelism.into(),
    };
    let mut tools = Vec::new();
    for &name in &arguments.tools {
        let tool = name.set_up(&setup)?;
        // An untimed cycle fills the compile cache and the page cache.
        cycle::run(&*tool, &FLAT, 1).with_context(|| format!("warming up {name}"))?;
        tools.push((name, tool));
    }

    let mut cases = Vec::new();
    for workload in WORKLOADS.iter().filter(|it| arguments.workloads.iter().any(|name| name == it.name)) {
        for &size in &arguments.sizes {
            for (name, tool) in &tools {
                let label = format!("{name}, {}, size {size}", workload.name);
                if name.is_peer() && size > LARGEST_QUICK_PEER_SIZE && !arguments.large_peers {
                    eprintln!("{label}: left out; --large-peers includes it");
                    continue;
                }
                eprintln!("{label}");
                let runs = cycle::repeat(&**tool, workload, size, arguments.runs.into()).context(label)?;
                cases.push(Case { workload: workload.name, size, tool: *name, runs });
            }
        }
    }
    match scaling {
        Some(size) => print!("{}", scaling::render(&cases, size)),
        None => println!("{}", table::render(&cases, setup.parallelism)),
    }
    Ok(())
}
