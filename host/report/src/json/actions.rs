//! Terraform's names for actions and their reasons.

use cofferdam_model::{Action, OutputChange, PlanMode, Reason, ReplaceOrder, Step};

pub(super) fn of_step(step: &Step) -> &'static [&'static str] {
    match step.action {
        Action::Create => &["create"],
        Action::Read => &["read"],
        Action::Update => &["update"],
        Action::Delete => &["delete"],
        Action::Replace(_) if step.reason == Some(Reason::Retained) => &["create", "forget"],
        Action::Replace(ReplaceOrder::CreateFirst) => &["create", "delete"],
        Action::Replace(ReplaceOrder::DeleteFirst) => &["delete", "create"],
        Action::Forget if step.before.is_some() => &["forget"],
        // An object that is gone already is drift.
        Action::Forget | Action::Same | Action::Save | Action::NotCompared => &["no-op"],
    }
}

pub(super) fn of_drift(step: &Step) -> &'static [&'static str] {
    if step.before.is_some() { &["update"] } else { &["delete"] }
}

pub(super) fn of_output(output: &OutputChange) -> &'static [&'static str] {
    match (&output.before, &output.after) {
        _ if !output.is_change() => &["no-op"],
        (None, _) => &["create"],
        (_, None) => &["delete"],
        _ => &["update"],
    }
}

/// The reason as a plan names it, and as an event does.
pub(super) fn reason(step: &Step, mode: PlanMode) -> Option<(&'static str, &'static str)> {
    let both = |name| (name, name);
    Some(match (step.action, step.reason) {
        (Action::Replace(_), Some(Reason::Requested)) => ("replace_by_request", "requested"),
        (Action::Replace(_), Some(Reason::Triggered)) => ("replace_by_triggers", "replace_triggered_by"),
        (Action::Replace(_), Some(Reason::Unfinished)) => ("replace_because_tainted", "tainted"),
        (Action::Replace(_), _) => ("replace_because_cannot_update", "cannot_update"),
        (Action::Delete, Some(Reason::NotInStack)) if mode != PlanMode::Destroy => {
            both("delete_because_no_resource_config")
        }
        (_, Some(Reason::ArgumentsUnknown)) => both("read_because_config_unknown"),
        (_, Some(Reason::DependencyPending)) => both("read_because_dependency_pending"),
        _ => return None,
    })
}
