use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use cofferdam_model::{Diagnostic, PlanMode};
use cofferdam_run::Proposal;

use super::{Context, Status};
use crate::arguments::PlanOptions;
use crate::console::{DisplayOptions, Format};

/// Show what an apply would change
///
/// Providers can only read during a plan, and state is not written.
#[derive(Args)]
pub struct Arguments {
    /// Save the plan, for `apply FILE` and `show FILE`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["offline", "untrusted"])]
    out: Option<PathBuf>,
    /// First write a resource block for each `import` that has none, to this new .stack.hcl file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["offline", "untrusted", "destroy"])]
    generate_config_out: Option<PathBuf>,
    /// Plan to destroy everything
    #[arg(long)]
    destroy: bool,
    /// Exit with 2 if changes are pending or deferred
    #[arg(long)]
    detailed_exitcode: bool,
    /// Compare with state alone: make no request, and need no credential
    #[arg(long)]
    offline: bool,
    /// The checkout is a stranger's: load no key, take no lock, and leave sealed records uncompared
    #[arg(long)]
    untrusted: bool,
    #[command(flatten)]
    options: PlanOptions,
    #[command(flatten)]
    display: DisplayOptions,
    /// Print the plan as a comment for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

pub async fn run(arguments: Arguments, context: &Context) -> Status {
    let format = if arguments.markdown { Format::Markdown } else { arguments.display.format() };
    context.console.present(format, arguments.display.view());
    let mut job = arguments
        .options
        .job("plan", if arguments.destroy { PlanMode::Destroy } else { PlanMode::Normal })?;
    (job.request.offline, job.untrusted) = (arguments.offline, arguments.untrusted);
    let project = context.project()?;
    if let Some(file) = &arguments.generate_config_out {
        let blocks = project.generate(&job, file, cofferdam_report::generated).await?;
        let note = match blocks {
            0 => Diagnostic::warning(
                "no configuration was generated, because every `import` has its resource block",
            ),
            _ => Diagnostic::note(format!("wrote {}", file.display())).with_help("Read it before you apply."),
        };
        context.console.diagnostics(&[note]);
    }
    let Proposal { plan, errors } = project.plan(&job, arguments.out.as_deref()).await?;
    context.console.plan(&plan, errors.len());
    if !errors.is_empty() {
        return Err(errors);
    }
    if let Some(out) = &arguments.out {
        let out = cofferdam_report::escape(&out.display().to_string()).into_owned();
        context.console.print(&format!("\nSaved. To do exactly this, run: cofferdam apply {out}\n"));
    }
    let is_pending = plan.has_changes() || !plan.is_complete();
    Ok(ExitCode::from(if is_pending && arguments.detailed_exitcode { 2 } else { 0 }))
}
