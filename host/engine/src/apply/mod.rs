//! Applying: executes a plan's steps, and never more than those.

mod demolition;
mod ledger;
mod preamble;
mod step;
mod write;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use cofferdam_model::{
    Action, Diagnostic, Diagnostics, Entry, Evaluator, Event, Guarded, InstanceAddr, InstanceId,
    OutputChange, Plan, PlanMode, Purpose, State, Step, Store, Subject, Summary, Value,
};
use foldhash::{HashMap, HashSet};
use tokio::sync::Semaphore;

use crate::engine::{Engine, locked};
use crate::instance::identical;
use crate::walk::Selection;
use demolition::Demolition;
use ledger::Ledger;
use step::Stepper;

/// What an apply did.
pub struct Applied {
    /// As it now stands, unless the store failed.
    pub state: State,
    pub summary: Summary,
    /// Empty if everything planned was done.
    pub errors: Diagnostics,
}

struct Applier {
    engine: Engine,
    plan: Arc<Plan>,
    ledger: Ledger,
    /// The steps of declared instances.
    by_address: HashMap<InstanceAddr, usize>,
    /// The step that speaks for each existing generation.
    by_id: HashMap<InstanceId, usize>,
    tally: Mutex<Tally>,
    /// Bounds the deletions that are under way.
    turns: Semaphore,
}

#[derive(Default)]
struct Tally {
    summary: Summary,
    errors: Diagnostics,
    /// Records that were brought in line with the stack in this apply. Their edges are today's, so
    /// they hold up no deletion.
    confirmed: HashSet<InstanceId>,
    /// Records whose planned deletion has been called off.
    spared: HashSet<InstanceId>,
}

impl Engine {
    /// `state` must be the one that the plan was made from, and `store` its journal.
    pub async fn apply(
        &self,
        evaluator: &dyn Evaluator,
        plan: Arc<Plan>,
        state: State,
        store: Arc<dyn Store>,
    ) -> Applied {
        self.context.secrets.learn(&evaluator.variables());
        self.learn_secrets(&state);
        let steps = || plan.steps.iter().enumerate();
        let declared = steps().filter(|(_, step)| step.after.is_some());
        let applier = Arc::new(Applier {
            engine: self.clone(),
            ledger: Ledger::new(state, store),
            by_address: declared.map(|(index, step)| (step.address.clone(), index)).collect(),
            by_id: steps().filter_map(|(index, step)| Some((step.id?, index))).collect(),
            tally: Mutex::default(),
            turns: Semaphore::new(self.context.parallelism * 2),
            plan: plan.clone(),
        });
        let result = applier.run(evaluator).await;
        let Tally { summary, mut errors, .. } = std::mem::take(&mut *locked(&applier.tally));
        errors.extend(result.err());
        Applied { state: applier.ledger.take_state(), summary, errors }
    }
}

impl Applier {
    async fn run(self: &Arc<Self>, evaluator: &dyn Evaluator) -> Result<(), Diagnostic> {
        let context = &self.engine.context;
        self.refuse_if_unfit()?;
        self.record_findings().await?;
        context.events.emit(Event::ApplyStarted { tasks: self.plan.steps.iter().map(task_count).sum() });
        let mut outputs = BTreeMap::new();
        if self.plan.request.mode == PlanMode::Normal {
            let stepper =
                Arc::new(Stepper { applier: self.clone(), early: Demolition::for_replacements(self) });
            let selection = Selection::Requested(&self.plan.request);
            let walked = self.engine.walk(evaluator.start(Purpose::Run), selection, stepper).await;
            locked(&self.tally).errors.extend(walked.errors);
            outputs = walked.outputs;
            self.report_skipped();
        }
        if self.plan.is_complete() {
            Demolition::finish(self).await;
        }
        let flushed = self.ledger.write(self.output_entries(outputs)).await;
        context.events.emit(Event::ApplyFinished);
        flushed?;
        match context.is_cancelled() {
            true => Err(Diagnostic::error("the apply was cancelled")
                .with_help("Everything that was done is recorded. Apply again to do the rest.")),
            false => Ok(()),
        }
    }

    fn report_skipped(&self) {
        let tally = locked(&self.tally);
        let failed: HashSet<_> = tally.errors.iter().filter_map(|error| error.address.as_ref()).collect();
        let changes = self
            .plan
            .steps
            .iter()
            .filter(|step| matches!(step.action, Action::Create | Action::Update | Action::Replace(_)));
        for step in changes.filter(|step| !failed.contains(&step.address)) {
            if !step.id.iter().chain(&step.new_id).any(|id| tally.confirmed.contains(id)) {
                self.skip(&step.address);
            }
        }
    }

    /// After a cancellation everything is skipped, which one message says.
    fn skip(&self, address: &InstanceAddr) {
        if !self.engine.context.is_cancelled() {
            self.engine.context.events.emit(Event::Skipped(address.clone()));
        }
    }

    /// An output that could not be worked out keeps its last value.
    fn output_entries(&self, mut evaluated: BTreeMap<Arc<str>, Value>) -> Vec<Entry> {
        let entry = |change: &OutputChange| {
            let value = match &change.after {
                None => Value::null(),
                Some(_) if self.plan.request.mode == PlanMode::Normal => evaluated.remove(&change.name)?,
                Some(planned) => planned.clone(),
            };
            let value = self.engine.context.secrets.conceal(&value.without_origins());
            let stored =
                self.ledger.read(|state| state.outputs.get(&change.name).and_then(Guarded::open).cloned());
            let changed = !value.contains_unknown() && !identical(&value, &stored.unwrap_or_default());
            changed.then(|| {
                Entry::Output(change.name.clone(), (!value.is_null()).then_some(Guarded::Open(value)))
            })
        };
        self.plan.outputs.iter().filter_map(entry).collect()
    }

    fn step_of(&self, id: InstanceId) -> Option<&Step> {
        self.by_id.get(&id).map(|index| &self.plan.steps[*index])
    }

    fn subject(&self, address: &InstanceAddr, id: InstanceId) -> Subject {
        Subject { deployment: self.plan.deployment.clone(), address: address.clone(), id }
    }

    fn count(&self, change: impl FnOnce(&mut Summary)) {
        change(&mut locked(&self.tally).summary);
    }
}

fn task_count(step: &Step) -> usize {
    match step.action {
        Action::Create | Action::Read | Action::Update | Action::Delete => 1,
        Action::Replace(_) => 2,
        Action::Same | Action::Save | Action::Forget | Action::NotCompared => 0,
    }
}
