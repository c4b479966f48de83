//! An instance before and after a step, with the same secrets hidden on both sides. Every format starts here.

use cofferdam_model::{Action, Step, Value};

use crate::difference::veiled;

/// Each pair is before, then after. A side on which the instance does not exist is `None`.
pub(crate) struct Sides {
    pub inputs: [Option<Value>; 2],
    pub outputs: [Option<Value>; 2],
}

impl Sides {
    pub fn of(step: &Step) -> Self {
        // Veiled together, because an old output may echo an input that is now secret.
        let join = |inputs: &Value, outputs: &Value| Value::list([inputs.clone(), outputs.clone()]);
        let before = step.before.as_ref().map(|state| join(&state.inputs, &state.object.outputs));
        let after = step.after.as_ref().map(|foretold| join(&foretold.inputs, &foretold.outputs));
        let (before, after) = (before.as_ref(), after.as_ref());
        let sides = veiled(match step.action {
            Action::NotCompared => [None, None],
            Action::Delete => [before, None],
            Action::Create | Action::Read => [None, after],
            Action::Forget => [before, before],
            _ => [before.or(after), after.or(before)],
        });
        let [inputs, outputs] =
            [0, 1].map(|part| sides.each_ref().map(|side| Some(hand_down(side.as_ref()?.at(part)?))));
        Sides { inputs, outputs }
    }

    /// What a reference to the instance gives, before and after.
    pub fn attributes(&self) -> [Option<Value>; 2] {
        [0, 1].map(|side| {
            let (inputs, outputs) = (self.inputs[side].as_ref()?, self.outputs[side].as_ref()?);
            let old = self.outputs[0].iter().filter(|_| outputs.is_unknown()).flat_map(Value::entries);
            let unknown = old.map(|(name, _)| (name, Value::unknown()));
            Some(Value::map(unknown.chain(inputs.entries()).chain(outputs.entries())))
        })
    }
}

/// The inputs that were recorded, and those that were found.
pub(crate) fn drifted(step: &Step, recorded: &Value) -> [Option<Value>; 2] {
    // What the stack makes secret from now on is hidden here too.
    let wanted = step.after.as_ref().map(|after| &after.inputs);
    let found = step.before.as_ref().map(|found| &found.inputs);
    let [recorded, found] = [Some(recorded), found].map(|side| veiled([side, wanted]));
    veiled([recorded[0].as_deref(), found[0].as_deref()]).map(|side| Some(hand_down(side?.into_owned())))
}

/// The names of attributes come from a schema, so a mark on the whole goes to each of their values.
pub(crate) fn hand_down(attributes: Value) -> Value {
    if attributes.is_secret() && !attributes.is_unknown() {
        Value::map(attributes.entries())
    } else {
        attributes
    }
}
