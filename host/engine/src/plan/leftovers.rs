//! Plans the end of records that the stack no longer wants: orphans and old generations.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cofferdam_model::{
    Action, BlockAddr, Diagnostic, Diagnostics, Evaluator, Event, Failure, InstanceAddr, InstanceId, Key,
    ModuleStep, ProviderSource, ProviderSpec, Reason, Record, Removal, Scope, Step, StoredOptions, Value,
};
use foldhash::{HashMap, HashSet};

use super::{Draft, Planner};
use crate::graph::Graph;
use crate::instance::stored_options;

impl Draft {
    pub fn planned_ids(&self) -> HashSet<InstanceId> {
        self.steps.iter().flat_map(|step| step.id.into_iter().chain(step.new_id)).collect()
    }

    pub fn deferred_scopes(&self) -> HashSet<Scope> {
        self.deferred.iter().map(|deferred| deferred.scope.clone()).collect()
    }
}

pub(super) fn is_within(scopes: &HashSet<Scope>, address: &InstanceAddr) -> bool {
    let around = || Scope::around(address).into_iter().chain(address.twin().as_ref().map(Scope::of));
    !scopes.is_empty() && around().any(|scope| scopes.contains(&scope))
}

impl Planner {
    pub(super) fn is_in_reach(&self, address: &InstanceAddr, draft: &Draft) -> bool {
        self.is_targeted(address) && !self.is_excluded(address) && !is_within(&draft.shielded, address)
    }

    /// Looks for the objects of cut-off creates whose address the walk did not come to. Even outside
    /// a partial plan they matter, since they may be using something that it deletes.
    pub(super) async fn see_stray_creates(&self, draft: &Draft) -> Result<(), Diagnostics> {
        let state = &self.survey.state;
        let creates = state.intents.iter().filter(|(id, _)| !state.records.contains_key(id));
        let stray = creates.filter(|(id, _)| self.survey.already_seen(**id).is_none());
        let see = |id| async move {
            match self.client_for(id, &draft.providers).await? {
                Some(client) => self.see(id, &client).await.map(drop),
                None => Ok(()),
            }
        };
        self.for_each(stray.map(|(id, _)| *id).collect(), see).await.map(drop)
    }

    pub(super) async fn plan_leftovers(
        &self,
        draft: &mut Draft,
        condemned: &BTreeSet<InstanceId>,
        stack: &dyn Evaluator,
    ) -> Result<(), Diagnostics> {
        let planned = draft.planned_ids();
        let mut leftovers = self.survey.records();
        leftovers.retain(|record| !planned.contains(&record.header.id));
        let out_of_reach = |record: &&Arc<Record>| !self.is_in_reach(&record.header.address, draft);
        let obstacle = |record: &Arc<Record>| match reason_to_keep(record, stack) {
            _ if out_of_reach(&record) => Some(stranded_error(&record.header.address)),
            kept => kept.map(|_| retained_error(&record.header.address)),
        };
        let errors: Diagnostics = leftovers
            .iter()
            .filter(|record| condemned.contains(&record.header.id))
            .filter_map(obstacle)
            .collect();
        if !errors.is_empty() {
            return Err(errors);
        }
        // What is deferred may yet turn out to want a leftover, or still to use it. A plan that is only
        // looked at has no later round in which to show the deletion.
        let deferred = draft.deferred_scopes();
        leftovers.retain(|record| {
            let is_due = deferred.is_empty()
                || self.request.speculative && !is_within(&deferred, &record.header.address);
            is_due && !out_of_reach(&record) || condemned.contains(&record.header.id)
        });
        self.spare_those_in_use(draft, &mut leftovers, condemned);
        self.plan_ends(draft, leftovers, stack).await?;
        for step in draft.steps.iter_mut().filter(|step| step.action == Action::Delete && !step.retired) {
            step.reason = Some(if is_within(&deferred, &step.address) {
                Reason::DependencyReplaced
            } else {
                Reason::NotInStack
            });
        }
        self.refuse_double_takeovers(draft)
    }

