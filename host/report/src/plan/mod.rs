//! A plan as a person reviews it.

mod markdown;
pub(crate) mod sides;
mod step;
mod wording;

use std::sync::Arc;

use cofferdam_model::{
    Action, Deferred, Diagnostic, Finding, OutputChange, Plan, PlanMode, Recovery, Step, Value,
};

use crate::difference::{Lines, veiled};
use crate::escape;
use crate::notation::key_width;
use crate::pairing::Pair;
use crate::style::{BOLD, GREEN, Sign, counted, paint};

pub use markdown::plan_markdown;

/// How much of a plan to show. The default is every change and nothing else.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlanView {
    pub summary_only: bool,
    /// Also show the resources and attributes that stay as they are.
    pub unchanged: bool,
    /// List what each replacement does, in order.
    pub replacement_steps: bool,
    pub variables: bool,
}

/// The whole plan, ending in a newline.
pub fn plan(plan: &Plan, view: &PlanView) -> String {
    let mut out = String::new();
    if !view.summary_only {
        let (lines, mode) = (&mut Lines::new(&mut out, view.unchanged), plan.request.mode);
        let variables: Vec<_> = shown_variables(plan, view).collect();
        let width = key_width(variables.iter().map(|(name, _)| &**name));
        section(lines, "Variables:", &variables, |lines, one| variable(lines, one, width));
        section(lines, "An earlier run was interrupted while writing:", &plan.recoveries, recovery);
        let title = "Changed outside Cofferdam since the last apply:";
        section(lines, title, drifted_steps(plan), |lines, (one, recorded)| {
            step::drift(lines, one, recorded)
        });
        let title = match mode {
            PlanMode::Normal | PlanMode::Destroy => "Cofferdam will perform the following actions:",
            PlanMode::RefreshOnly => "Cofferdam will update these records, and change no object:",
            PlanMode::Sweep => "Cofferdam will destroy these objects, which it made and has no record of:",
        };
        section(lines, title, shown_steps(plan, view), |lines, one| step::change(lines, one, mode, view));
        section(lines, "Deferred to a later round:", &plan.deferred, deferral);
        let width = key_width(shown_outputs(plan, view).map(|output| &*output.name));
        section(lines, "Changes to Outputs:", shown_outputs(plan, view), |lines, one| {
            output(lines, one, width)
        });
    }
    out + &summary(plan) + "\n"
}

/// Writes nothing if there are no items.
fn section<T>(
    lines: &mut Lines,
    title: &str,
    items: impl IntoIterator<Item = T>,
    write: impl Fn(&mut Lines, T),
) {
    let mut items = items.into_iter().peekable();
    if items.peek().is_some() {
        lines.out.extend([&paint(BOLD, title), "\n\n"]);
        items.for_each(|item| write(lines, item));
        if !lines.out.ends_with("\n\n") {
            lines.out.push('\n');
        }
    }
}

fn shown_variables(plan: &Plan, view: &PlanView) -> impl Iterator<Item = (Arc<str>, Value)> {
    plan.variables.entries().filter(|_| view.variables)
}

fn drifted_steps(plan: &Plan) -> impl Iterator<Item = (&Step, &Value)> {
    plan.steps.iter().filter_map(|step| Some((step, step.drifted_from.as_ref()?)))
}

fn shown_steps<'a>(plan: &'a Plan, view: &PlanView) -> impl Iterator<Item = &'a Step> {
    plan.steps.iter().filter(|step| view.unchanged || step.action != Action::Same)
}

fn shown_outputs<'a>(plan: &'a Plan, view: &PlanView) -> impl Iterator<Item = &'a OutputChange> {
    plan.outputs.iter().filter(|output| view.unchanged || output.is_change())
}

fn variable(lines: &mut Lines, (name, value): &(Arc<str>, Value), width: usize) {
    let pair = Pair { key: Some(name), ..Pair::whole(Some(value), Some(value), &[]) };
    Lines { is_diff: lines.is_diff, ..Lines::new(lines.out, true) }.signed(Sign::Same, &pair, width, 0);
}

fn recovery(lines: &mut Lines, recovery: &Recovery) {
    let finding = wording::finding(&recovery.finding);
    lines.out.extend(["  ", &escape(&recovery.address.to_string()), ": ", finding, "\n"]);
}

fn deferral(lines: &mut Lines, deferred: &Deferred) {
    let reason = wording::deferral(deferred.reason);
    lines.out.extend(["  ", &escape(&deferred.scope.to_string()), ": ", reason, "\n"]);
}

fn output(lines: &mut Lines, output: &OutputChange, width: usize) {
    let [before, after] = veiled([output.before.as_ref(), output.after.as_ref()]);
    let pair = Pair { key: Some(&output.name), ..Pair::whole(before.as_deref(), after.as_deref(), &[]) };
    if pair.differs() || !output.is_change() {
        lines.pair(&pair, width, 0);
    } else {
        // Only its secrecy changes.
        lines.signed(Sign::Change, &pair, width, 0);
    }
}

/// What a plan says besides its changes, for a format that has no other place for it.
pub(crate) fn caveats(plan: &Plan) -> impl Iterator<Item = Diagnostic> {
    let recoveries = plan.recoveries.iter().map(|Recovery { address, finding, .. }| {
        Diagnostic::warning(format!("an earlier write was interrupted: {}", wording::finding(finding)))
            .about(address)
    });
    let uncompared = plan.steps.iter().filter(|step| step.action == Action::NotCompared);
    let uncompared = uncompared
        .map(|step| Diagnostic::warning(format!("it {}", wording::action(step).1)).about(&step.address));
    let deferred = plan.deferred.iter().map(|Deferred { scope, reason }| {
        Diagnostic::warning(format!("{scope} is deferred to a later round: {}", wording::deferral(*reason)))
    });
    recoveries.chain(uncompared).chain(deferred)
}

pub(crate) fn summary(plan: &Plan) -> String {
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
    let recorded = plan.steps.iter().filter(|step| matches!(step.action, Action::Save | Action::Forget));
    let changes = match plan.request.mode {
        PlanMode::RefreshOnly => {
            format!("{} to update, no object to change", counted(recorded.count(), "record"))
        }
        PlanMode::Sweep => format!("{} to destroy", counted(counts.destroy, "unrecorded object")),
        _ => format!("{} to add, {} to change, {} to destroy", counts.add, counts.change, counts.destroy),
    };
    let parts = [
        if_any(counts.import, "to import"),
        Some(changes),
        if_any(counts.forget, "to forget"),
        if_any(plan.deferred.len(), "deferred"),
        if_any(uncompared, "not compared"),
    ];
    format!("{} {}.", paint(BOLD, "Plan:"), parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}
