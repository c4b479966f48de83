//! A run as Terraform's machine-readable output: one object on each line.

use std::collections::BTreeMap;
use std::time::Duration;

use anstream::adapter::strip_str;
use cofferdam_model::{
    Activity, Diagnostic, Event, InstanceAddr, LogLevel, Place, Plan, PlanMode, Severity, State, Step,
    Summary, Task,
};
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::values::Output;
use super::{VERSION, actions, tree};
use crate::{applied, event_line, task_label};

/// Makes lines that carry one time. Each method gives whole lines, or nothing.
pub struct Stream {
    timestamp: String,
}

impl Stream {
    pub fn now() -> Self {
        Stream { timestamp: format!("{:.6}", jiff::Timestamp::now()) }
    }

    /// The first line of a run.
    pub fn version(&self) -> String {
        self.info("version", &format!("Cofferdam {VERSION}"), json!({ "cofferdam": VERSION, "ui": "1.2" }))
    }

    pub fn diagnostic(&self, diagnostic: &Diagnostic) -> String {
        let (level, severity, label) = match diagnostic.severity {
            Severity::Error => ("error", "error", "Error"),
            Severity::Warning => ("warn", "warning", "Warning"),
            Severity::Note => ("info", "note", "Note"),
        };
        let related = diagnostic.related.iter().map(|(place, label)| format!("{place}: {label}"));
        let detail = diagnostic.help.iter().cloned().chain(related).collect::<Vec<_>>().join("\n");
        let mut fields = json!({ "severity": severity, "summary": diagnostic.summary, "detail": detail });
        if let Some(address) = &diagnostic.address {
            fields["address"] = json!(address);
        }
        if let Some(place) = &diagnostic.place {
            fields["range"] = range(place);
        }
        self.line(
            level,
            "diagnostic",
            &format!("{label}: {}", diagnostic.summary),
            json!({ "diagnostic": fields }),
        )
    }

    /// Drift, changes, what is deferred, the summary and the outputs.
    pub fn plan(&self, plan: &Plan) -> String {
        let mut out = String::new();
        for step in plan.steps.iter().filter(|step| step.drifted_from.is_some()) {
            let (address, action) = (&step.address, actions::of_drift(step)[0]);
            let fields = json!({ "change": { "resource": resource(address), "action": action } });
            out += &self.info("resource_drift", &format!("{address}: Drift detected ({action})"), fields);
        }
        out.extend(plan.steps.iter().filter_map(|step| self.planned_change(step, plan.request.mode)));
        out.extend(crate::plan::caveats(plan).map(|caveat| self.diagnostic(&caveat)));
        out += &self.summary(&plan.summary(), "plan", &crate::plan::summary(plan));
        let outputs = plan.outputs.iter().map(|output| {
            let sensitive = output.before.iter().chain(&output.after).any(|side| side.contains_secret());
            let action = actions::of_output(output)[0].replace('-', "");
            (&*output.name, json!({ "sensitive": sensitive, "action": action }))
        });
        if !plan.outputs.is_empty() {
            out += &self.outputs(outputs.collect());
        }
        out
    }

    fn planned_change(&self, step: &Step, mode: PlanMode) -> Option<String> {
        let action = match actions::of_step(step) {
            ["no-op"] if step.takeover.is_some() => "import",
            ["no-op"] if step.previous_address.is_some() => "move",
            ["no-op"] => return None,
            ["forget"] => "remove",
            [action] => action,
            _ => "replace",
        };
        let mut change = json!({ "resource": resource(&step.address), "action": action });
        let optional = [
            ("previous_resource", step.previous_address.as_ref().map(resource)),
            ("reason", actions::reason(step, mode).map(|(_, name)| name.into())),
            ("importing", super::plan::importing(step)),
        ];
        optional
            .into_iter()
            .for_each(|(name, field)| field.into_iter().for_each(|field| change[name] = field));
        let fields = BTreeMap::from([("change", change)]);
        Some(self.info("planned_change", &format!("{}: Plan to {action}", step.address), fields))
    }

