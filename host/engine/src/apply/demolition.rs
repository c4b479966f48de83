//! Deletes records, each after its dependents, as many at once as that allows.

use std::sync::{Arc, OnceLock};

use cofferdam_model::{Action, Diagnostic, Entry, InstanceId, Record, Step};
use foldhash::HashSet;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};

use super::Applier;
use crate::engine::{Failures, Outcome, locked};
use crate::graph::Graph;
use crate::walk::joined;

/// Resolves to whether a node is out of the way.
type Clearing = Shared<BoxFuture<'static, bool>>;

pub(super) struct Demolition {
    applier: Arc<Applier>,
    graph: Graph,
    /// Each starts when it is first needed, and runs once.
    clearings: Vec<OnceLock<Clearing>>,
}

impl Demolition {
    fn new(applier: &Arc<Applier>, mut graph: Graph, staying: impl Fn(&Record) -> bool) -> Arc<Self> {
        let clearings: Vec<OnceLock<Clearing>> = (0..graph.len()).map(|_| OnceLock::new()).collect();
        for (node, clearing) in clearings.iter().enumerate().take(graph.records.len()) {
            if staying(&graph.records[node]) {
                graph.detach_dependents(node);
                clearing.get_or_init(|| settled(false));
            }
        }
        graph.untangle();
        Arc::new(Demolition { applier: applier.clone(), graph, clearings })
    }

    /// The delete-first replacements and their condemned dependents. Nothing starts until asked.
    pub fn for_replacements(applier: &Arc<Applier>) -> Arc<Self> {
        let steps = applier.plan.steps.iter().filter(|step| step.deletes_first() || step.condemned);
        let records = steps.filter_map(|step| applier.ledger.record(step.id?)).collect();
        let is_condemned =
            |record: &Record| applier.step_of(record.header.id).is_some_and(|step| step.condemned);
        Self::new(applier, Graph::new(records, is_condemned), |_| false)
    }

    /// Ends the orphans and old generations, except those that something unapplied may still use.
    pub async fn finish(applier: &Arc<Applier>) {
        let is_planned_end = |record: &Record| {
            applier.step_of(record.header.id).is_some_and(|step| match step.action {
                Action::Replace(_) => record.is_retired(),
                action => matches!(action, Action::Delete | Action::Forget),
            })
        };
        let confirmed = std::mem::take(&mut locked(&applier.tally).confirmed);
        let spared = std::mem::take(&mut locked(&applier.tally).spared);
        let unconfirmed = |record: &&Arc<Record>| !confirmed.contains(&record.header.id);
        let records: Vec<_> =
            applier.ledger.read(|state| state.records.values().filter(unconfirmed).cloned().collect());
        let failed: HashSet<_> =
            locked(&applier.tally).errors.iter().filter_map(|error| error.address.clone()).collect();
        // An old generation is all there is to go back to, until its successor is whole and has passed
        // its postconditions.
        let is_succeeded = |record: &Record| {
            let step =
                applier.by_address.get(&record.header.address).map(|index| &applier.plan.steps[*index]);
            let done = |step: &Step| step.id.iter().chain(&step.new_id).any(|id| confirmed.contains(id));
            step.is_none_or(|step| done(step) && !failed.contains(&step.address))
                || applier.step_of(record.header.id).is_some_and(|own| own.action == Action::Forget)
        };
        let ending: HashSet<_> = (records.iter())
            .filter(|record| {
                is_planned_end(record) && is_succeeded(record) && !spared.contains(&record.header.id)
            })
            .map(|record| record.header.id)
            .collect();
        if ending.is_empty() {
            return;
        }
        let demolition =
            Self::new(applier, Graph::new(records, |_| true), |record| !ending.contains(&record.header.id));
        let clearings: Vec<_> =
            (0..demolition.graph.records.len()).map(|node| demolition.clear(node)).collect();
        for clearing in clearings {
            clearing.await;
        }
    }

    /// Deletes a generation after its condemned dependents. False if any of that failed.
    pub async fn demolish(self: &Arc<Self>, id: InstanceId) -> bool {
        match self.graph.node(id) {
            Some(node) => self.clear(node).await,
            // It was taken over in this apply, so nothing recorded depends on it.
            None => self.end(id).await,
        }
    }

    /// Calls off a generation's deletion. False if that has already begun.
    pub fn spare(&self, id: InstanceId) -> bool {
        self.graph.node(id).is_none_or(|node| self.clearings[node].set(settled(true)).is_ok())
    }

    fn clear(self: &Arc<Self>, node: usize) -> Clearing {
        // A task for each node, because a long chain would be too deep for nested futures.
        let start = || tokio::spawn(self.clone().run(node)).map(joined).boxed().shared();
        self.clearings[node].get_or_init(start).clone()
    }

    async fn run(self: Arc<Self>, node: usize) -> bool {
        let dependents: Vec<_> =
            self.graph.dependents(node).iter().map(|dependent| self.clear(*dependent)).collect();
        let mut is_free = true;
        for dependent in dependents {
            is_free &= dependent.await;
        }
        let Some(record) = self.graph.records.get(node) else { return is_free };
        let forgets =
            self.applier.step_of(record.header.id).is_some_and(|step| step.action == Action::Forget);
        if !is_free && !forgets {
            self.applier.skip(&record.header.address);
            return false;
        }
        // Taken before the large future of a delete is made, which 100,000 tasks must not all hold.
        let _turn = self.applier.turns.acquire().await;
        Box::pin(self.end(record.header.id)).await && is_free
    }

    async fn end(&self, id: InstanceId) -> bool {
        let applier = &self.applier;
        let (Some(record), Some(step)) = (applier.ledger.record(id), applier.step_of(id)) else {
            return true;
        };
        let Err(Failures(failures)) = applier.end(&record, step).await else { return true };
        let errors =
            failures.into_iter().map(|failure| Diagnostic::from(failure).about(&record.header.address));
        locked(&applier.tally).errors.extend(errors);
        false
    }
}

fn settled(cleared: bool) -> Clearing {
    std::future::ready(cleared).boxed().shared()
}

impl Applier {
    async fn end(&self, record: &Record, step: &Step) -> Outcome<()> {
        let id = record.header.id;
        let is_doomed = |other: &InstanceId| {
            self.step_of(*other).is_some_and(|step| step.action == Action::Delete || step.deletes_first())
        };
        let is_gone = step.action == Action::Forget && step.before.is_none();
        let is_retained =
            step.action != Action::Delete && record.is_retired() && record.header.options.retain;
        if is_gone {
            self.ledger.end(id, Entry::Remove(id));
        } else if step.action == Action::Forget || is_retained {
            self.ledger.end(id, Entry::Release(id));
            self.count(|summary| summary.forget += 1);
        } else if record.identity_key().is_some_and(|key| {
            self.ledger.holders(&key).iter().any(|other| *other != id && !is_doomed(other))
        }) {
            self.ledger.end(id, Entry::Release(id));
        } else {
            self.delete(record, &*self.engine.connect(&step.provider).await?).await?;
        }
        Ok(())
    }
}
