//! A plan in Terraform's format 1.2, which policy tools read.

use std::collections::BTreeMap;
use std::sync::Arc;

use cofferdam_model::{
    Action, Deferred, InstanceAddr, Key, Mode, ModulePath, Path, Plan, PlanMode, Scope, Step, Takeover, Value,
};
use serde::Serialize;
use serde_json::json;

use super::actions;
use super::tree::{Naming, Values};
use super::values::{Known, Mask, Output, is_unknown};
use crate::difference::veiled;
use crate::plan::sides::{Sides, drifted};

#[derive(Default, Serialize)]
struct Document {
    format_version: &'static str,
    terraform_version: &'static str,
    variables: BTreeMap<Arc<str>, serde_json::Value>,
    planned_values: Values,
    resource_drift: Vec<ResourceChange>,
    resource_changes: Vec<ResourceChange>,
    deferred_changes: Vec<serde_json::Value>,
    output_changes: BTreeMap<Arc<str>, Change>,
    applyable: bool,
    complete: bool,
    errored: bool,
}

#[derive(Serialize)]
struct ResourceChange {
    #[serde(flatten)]
    naming: Naming,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_address: Option<InstanceAddr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    module_address: Option<String>,
    provider_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed: Option<String>,
    change: Change,
    #[serde(skip_serializing_if = "Option::is_none")]
    action_reason: Option<&'static str>,
}

#[derive(Serialize)]
struct Change {
    actions: &'static [&'static str],
    before: Known<Value>,
    after: Known<Value>,
    after_unknown: Mask<Value>,
    before_sensitive: Mask<Value>,
    after_sensitive: Mask<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    replace_paths: Vec<Path>,
    #[serde(skip_serializing_if = "Option::is_none")]
    importing: Option<serde_json::Value>,
}

/// A saved plan as one line of JSON, with secrets withheld.
pub fn plan_json(plan: &Plan) -> String {
    let mut document = Document {
        format_version: "1.2",
        terraform_version: super::VERSION,
        variables: plan.variables.entries().map(|(name, value)| (name, variable(&value))).collect(),
        deferred_changes: plan.deferred.iter().map(deferred).collect(),
        applyable: plan.has_changes() && !plan.request.speculative,
        complete: plan.is_complete() && plan.request.targets.is_empty() && plan.request.excludes.is_empty(),
        // A plan with errors is never saved.
        errored: false,
        ..Document::default()
    };
    plan.steps.iter().for_each(|step| document.add(step, plan.request.mode));
    for output in &plan.outputs {
        let sides = veiled([output.before.as_ref(), output.after.as_ref()]);
        let sides =
            sides.map(|side| side.map(|value| Value::clone(&value).secret_if(value.contains_secret())));
        if let Some(after) = &sides[1] {
            document.planned_values.outputs.insert(output.name.clone(), Output::of(after));
        }
        document.output_changes.insert(output.name.clone(), Change::new(actions::of_output(output), sides));
    }
    super::line(&document)
}

impl Document {
    fn add(&mut self, step: &Step, mode: PlanMode) {
        if let Some(recorded) = &step.drifted_from {
            let change = Change::new(actions::of_drift(step), drifted(step, recorded));
            self.resource_drift.push(ResourceChange::new(step, change));
        }
        let [before, after] = Sides::of(step).attributes();
        let after = after.filter(|_| step.action != Action::Forget);
        if let Some(after) = after.clone().filter(|_| !step.retired) {
            let version = step.before.as_ref().map_or(0, |before| before.schema_version);
            self.planned_values.root_module.add(
                &step.address,
                step.provider.source.to_string(),
                version,
                after,
            );
        }
        // As in Terraform, a data source that has been read is no change.
        if step.action == Action::Same && step.address.block.mode == Mode::Data {
            return;
        }
        let mut replace_paths: Vec<_> =
            step.replace_paths.iter().map(|path| outside_secrets(path, [&before, &after])).collect();
        replace_paths.dedup();
        let change = Change::new(actions::of_step(step), [before, after]);
        let change = Change { replace_paths, importing: importing(step), ..change };
        let action_reason = actions::reason(step, mode).map(|(name, _)| name);
        self.resource_changes.push(ResourceChange { action_reason, ..ResourceChange::new(step, change) });
    }
}

impl ResourceChange {
    fn new(step: &Step, change: Change) -> Self {
        ResourceChange {
            naming: Naming::of(&step.address),
            previous_address: step.previous_address.clone(),
            module_address: module_address(&step.address.block.module),
            provider_name: step.provider.source.to_string(),
            deposed: step.id.filter(|_| step.retired).map(|id| id.to_string()),
            change,
            action_reason: None,
        }
    }
}

impl Change {
    fn new(actions: &'static [&'static str], sides: [Option<Value>; 2]) -> Self {
        let [before, after] = sides;
        let after_unknown = Mask::unknown(after.clone().unwrap_or_else(Value::empty_map));
        let [before, after] = [before, after].map(Option::unwrap_or_default);
        Change {
            actions,
            before: Known(before.clone()),
            after: Known(after.clone()),
            after_unknown,
            before_sensitive: Mask::secret(before),
            after_sensitive: Mask::secret(after),
            replace_paths: Vec::new(),
            importing: None,
        }
    }
}

fn module_address(module: &ModulePath) -> Option<String> {
    (!module.is_root()).then(|| module.to_string())
}

fn variable(value: &Value) -> serde_json::Value {
    match value.contains_secret() {
        true => json!({ "value": Known(value), "sensitive": Mask::secret(value) }),
        false => json!({ "value": Known(value) }),
    }
}

/// The path as far as the first secret on it, whose keys are secret too.
fn outside_secrets(path: &Path, sides: [&Option<Value>; 2]) -> Path {
    let mut parts = sides.map(Option::as_ref);
    let steps = path.0.iter().take_while(|step| {
        let is_open = !parts.iter().flatten().any(|part| part.is_secret());
        parts = parts.map(|part| part?.part(step));
        is_open
    });
    Path(steps.cloned().collect())
}

/// Terraform's ids are strings, so any other is given as JSON text.
pub(super) fn importing(step: &Step) -> Option<serde_json::Value> {
    Some(match step.takeover.as_ref()? {
        Takeover::Import(id) if is_unknown(id) => json!({ "unknown": true }),
        Takeover::Import(id) if !id.contains_secret() => {
            json!({ "id": id.as_str().map_or_else(|| id.revealed_json(), Into::into) })
        }
        Takeover::Import(_) | Takeover::Adopt => json!({}),
    })
}

/// This plan does nothing to what it defers, and cannot say what a later one will do.
fn deferred(Deferred { scope, reason }: &Deferred) -> serde_json::Value {
    let mut change = match scope {
        Scope::Module(_) => json!({ "address": scope }),
        Scope::Block(block) => json!(Naming::of(&InstanceAddr { block: block.clone(), key: Key::Single })),
        Scope::Instance(address) => json!(Naming::of(address)),
    };
    if let Some(module) = module_address(scope.module()) {
        change["module_address"] = module.into();
    }
    change["change"] = json!(Change::new(&["no-op"], [None, Some(Value::unknown())]));
    json!({ "reason": reason, "resource_change": change })
}