    pub fn event(&self, event: &Event) -> String {
        let message = || strip_str(&event_line(event).unwrap_or_default()).to_string();
        match event {
            Event::TaskStarted(task) => self.hook("apply_start", &message(), task, None, None),
            Event::TaskFinished { task, elapsed, identity } => {
                self.hook("apply_complete", &message(), task, Some(*elapsed), identity.as_deref())
            }
            Event::TaskFailed { task, elapsed } => {
                self.hook("apply_errored", &message(), task, Some(*elapsed), None)
            }
            Event::Notice(notice) => self.diagnostic(notice),
            Event::Skipped(address) => self.diagnostic(&Diagnostic::warning(message()).about(address)),
            Event::Log { level: LogLevel::Warning, .. } => self.diagnostic(&Diagnostic::warning(message())),
            Event::Log { level: LogLevel::Progress, .. } => self.diagnostic(&Diagnostic::note(message())),
            Event::Log { level: LogLevel::Debug, .. }
            | Event::PlanStarted { .. }
            | Event::Refreshed(_)
            | Event::PlanFinished
            | Event::ApplyStarted { .. }
            | Event::ApplyFinished => String::new(),
        }
    }

    /// Says that a task is still running.
    pub fn progress(&self, task: &Task, elapsed: Duration) -> String {
        let message = format!("{} [{}s elapsed]", task_label(task), elapsed.as_secs());
        self.hook("apply_progress", &message, task, Some(elapsed), None)
    }

    /// The end of a successful apply.
    pub fn applied(&self, summary: &Summary, mode: PlanMode, state: &State) -> String {
        let operation = if mode == PlanMode::Destroy { "destroy" } else { "apply" };
        let values = state.output_values();
        self.summary(summary, operation, &applied(summary, mode))
            + &self.outputs(values.iter().map(|(name, value)| (&**name, json!(Output::of(value)))).collect())
    }

    fn hook(
        &self,
        kind: &str,
        message: &str,
        task: &Task,
        elapsed: Option<Duration>,
        id: Option<&str>,
    ) -> String {
        let action = match task.activity {
            Activity::Create => "create",
            Activity::Read => "read",
            Activity::Update => "update",
            Activity::Delete | Activity::DeleteRetired => "delete",
        };
        let mut hook = json!({ "resource": resource(&task.address), "action": action });
        if let Some(elapsed) = elapsed {
            hook["elapsed_seconds"] = elapsed.as_secs().into();
        }
        if let Some(id) = id {
            (hook["id_key"], hook["id_value"]) = ("id".into(), id.into());
        }
        self.info(kind, message, BTreeMap::from([("hook", hook)]))
    }

    fn summary(&self, summary: &Summary, operation: &str, message: &str) -> String {
        let Summary { add, change, destroy, import, forget } = summary;
        let changes = json!({
            "add": add, "change": change, "remove": destroy, "import": import, "forget": forget, "operation": operation,
        });
        self.info("change_summary", &strip_str(message).to_string(), json!({ "changes": changes }))
    }

    fn outputs(&self, outputs: BTreeMap<&str, Json>) -> String {
        self.info("outputs", &format!("Outputs: {}", outputs.len()), json!({ "outputs": outputs }))
    }

    fn info(&self, kind: &str, message: &str, fields: impl Serialize) -> String {
        self.line("info", kind, message, fields)
    }

    fn line(&self, level: &str, kind: &str, message: &str, fields: impl Serialize) -> String {
        super::line(&Line {
            level,
            message,
            module: "cofferdam.ui",
            timestamp: &self.timestamp,
            kind,
            fields,
        })
    }
}

#[derive(Serialize)]
struct Line<'a, F> {
    #[serde(rename = "@level")]
    level: &'a str,
    #[serde(rename = "@message")]
    message: &'a str,
    #[serde(rename = "@module")]
    module: &'a str,
    #[serde(rename = "@timestamp")]
    timestamp: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(flatten)]
    fields: F,
}

fn resource(address: &InstanceAddr) -> Json {
    let (block, whole) = (&address.block, address.to_string());
    let module = block.module.to_string();
    json!({
        "addr": whole,
        "module": module,
        "resource": whole[module.len()..].trim_start_matches('.'),
        "implied_provider": block.type_name.split('_').next(),
        "resource_type": block.type_name,
        "resource_name": block.name,
        "resource_key": tree::index(&address.key),
    })
}

/// Without Terraform's byte offsets, which decoding a file does not keep.
fn range(place: &Place) -> Json {
    let [start, end] = [place.span.start, place.span.end].map(|offset| {
        let (line, column) = place.file.position(offset);
        json!({ "line": line, "column": column })
    });
    json!({ "filename": place.file.name, "start": start, "end": end })
}
