//! A plan as a comment on a pull request.
//!
//! Text from a stack or a server appears only inside fences, where it is neither HTML nor a mention.

use std::fmt::Write;

use anstream::adapter::strip_str;
use cofferdam_model::{Action, Plan, Step};

use super::{PlanView, step};
use crate::difference::Lines;
use crate::style::counted;

/// GitHub's limit, which is in characters. Counting bytes keeps within it however those are counted.
const LONGEST_COMMENT: usize = 65_536;
/// Kept for each group's own markup, and its part of the note on what was left out.
const GROUP_ALLOWANCE: usize = 256;
/// Four, so that a Markdown file in a plan keeps its own fences.
const FENCE: &str = "````";
const BROKEN_FENCE: &str = "```\\u0060";

struct Group {
    title: &'static str,
    items: Vec<Item>,
}

struct Item {
    whole: String,
    /// Stands in for something that is destroyed, if there is no room for the whole.
    heading: Option<String>,
    shown: Shown,
}

#[derive(Clone, Copy, PartialEq)]
enum Shown {
    Not,
    Heading,
    Whole,
}

/// The summary, then the changes in folded groups. `errors` counts those that the plan came with.
pub fn plan_markdown(plan: &Plan, view: &PlanView, errors: usize) -> String {
    let mut out = format!("**{}**\n", strip_str(&super::summary(plan)));
    if errors > 0 {
        let errors = counted(errors, "error");
        out = format!("**This plan is incomplete: it has {errors}.** See the log of the run.\n\n{out}");
    }
    if view.summary_only {
        return out;
    }
    let mut groups = groups(plan, view);
    let room = LONGEST_COMMENT - out.len() - GROUP_ALLOWANCE * (groups.len() + 1);
    choose(&mut groups, room);
    out += &omissions(&groups);
    for Group { title, items } in &groups {
        let shown = items.iter().filter_map(|item| match item.shown {
            Shown::Not => None,
            Shown::Heading => item.heading.as_deref(),
            Shown::Whole => Some(&item.whole),
        });
        let (body, count) = (shown.collect::<String>(), items.len());
        if !body.is_empty() {
            let body = body.trim_end_matches('\n');
            let _ = write!(out, "\n<details><summary>{title} ({count})</summary>\n\n");
            let _ = write!(out, "{FENCE}diff\n{body}\n{FENCE}\n\n</details>\n");
        }
    }
    out
}

/// In the order in which they get room.
fn groups(plan: &Plan, view: &PlanView) -> Vec<Group> {
    let text = |write: &dyn Fn(&mut Lines)| {
        let mut out = String::new();
        write(&mut Lines { is_diff: true, ..Lines::new(&mut out, view.unchanged) });
        strip_str(&out).to_string().replace(FENCE, BROKEN_FENCE)
    };
    let item = |write: &dyn Fn(&mut Lines)| Item { whole: text(write), heading: None, shown: Shown::Not };
    let steps = |title, is_member: fn(Action) -> bool| {
        let change = |step: &Step| Item {
            heading: matches!(step.action, Action::Delete | Action::Replace(_))
                .then(|| text(&|lines| step::title(lines, step))),
            ..item(&|lines| step::change(lines, step, plan.request.mode, view))
        };
        let members = super::shown_steps(plan, view).filter(|step| is_member(step.action));
        Group { title, items: members.map(change).collect() }
    };
    let recoveries = plan.recoveries.iter().map(|one| item(&|lines| super::recovery(lines, one)));
    let drift = super::drifted_steps(plan).map(|(one, old)| item(&|lines| step::drift(lines, one, old)));
    let deferred = plan.deferred.iter().map(|one| item(&|lines| super::deferral(lines, one)));
    let outputs = super::shown_outputs(plan, view).map(|one| item(&|lines| super::output(lines, one, 0)));
    let variables =
        super::shown_variables(plan, view).map(|one| item(&|lines| super::variable(lines, &one, 0)));
    let mut groups = vec![
        steps("Destroy", |action| action == Action::Delete),
        steps("Replace", |action| matches!(action, Action::Replace(_))),
        steps("Forget", |action| action == Action::Forget),
        steps("Update", |action| action == Action::Update),
        steps("Create", |action| action == Action::Create),
        steps("Import, move or record", |action| action == Action::Save),
        steps("Read", |action| action == Action::Read),
        steps("Not compared", |action| action == Action::NotCompared),
        Group { title: "Interrupted writes", items: recoveries.collect() },
        Group { title: "Changed outside Cofferdam", items: drift.collect() },
        Group { title: "Deferred", items: deferred.collect() },
        Group { title: "Outputs", items: outputs.collect() },
        Group { title: "Variables", items: variables.collect() },
        steps("Unchanged", |action| action == Action::Same),
    ];
    groups.retain(|group| !group.items.is_empty());
    groups
}

/// Everything that is destroyed is named before anything is shown in full.
fn choose(groups: &mut [Group], mut room: usize) {
    let mut items: Vec<_> = groups.iter_mut().flat_map(|group| &mut group.items).collect();
    for item in &mut items {
        if let Some(left) = item.heading.as_ref().and_then(|heading| room.checked_sub(heading.len())) {
            (room, item.shown) = (left, Shown::Heading);
        }
    }
    for item in items {
        let taken = item.heading.as_ref().filter(|_| item.shown == Shown::Heading).map_or(0, String::len);
        if let Some(left) = (room + taken).checked_sub(item.whole.len()) {
            (room, item.shown) = (left, Shown::Whole);
        }
    }
}

fn omissions(groups: &[Group]) -> String {
    let mut list = String::new();
    for Group { title, items } in groups {
        for (shown, words) in [(Shown::Not, "left out"), (Shown::Heading, "shown without details")] {
            let count = items.iter().filter(|item| item.shown == shown).count();
            if count > 0 {
                let _ = writeln!(list, "- {title}: {count} of {} {words}", items.len());
            }
        }
    }
    if list.is_empty() { list } else { format!("\nThe whole plan is too long for a comment.\n\n{list}") }
}
