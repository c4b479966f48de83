//! `validation`, `precondition` and `postcondition`.

use cofferdam_model::{Answer, Diagnostic, Fate, InstanceAddr, Kind, Origins, Purpose, Value};

use super::Task;
use crate::eval::{Fault, Interpreter, Outcome};
use crate::module::Condition;

/// A message is for a person to read, and each of a million instances may give one.
const LONGEST_MESSAGE: usize = 2000;

impl Interpreter<'_, '_> {
    /// A variable's value, once its validations have not failed.
    pub(super) fn validated(&mut self, position: usize) -> Outcome {
        let here = self.here();
        let (module, caller) = (here.module, here.caller);
        let validation = &module.validations[position];
        let name = &module.variables[validation.variable].name;
        let value = self.unvalidated(validation.variable);
        let checked = self.check(&validation.conditions, || format!("`var.{name}` is not valid"));
        let origins = checked.map_err(|mut fault| {
            let call = caller.map(|caller| &self.graph.modules[caller.module].module.calls[caller.call]);
            let set_at = call.map(|call| (call.inputs.header.clone(), "in this call".to_owned()));
            fault.diagnostic.related.extend(set_at);
            fault
        })?;
        Ok(value.with_origins(&origins))
    }

    /// Checks preconditions, and gives the origins that mean "after what they read".
    pub(super) fn require(&mut self, conditions: &[Condition], purpose: Purpose) -> Outcome<Origins> {
        self.enforce(conditions, "a precondition failed", purpose)
    }

    /// What postconditions read besides `self`, which the instance comes after.
    pub(super) fn read_by_postconditions(&mut self, conditions: &[Condition]) -> Outcome<Origins> {
        if conditions.is_empty() {
            return Ok(Origins::NONE);
        }
        self.bound.push(Value::unknown());
        let read = conditions.iter().map(|condition| {
            let marks = self.attempt(&condition.test)?.map_or_else(|fault| fault.marks, |it| it.marks());
            Ok(marks.origins)
        });
        let read = read.collect::<Outcome<Vec<_>>>();
        self.bound.pop();
        Ok(Origins::union(read?).order_only())
    }

    /// What references to an instance wait for. With postconditions, another node declares the instance,
    /// so that it is recorded whatever they find.
    pub(super) fn instance_answer(
        &mut self,
        block: usize,
        position: usize,
        purpose: Purpose,
    ) -> Outcome<Answer> {
        let conditions = &self.here().module.blocks[block].postconditions;
        if conditions.is_empty() {
            return self.declare(block, position, purpose);
        }
        let key = (self.module, block, position);
        let declaring = self.graph.unchecked.get(&key).copied();
        let declaring =
            declaring.unwrap_or_else(|| self.graph.add(self.module, Task::Unchecked(block, position)));
        self.graph.unchecked.insert(key, declaring);
        let value = self.result(declaring);
        let stopped = Fate::FAILED | Fate::EXCLUDED | Fate::DEFERRED;
        if !self.missing.is_empty() || value.fate().has(stopped) {
            return Ok(Answer::Is(value));
        }
        let state = &self.here().blocks[block];
        let address = state.instance(position);
        self.bound = state.expansion.iter().flat_map(|expansion| expansion.bindings(position)).collect();
        self.bound.push(value.clone());
        let fate =
            self.enforce(conditions, "a postcondition failed", purpose).map_err(about(&address))?.fate();
        Ok(Answer::Is(if fate.has(stopped) { Value::fated(fate) } else { value }))
    }

    fn enforce(&mut self, conditions: &[Condition], failure: &str, purpose: Purpose) -> Outcome<Origins> {
        match purpose {
            _ if conditions.is_empty() => Ok(Origins::NONE),
            Purpose::Run => self.check(conditions, || failure.to_owned()),
            // The instance may be a sample of none, so only mistakes count.
            Purpose::Validate => {
                let test = |condition: &Condition| self.eval_as(&condition.test, Kind::Bool).map(drop);
                conditions.iter().try_for_each(test).map(|()| Origins::NONE)
            }
            Purpose::Recall => Ok(Origins::NONE),
        }
    }

    /// Fails with the message of every condition that is false. One that is unknown is left for the apply.
    fn check(&mut self, conditions: &[Condition], failure: impl Fn() -> String) -> Outcome<Origins> {
        let (mut read, mut failed) = (Vec::new(), None::<Fault>);
        for condition in conditions {
            let verdict = match self.eval_as(&condition.test, Kind::Bool) {
                // An earlier condition often guards against what breaks a later one.
                Err(fault) if failed.is_some() && !fault.fatal => continue,
                verdict => verdict?,
            };
            read.push(verdict.marks().origins);
            if verdict.as_bool() != Some(false) {
                continue;
            }
            let (place, message) = (&condition.test.place, self.message(condition)?);
            match &mut failed {
                None => failed = Some(Fault::new(place, format!("{}: {message}", failure()))),
                Some(first) => first.diagnostic.related.push((place.clone(), message)),
            }
        }
        failed.map_or_else(|| Ok(Origins::union(read).order_only()), Err)
    }

    fn message(&mut self, condition: &Condition) -> Outcome<String> {
        let message = self.eval_as(&condition.message, Kind::String)?;
        Ok(match message.as_str().map(str::trim) {
            _ if message.is_secret() => {
                "its `error_message` is hidden, because it is made from a secret".into()
            }
            Some(text) if text.len() > LONGEST_MESSAGE => {
                format!("{}...", &text[..text.floor_char_boundary(LONGEST_MESSAGE)])
            }
            Some(text) => text.into(),
            None => "its `error_message` is not known yet".into(),
        })
    }
}

pub(super) fn about(address: &InstanceAddr) -> impl Fn(Fault) -> Fault {
    |fault| Fault { diagnostic: Diagnostic::about(fault.diagnostic, address), ..fault }
}
