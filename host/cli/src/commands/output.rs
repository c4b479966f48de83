use std::io::IsTerminal;
use std::process::ExitCode;

use clap::Args;
use cofferdam_model::{Data, Diagnostic, Value};

use super::{Context, Status};

/// Print the outputs of the last apply
///
/// Secrets are hidden, except with --json or --raw.
#[derive(Args)]
pub struct Arguments {
    /// Print only this output
    name: Option<String>,
    /// Print JSON, in the shape that Terraform uses
    #[arg(long)]
    json: bool,
    /// Print one string, number or bool exactly, for use in a script
    #[arg(long, requires = "name", conflicts_with = "json")]
    raw: bool,
}

pub fn run(Arguments { name, json, raw }: Arguments, context: &Context) -> Status {
    let (project, console) = (context.project()?, &context.console);
    let mut outputs = project.state(false)?.output_values();
    let is_sealed = |(own, value): (&std::sync::Arc<str>, &Value)| {
        value.is_unknown() && name.as_deref().is_none_or(|name| name == &**own)
    };
    if (json || raw) && outputs.iter().any(is_sealed) {
        outputs = project.state(true)?.output_values();
    }
    let Some(name) = name else {
        if json {
            console.print_raw(&cofferdam_report::outputs_json(&outputs));
        } else if outputs.is_empty() {
            console.diagnostics(&[Diagnostic::warning("there are no outputs")
                .with_help("Apply a stack that has an `output` block.")]);
        } else {
            console.print(&cofferdam_report::outputs(&outputs));
        }
        return Ok(ExitCode::SUCCESS);
    };
    let value = outputs.get(name.as_str()).ok_or_else(|| {
        Diagnostic::error(format!("there is no output named `{name}`"))
            .with_help("Outputs are recorded by an apply.")
            .suggesting(&name, outputs.keys().map(|name| &**name))
    })?;
    match (json, raw) {
        (true, _) => console.print_raw(&cofferdam_report::value_json(value)),
        (_, true) => console.print_raw(&raw_text(&name, value)?),
        _ => console.print(&(cofferdam_report::value(value, false) + "\n")),
    }
    Ok(ExitCode::SUCCESS)
}

fn raw_text(name: &str, value: &Value) -> Result<String, Diagnostic> {
    match value.data() {
        // A script gets the exact bytes. A terminal would obey some of them.
        Data::String(text) if std::io::stdout().is_terminal() => {
            Ok(text.split('\n').map(cofferdam_report::escape).collect::<Vec<_>>().join("\n"))
        }
        Data::String(text) => Ok(text.to_string()),
        Data::Number(_) | Data::Bool(_) => Ok(value.revealed_json()),
        _ => Err(Diagnostic::error(format!("`{name}` is {}, which --raw cannot print", value.type_name()))
            .with_help("Use --json.")),
    }
}
