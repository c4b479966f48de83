//! One step of a plan: a heading, and a block of differences.

use std::fmt::Write;

use cofferdam_model::{Action, PlanMode, Reason, Step, Takeover, Value};

use super::sides::{Sides, drifted};
use super::{PlanView, wording};
use crate::difference::Lines;
use crate::escape;
use crate::pairing::Pair;
use crate::state::write_block_start;
use crate::style::{BOLD, DIM, Sign, paint};

pub(super) fn title(lines: &mut Lines, step: &Step) {
    heading(lines, step, wording::action(step).1);
}

pub(super) fn change(lines: &mut Lines, step: &Step, mode: PlanMode, view: &PlanView) {
    title(lines, step);
    let mut remark = |text: &str| lines.out.extend(["  # (", text, ")\n"]);
    if let Some(previous) = &step.previous_address {
        remark(&format!("moved from {}", escape(&previous.to_string())));
    }
    match &step.takeover {
        Some(Takeover::Import(id)) => remark(&format!("imported from {}", crate::value(id, false))),
        Some(Takeover::Adopt) => remark("adopted: the object exists already"),
        None => {}
    }
    if let Some(reason) =
        step.reason.filter(|reason| (*reason, mode) != (Reason::NotInStack, PlanMode::Destroy))
    {
        remark(wording::reason(reason));
    }
    match (step.condemned, step.action) {
        (false, _) => {}
        (true, Action::Replace(_)) => {
            remark("destroyed before what it is built on, and created again after it")
        }
        (true, _) => remark("destroyed early, because something it is built on is destroyed and replaced"),
    }
    if view.replacement_steps {
        for (number, words) in (1..).zip(wording::replacement_steps(step)) {
            let _ = writeln!(lines.out, "  #   {number}. {words}");
        }
    }
    let sides = Sides::of(step);
    if sides.inputs.iter().any(Option::is_some) {
        block(lines, step, sides);
    }
    lines.out.push('\n');
}

pub(super) fn drift(lines: &mut Lines, step: &Step, recorded: &Value) {
    match drifted(step, recorded) {
        [_, None] => heading(lines, step, "has been deleted"),
        [recorded, found] => {
            heading(lines, step, "has changed");
            open(lines, step, Sign::Change, false);
            lines.parts(&attributes(&Pair::whole(recorded.as_ref(), found.as_ref(), &[])), 1);
            lines.out.push_str("    }\n");
        }
    }
    lines.out.push('\n');
}

fn heading(lines: &mut Lines, step: &Step, action: &str) {
    let generation = if step.retired { paint(DIM, " (old generation)") } else { String::new() };
    let _ =
        writeln!(lines.out, "  {BOLD}# {}{BOLD:#}{generation} {action}", escape(&step.address.to_string()));
}

fn open(lines: &mut Lines, step: &Step, sign: Sign, forces: bool) {
    lines.start(sign, 0);
    write_block_start(lines.out, &step.address);
    lines.end(forces);
}

fn block(lines: &mut Lines, step: &Step, Sides { inputs, outputs }: Sides) {
    let whole = Pair::whole(inputs[0].as_ref(), inputs[1].as_ref(), &step.replace_paths);
    let mut shown = attributes(&whole);
    let passed_on: usize = shown.iter().map(|pair| pair.forces.len()).sum();
    open(lines, step, wording::action(step).0, passed_on < whole.forces.len());

    let unknown = Value::unknown();
    let mut results = attributes(&Pair::whole(outputs[0].as_ref(), outputs[1].as_ref(), &[]));
    if outputs[1].as_ref().is_some_and(Value::is_unknown) {
        results.iter_mut().for_each(|pair| pair.after = Some(&unknown));
    }
    // An output that only repeats the input of the same name adds nothing.
    results.retain(|pair| {
        let twin = shown.binary_search_by_key(&pair.key, |input| input.key).map(|found| &shown[found]);
        !twin.is_ok_and(|input| (input.before, input.after) == (pair.before, pair.after))
    });
    shown.append(&mut results);
    lines.parts(&shown, 1);
    lines.out.push_str("    }\n");
}

/// At the top of a block, null is the same as unset.
fn attributes<'a>(whole: &Pair<'a>) -> Vec<Pair<'a>> {
    let mut pairs = whole.entries();
    pairs.retain_mut(|pair| {
        pair.before.take_if(|value| value.is_null());
        pair.after.take_if(|value| value.is_null());
        pair.before.or(pair.after).is_some()
    });
    pairs
}
