//! What an apply does before its first write: checks that it may run, and records what the plan saw.

use std::sync::Arc;

use cofferdam_model::{
    Action, Contents, Diagnostic, Edges, Entry, Finding, Header, ObjectState, Reason, Record, Recovery,
    Status, Step, StoredOptions, Value,
};

use super::Applier;
use crate::instance::identical_states;
use crate::rename::rename;

impl Applier {
    pub(super) fn refuse_if_unfit(&self) -> Result<(), Diagnostic> {
        let plan = &self.plan;
        let (id, serial) = self.ledger.read(|state| (state.id, state.serial));
        let refusal = if plan.request.offline || plan.request.speculative {
            "this plan was made only to be looked at"
        } else if id != plan.deployment.state {
            "this plan was made for another state"
        } else if serial != plan.serial {
            "state has changed since this plan was made"
        } else {
            return self.prepare_secrets();
        };
        Err(Diagnostic::error(refusal).with_help("Make a new plan."))
    }

    /// An object whose secrets could not be recorded would be as good as lost.
    fn prepare_secrets(&self) -> Result<(), Diagnostic> {
        let steps =
            self.plan.steps.iter().filter(|step| step.id.or(step.new_id).is_some()).flat_map(|step| {
                let after = step.after.iter().flat_map(|after| [&after.inputs, &after.outputs]);
                step.before.iter().flat_map(ObjectState::values).chain(after).chain([&step.provider.settings])
            });
        let outputs = self.plan.outputs.iter().filter_map(|output| output.after.as_ref());
        let secrets: Vec<&Value> = steps.chain(outputs).filter(|value| value.contains_secret()).collect();
        secrets.iter().for_each(|value| self.engine.context.secrets.learn(value));
        if secrets.is_empty() { Ok(()) } else { self.ledger.store.prepare_sealing() }
    }

    /// Records moves, recovered creates and refreshed objects, so that steps start from true records.
    pub(super) async fn record_findings(&self) -> Result<(), Diagnostic> {
        let moved = self
            .plan
            .steps
            .iter()
            .filter_map(|step| Some((step.previous_address.clone()?, step.address.clone())));
        let renames = moved.collect();
        drop(self.ledger.write(self.ledger.read(|state| rename(state, &renames))));
        self.plan.recoveries.iter().for_each(|recovery| self.record_recovery(recovery));
        let mut refreshed = Vec::new();
        for step in &self.plan.steps {
            match (step.id.and_then(|id| self.ledger.record(id)), &step.before) {
                (Some(record), Some(now)) if step.action != Action::Forget => {
                    refreshed.extend(refreshed_record(&record, now))
                }
                (Some(gone), None) if step.action == Action::Create => {
                    self.ledger.end(gone.header.id, Entry::Remove(gone.header.id))
                }
                (None, Some(_)) if step.reason == Some(Reason::Unrecorded) => {
                    refreshed.extend(self.swept_record(step).await?)
                }
                _ => {}
            }
        }
        drop(self.ledger.write(refreshed.into_iter().map(Arc::new).map(Entry::Put).collect()));
        Ok(())
    }

    fn record_recovery(&self, Recovery { id, finding, .. }: &Recovery) {
        let Some(intent) = self.ledger.read(|state| state.intents.get(id).cloned()) else { return };
        match (finding, intent.contents.open()) {
            (Finding::Landed(state), Some(intended)) => {
                let contents =
                    Contents { settings: intended.settings.clone(), state: ObjectState::clone(state) };
                let record = Record::new(intent.header.clone(), Status::Complete, contents);
                if intent.supersedes(self.ledger.current(&record.header.address)) {
                    self.ledger.put_current(record);
                } else {
                    let status = Status::Retired(self.ledger.read(|state| state.serial));
                    self.ledger.end(*id, Entry::Put(Arc::new(Record { status, ..record })));
                }
            }
            (Finding::Closed, _) => drop(self.ledger.write(vec![Entry::Resolve(*id)])),
            _ => {}
        }
    }

    /// A swept object becomes an old generation, which is deleted like any other.
    async fn swept_record(&self, step: &Step) -> Result<Option<Record>, Diagnostic> {
        let (Some(id), Some(state)) = (step.id, step.before.clone()) else { return Ok(None) };
        let provider = self.engine.connect(&step.provider).await?.reference.clone();
        let (options, edges) = (StoredOptions::default(), Edges::default());
        let header = Header { id, address: step.address.clone(), provider, options, edges };
        let contents = Contents { settings: step.provider.settings.clone(), state };
        Ok(Some(Record::new(header, Status::Retired(self.plan.serial), contents)))
    }
}

fn refreshed_record(record: &Record, now: &ObjectState) -> Option<Record> {
    let stale = record.contents.open().filter(|contents| !identical_states(&contents.state, now))?;
    let contents = Contents { settings: stale.settings.clone(), state: now.clone() };
    Some(Record::new(record.header.clone(), record.status, contents))
}
