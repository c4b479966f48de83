//! One step of a plan: a heading, and a block of differences.

use std::fmt::Write;

use cofferdam_model::{Action, PlanMode, Reason, Step, Takeover, Value};

use super::wording;
use crate::difference::{Lines, veiled};
use crate::escape;
use crate::pairing::Pair;
use crate::state::write_block_start;
use crate::style::{BOLD, DIM, Sign, paint};

pub(super) fn change(lines: &mut Lines, step: &Step, mode: PlanMode) {
    let (sign, action) = wording::action(step);
    heading(lines, step, action);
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
    if step.condemned && step.reason != Some(Reason::DependencyReplaced) {
        remark("destroyed early, because something it is built on is destroyed and replaced");
    }
    let before = step.before.as_ref().map(|state| (&state.inputs, &state.object.outputs));
    let after = step.after.as_ref().map(|foretold| (&foretold.inputs, &foretold.outputs));
    let (before, after) = match step.action {
        Action::Delete => (before, None),
        Action::Create | Action::Read => (None, after),
        Action::Forget => (before, before),
        _ => (before.or(after), after.or(before)),
    };
    if before.or(after).is_some() && step.action != Action::NotCompared {
        let inputs = [before, after].map(|side| side.map(|(inputs, _)| inputs));
        block(lines, step, sign, inputs, [before, after].map(|side| side.map(|(_, outputs)| outputs)));
    }
    lines.out.push('\n');
}

pub(super) fn drift(lines: &mut Lines, step: &Step, recorded: &Value) {
    match &step.before {
        None => heading(lines, step, "has been deleted"),
        Some(found) => {
            heading(lines, step, "has changed");
            // What the stack makes secret from now on is hidden here too.
            let wanted = step.after.as_ref().map(|after| &after.inputs);
            let [recorded, found] = [recorded, &found.inputs].map(|side| veiled([Some(side), wanted]));
            let [recorded, found] = veiled([recorded[0].as_deref(), found[0].as_deref()])
                .map(|side| Some(hand_down(side?.into_owned())));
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

fn block(
    lines: &mut Lines,
    step: &Step,
    sign: Sign,
    inputs: [Option<&Value>; 2],
    outputs: [Option<&Value>; 2],
) {
    // Veiled together, because an old output may echo an input that is now secret.
    let joined = [0, 1].map(|side| Some(Value::list([inputs[side]?.clone(), outputs[side]?.clone()])));
    let [before, after] = veiled(joined.each_ref().map(Option::as_ref));
    let [inputs, outputs] =
        [0, 1].map(|part| [&before, &after].map(|side| Some(hand_down(side.as_ref()?.at(part)?))));
    let whole = Pair::whole(inputs[0].as_ref(), inputs[1].as_ref(), &step.replace_paths);
    let mut shown = attributes(&whole);
    let passed_on: usize = shown.iter().map(|pair| pair.forces.len()).sum();
    open(lines, step, sign, passed_on < whole.forces.len());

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

/// The names of attributes come from a schema, so a mark on the whole goes to each of their values.
fn hand_down(attributes: Value) -> Value {
    if attributes.is_secret() && !attributes.is_unknown() {
        Value::map(attributes.entries())
    } else {
        attributes
    }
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
