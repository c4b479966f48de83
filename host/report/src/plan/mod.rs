//! A plan as a person reviews it.

mod step;
mod wording;

use cofferdam_model::{Action, Finding, Plan, PlanMode};

use crate::difference::{Lines, veiled};
use crate::escape;
use crate::notation::key_width;
use crate::pairing::Pair;
use crate::style::{BOLD, GREEN, Sign, counted, paint};

/// How much of a plan to show. The default is every change and nothing else.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlanView {
    pub summary_only: bool,
    /// Also show the resources and attributes that stay as they are.
    pub unchanged: bool,
}

/// The whole plan, ending in a newline.
pub fn plan(plan: &Plan, view: &PlanView) -> String {
    let mut out = String::new();
    if !view.summary_only {
        let lines = &mut Lines { out: &mut out, unfolded: view.unchanged };
        recoveries(lines, plan);
        drift(lines, plan);
        steps(lines, plan);
        deferred(lines, plan);
        outputs(lines, plan);
    }
    out + &summary(plan) + "\n"
}

/// Whether the section has anything in it, and so was begun.
fn section(lines: &mut Lines, title: &str, mut items: impl Iterator) -> bool {
    items.next().inspect(|_| lines.out.extend([&paint(BOLD, title), "\n\n"])).is_some()
}

fn recoveries(lines: &mut Lines, plan: &Plan) {
    if section(lines, "An earlier run was interrupted while writing:", plan.recoveries.iter()) {
        for recovery in &plan.recoveries {
            let finding = wording::finding(&recovery.finding);
            lines.out.extend(["  ", &escape(&recovery.address.to_string()), ": ", finding, "\n"]);
        }
        lines.out.push('\n');
    }
}

fn drift(lines: &mut Lines, plan: &Plan) {
    let drifted = plan.steps.iter().filter_map(|step| Some((step, step.drifted_from.as_ref()?)));
    section(lines, "Changed outside Cofferdam since the last apply:", drifted.clone());
    drifted.for_each(|(step, recorded)| step::drift(lines, step, recorded));
}

fn steps(lines: &mut Lines, plan: &Plan) {
    let all = lines.unfolded;
    let shown = plan.steps.iter().filter(|step| all || step.action != Action::Same);
    section(lines, "Cofferdam will perform the following actions:", shown.clone());
    shown.for_each(|step| step::change(lines, step, plan.request.mode));
}

fn deferred(lines: &mut Lines, plan: &Plan) {
    if section(lines, "Deferred to a later round:", plan.deferred.iter()) {
        for deferred in &plan.deferred {
            let reason = wording::deferral(deferred.reason);
            lines.out.extend(["  ", &escape(&deferred.scope.to_string()), ": ", reason, "\n"]);
        }
        lines.out.push('\n');
    }
}

fn outputs(lines: &mut Lines, plan: &Plan) {
    let changes = plan.outputs.iter().filter(|output| output.is_change());
    if section(lines, "Changes to Outputs:", changes.clone()) {
        let width = key_width(changes.clone().map(|output| &*output.name));
        for output in changes {
            let [before, after] = veiled([output.before.as_ref(), output.after.as_ref()]);
            let pair =
                Pair { key: Some(&output.name), ..Pair::whole(before.as_deref(), after.as_deref(), &[]) };
            if pair.differs() {
                lines.pair(&pair, width, 0);
            } else {
                // Only its secrecy changes.
                lines.signed(Sign::Change, &pair, width, 0);
            }
        }
        lines.out.push('\n');
    }
}

fn summary(plan: &Plan) -> String {
    let uncompared = plan.steps.iter().filter(|step| step.action == Action::NotCompared).count();
    let unsettled = (plan.recoveries.iter())
        .filter(|recovery| matches!(recovery.finding, Finding::Awaited | Finding::Undecidable))
        .count();
    if !plan.has_changes() && plan.is_complete() && uncompared == 0 {
        let meaning = match plan.request.mode {
            _ if unsettled > 0 => {
                format!("The result of {} is not known.", counted(unsettled, "earlier write"))
            }
            PlanMode::Destroy => "There is nothing to destroy.".into(),
            PlanMode::Sweep => "Every object with this state's marker is accounted for.".into(),
            PlanMode::RefreshOnly => "The records match what exists.".into(),
            _ if plan.request.offline => "The records match the stack; nothing was read.".into(),
            _ if plan.request.targets.len() + plan.request.excludes.len() > 0 => {
                "The selected resources match the stack.".into()
            }
            PlanMode::Normal => "Your infrastructure matches the stack.".into(),
        };
        return format!("{} {meaning}", paint(GREEN.bold(), "No changes."));
    }
    let counts = plan.summary();
    let if_any = |count: usize, words: &str| (count > 0).then(|| format!("{count} {words}"));
    let parts = [
        if_any(counts.import, "to import"),
        Some(format!("{} to add, {} to change, {} to destroy", counts.add, counts.change, counts.destroy)),
        if_any(counts.forget, "to forget"),
        if_any(plan.deferred.len(), "deferred"),
        if_any(uncompared, "not compared"),
    ];
    format!("{} {}.", paint(BOLD, "Plan:"), parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}
