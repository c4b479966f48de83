//! Planning: decides every step, and writes nothing.

mod condemn;
mod decide;
mod forcing;
mod generate;
mod leftovers;
mod pass;
mod recall;
mod recover;
mod survey;
mod sweep;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cofferdam_model::{
    Deferred, Deployment, Diagnostic, Diagnostics, Evaluator, Event, Failure, Fate, InstanceAddr, InstanceId,
    OutputChange, Plan, PlanMode, ProviderAddr, Request, Scope, Severity, State, Step, Subject, Value, Write,
};
use foldhash::HashSet;
use futures_util::{StreamExt, stream};

use crate::client::Client;
use crate::engine::Engine;
use crate::rename::{rename, renames};
use survey::Survey;

/// A plan, and the errors of the instances that it had to leave out. The rest can still be applied.
pub struct Planned {
    pub plan: Plan,
    pub stopped: Diagnostics,
}

/// What holds for the whole of one plan.
struct Planner {
    engine: Engine,
    deployment: Arc<Deployment>,
    request: Request,
    survey: Survey,
}

/// The providers that the stack configures; `None` for those whose settings are unknown.
type Configured = BTreeMap<ProviderAddr, Option<Arc<Client>>>;

/// A plan in the making.
#[derive(Default)]
struct Draft {
    steps: Vec<Step>,
    deferred: Vec<Deferred>,
    providers: Configured,
    /// `None` leaves every output as it is.
    outputs: Option<BTreeMap<Arc<str>, Value>>,
    /// Scopes that are in the stack and have no steps. Their records are no orphans.
    shielded: HashSet<Scope>,
}

impl Engine {
    pub async fn plan(
        &self,
        evaluator: &dyn Evaluator,
        state: &State,
        deployment: Arc<Deployment>,
        request: Request,
    ) -> Result<Planned, Diagnostics> {
        let planner = Planner::new(self, evaluator, state, deployment, request)?;
        self.context.events.emit(Event::PlanStarted { records: state.records.len() });
        let draft = match planner.request.mode {
            PlanMode::Normal => planner.draft_changes(evaluator).await,
            PlanMode::Destroy => planner.draft_destroy(evaluator).await,
            PlanMode::RefreshOnly => planner.draft_refresh(evaluator).await,
            PlanMode::Sweep => planner.draft_sweep(evaluator).await,
        };
        planner.survey.stop_prefetching();
        self.context.events.emit(Event::PlanFinished);
        Ok(planner.finish(draft?, evaluator, state))
    }
}

impl Planner {
    fn new(
        engine: &Engine,
        evaluator: &dyn Evaluator,
        state: &State,
        deployment: Arc<Deployment>,
        request: Request,
    ) -> Result<Arc<Self>, Diagnostic> {
        engine.context.secrets.learn(&evaluator.variables());
        engine.learn_secrets(state);
        let renames = renames(state, evaluator.moves())?;
        let mut moved = state.clone();
        rename(state, &renames).into_iter().for_each(|entry| moved.apply(entry));
        let survey = Survey::new(moved, renames);
        Ok(Arc::new(Planner { engine: engine.clone(), deployment, request, survey }))
    }

    fn subject(&self, address: &InstanceAddr, id: InstanceId) -> Subject {
        Subject { deployment: self.deployment.clone(), address: address.clone(), id }
    }

    fn is_partial(&self) -> bool {
        !self.request.targets.is_empty() || !self.request.excludes.is_empty()
    }

    fn is_targeted(&self, address: &InstanceAddr) -> bool {
        self.request.targets.is_empty() || self.request.targets.iter().any(|target| target.contains(address))
    }

    fn is_excluded(&self, address: &InstanceAddr) -> bool {
        self.request.excludes.iter().any(|excluded| names(excluded, address))
    }

    /// Fails the plan, and not the apply, for a write that the grants would refuse.
    fn require_grants(&self, client: &Client, subject: &Subject, writes: &[Write]) -> Result<(), Failure> {
        match writes.iter().try_for_each(|write| client.provider.permits(subject, write)) {
            Err(refusal) if self.request.speculative => {
                let mut warning = Diagnostic::from(refusal).about(&subject.address);
                warning.severity = Severity::Warning;
                self.engine.context.events.emit(Event::Notice(warning));
                Ok(())
            }
            result => result,
        }
    }

    /// Runs `work` for many generations at once. Gives every result in order, or every failure.
    async fn for_each<T, F>(
        &self,
        ids: Vec<InstanceId>,
        work: impl Fn(InstanceId) -> F,
    ) -> Result<Vec<T>, Diagnostics>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let work = &work;
        let mut results: Vec<_> = stream::iter(ids.into_iter().enumerate())
            .map(|(position, id)| async move { (position, id, work(id).await) })
            .buffer_unordered(self.engine.context.parallelism * 2)
            .collect()
            .await;
        results.sort_by_key(|(position, ..)| *position);
        let (mut values, mut errors) = (Vec::new(), Vec::new());
        for (_, id, result) in results {
            match result {
                Ok(value) => values.push(value),
                Err(failure) => errors.push(Diagnostic::from(failure).about(&self.survey.header(id).address)),
            }
        }
        if errors.is_empty() { Ok(values) } else { Err(errors) }
    }

    fn finish(&self, draft: Draft, evaluator: &dyn Evaluator, state: &State) -> Planned {
        let Draft { mut steps, mut deferred, outputs, .. } = draft;
        steps.sort_by(|a, b| (&a.address, a.retired, a.id).cmp(&(&b.address, b.retired, b.id)));
        deferred.sort_by(|a, b| a.scope.cmp(&b.scope));
        let (recoveries, stopped) = self.recoveries(&steps);
        let mut plan = Plan {
            deployment: self.deployment.clone(),
            serial: state.serial,
            request: self.request.clone(),
            variables: evaluator.variables(),
            recoveries,
            steps,
            deferred,
            outputs: output_changes(state, outputs),
        };
        // A secret that was met late in the walk may stand in a value that was read early.
        plan.values_mut().for_each(|value| *value = self.engine.context.secrets.conceal(value));
        Planned { plan, stopped }
    }
}

/// Whether a scope holds a recorded address, now or once `count` is added to its block.
fn names(scope: &Scope, recorded: &InstanceAddr) -> bool {
    scope.contains(recorded) || recorded.twin().is_some_and(|twin| scope.contains(&twin))
}

fn output_changes(state: &State, outputs: Option<BTreeMap<Arc<str>, Value>>) -> Vec<OutputChange> {
    let stored = state.output_values();
    let names: BTreeSet<_> = state.outputs.keys().chain(outputs.iter().flat_map(BTreeMap::keys)).collect();
    let change = |name: &Arc<str>| {
        let before = stored.get(name).cloned();
        let after = match outputs.as_ref().map(|outputs| outputs.get(name)) {
            Some(None) => None,
            Some(Some(value)) if !value.fate().has(Fate::FAILED | Fate::EXCLUDED) => {
                Some(value.without_origins()).filter(|value| !value.is_null())
            }
            _ => before.clone(),
        };
        (before.is_some() || after.is_some()).then(|| OutputChange { name: name.clone(), before, after })
    };
    names.into_iter().filter_map(change).collect()
}