    /// Adds a step that deletes or forgets each record.
    pub(super) async fn plan_ends(
        &self,
        draft: &mut Draft,
        ending: Vec<Arc<Record>>,
        stack: &dyn Evaluator,
    ) -> Result<(), Diagnostics> {
        if ending.is_empty() {
            return Ok(());
        }
        let ending: BTreeMap<_, _> = ending.into_iter().map(|record| (record.header.id, record)).collect();
        let declared: HashSet<_> = draft.steps.iter().map(|step| &step.address).collect();
        let held = self.held_identities(draft, |id| !ending.contains_key(&id));
        let moved =
            draft.steps.iter().filter_map(|step| Some((step.previous_address.as_ref()?, &step.address)));
        let moved: HashMap<_, _> = moved.collect();
        let (view, ending, declared, held, moved) = (&*draft, &ending, &declared, &held, &moved);
        let plan_end = |id| async move {
            let record = &ending[&id];
            let held = record.identity_key().is_some_and(|key| held.contains(&key));
            let reason = if held { Some(Reason::HeldElsewhere) } else { reason_to_keep(record, stack) };
            let mut step = self.plan_end(record, reason, view, stack).await?;
            // When `count` comes or goes, old generations move along with the current one.
            let stored = step.previous_address.clone().unwrap_or_else(|| step.address.clone());
            if let Some(&address) = moved.get(&stored) {
                (step.address, step.previous_address) = (address.clone(), Some(stored));
            }
            Ok(Step { retired: record.is_retired() || declared.contains(&step.address), ..step })
        };
        let steps = self.for_each(ending.keys().copied().collect(), plan_end).await?;
        draft.steps.extend(steps);
        Ok(())
    }

    async fn plan_end(
        &self,
        record: &Record,
        keep: Option<Reason>,
        draft: &Draft,
        stack: &dyn Evaluator,
    ) -> Result<Step, Failure> {
        let header = &record.header;
        let client = self.client_for(header.id, &draft.providers).await?;
        let spec = client.as_ref().map(|client| client.spec.clone()).unwrap_or_else(|| {
            let (address, source) = (header.provider.address.clone(), header.provider.source.clone());
            Arc::new(ProviderSpec { address, source, settings: Value::empty_map() })
        });
        let previous_address = self.survey.previous_address(header.id, &header.address);
        let mut step = Step {
            id: Some(header.id),
            previous_address,
            ..Step::new(header.address.clone(), spec, Action::Delete)
        };
        // Forgetting asks nothing of the server, so that it works when the server is gone.
        if keep.is_some() {
            let before = record.contents.open().map(|contents| contents.state.clone());
            return Ok(Step { action: Action::Forget, reason: keep, before, ..step });
        }
        if let Some(client) = client.filter(|_| record.contents.open().is_some()) {
            let seen = self.see(header.id, &client).await?;
            (step.before, step.drifted_from) = (seen.now.clone(), seen.drifted_from.clone());
            let Some(now) = &seen.now else { return Ok(Step { action: Action::Forget, ..step }) };
            let subject = self.subject(&header.address, header.id);
            self.require_grants(&client, &subject, &client.provider.foresee_delete(&subject, now).await?)?;
        }
        if options_of(record, stack).prevent_destroy {
            return Err(Failure::rejected("it would be deleted, but `prevent_destroy` protects it").with_help(
                "To delete it, set `prevent_destroy = false` in its block; if the block is gone, put it back and apply \
                 that first. To stop managing it, write a `removed` block with `destroy = false`."
                    .to_owned(),
            ));
        }
        Ok(step)
    }

    /// The objects that records which stay, or takeovers, hold.
    fn held_identities(
        &self,
        draft: &Draft,
        stays: impl Fn(InstanceId) -> bool,
    ) -> BTreeSet<(ProviderSource, Value)> {
        let planned = draft.planned_ids();
        let unplanned =
            self.survey.state.records.values().filter(|record| !planned.contains(&record.header.id));
        let unplanned = unplanned.filter(|record| !record.is_retired() && stays(record.header.id));
        let kept = draft.steps.iter().filter(|step| !matches!(step.action, Action::Replace(_)));
        let kept = kept.filter_map(|step| {
            Some((step.provider.source.clone(), step.before.as_ref()?.object.identity.clone()))
        });
        unplanned.filter_map(|record| record.identity_key()).chain(kept).collect()
    }

    /// A partial plan leaves records as they are, and so must leave what they depend on, unless that is
    /// condemned: whatever could not do without it would be condemned too.
    pub(super) fn spare_those_in_use(
        &self,
        draft: &Draft,
        ending: &mut Vec<Arc<Record>>,
        condemned: &BTreeSet<InstanceId>,
    ) {
        if !self.is_partial() && draft.shielded.is_empty() {
            return;
        }
        let planned = draft.planned_ids();
        let ends: HashSet<_> = ending.iter().map(|record| record.header.id).collect();
        let graph = Graph::new(self.survey.records(), |record| !planned.contains(&record.header.id));
        let staying = (0..graph.records.len()).filter(|node| {
            let id = graph.records[*node].header.id;
            !ends.contains(&id) && !planned.contains(&id)
        });
        let in_use = graph.with_dependencies(staying);
        ending.retain(|record| {
            let spared = !condemned.contains(&record.header.id)
                && graph.node(record.header.id).is_some_and(|node| in_use[node]);
            if spared {
                let warning = Diagnostic::warning(
                    "it is not deleted yet, because something outside this plan depends on it",
                );
                self.engine.context.events.emit(Event::Notice(warning.about(&record.header.address)));
            }
            !spared
        });
    }

    /// Two addresses that manage one object would undo each other's changes for ever.
    fn refuse_double_takeovers(&self, draft: &Draft) -> Result<(), Diagnostics> {
        if draft.steps.iter().all(|step| step.takeover.is_none()) {
            return Ok(());
        }
        let (mut holders, mut errors) = (BTreeMap::new(), Vec::new());
        for step in draft.steps.iter().filter(|step| step.after.is_some()) {
            let Some(before) = &step.before else { continue };
            let other: Option<&Step> = holders.insert((&step.provider.source, &before.object.identity), step);
            if let Some(other) = other.filter(|other| other.takeover.is_some() || step.takeover.is_some()) {
                let error = Diagnostic::error(format!(
                    "{} and {} would manage the same object",
                    other.address, step.address
                ));
                errors.push(error.with_help("Remove one of the two from the stack."));
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}

/// Stored options hold once the block is gone. An old generation keeps those that it was retired under.
fn options_of(record: &Record, stack: &dyn Evaluator) -> StoredOptions {
    match record.is_retired() {
        true => StoredOptions { prevent_destroy: false, ..record.header.options },
        false => stack.options(&record.header.address.block).map_or(record.header.options, stored_options),
    }
}

/// Why the object of a record that ends is to be left in place, if it is.
pub(super) fn reason_to_keep(record: &Record, stack: &dyn Evaluator) -> Option<Reason> {
    match removal_of(&record.header.address, stack.removals()).filter(|_| !record.is_retired()) {
        Some(removal) if !removal.destroy => Some(Reason::Removed),
        _ => options_of(record, stack).retain.then_some(Reason::Retained),
    }
}

/// The `removed` block that covers an address, whatever its keys.
fn removal_of<'a>(address: &InstanceAddr, removals: &'a [Removal]) -> Option<&'a Removal> {
    let steps = address.block.module.steps();
    removals.iter().find(|removal| {
        let Some((outer, inner)) = steps.split_at_checked(removal.within.len()) else { return false };
        let module =
            inner.iter().map(|step| ModuleStep { name: step.name.clone(), key: Key::Single }).collect();
        let block = BlockAddr { module, ..(*address.block).clone() };
        outer.iter().map(|step| &step.name).eq(&removal.within)
            && removal.from.covers(&Scope::Block(Arc::new(block)))
    })
}

fn stranded_error(address: &InstanceAddr) -> Diagnostic {
    Diagnostic::error(
        "it is built on something that is deleted before it is replaced, but is not part of this plan",
    )
    .about(address)
    .with_help(format!("It must be replaced too. Add `--target '{address}'`, or plan the whole stack."))
}

fn retained_error(address: &InstanceAddr) -> Diagnostic {
    Diagnostic::error("it is built on something that is deleted before it is replaced, but `retain` keeps it")
        .about(address)
        .with_help("Remove `retain`, or undo the change that forces the replacement.")
}
