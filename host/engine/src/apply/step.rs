//! Carries out the step of one declared instance, now that its inputs are known.

use std::sync::Arc;

use cofferdam_model::{
    Action, Activity, Change, Contents, Declaration, Failure, Fate, Finding, Foretold, InstanceId, Locator,
    Mode, ObjectState, Path, ProviderSpec, Reason, Record, Status, Step, Subject, Value,
};

use super::Applier;
use super::demolition::Demolition;
use super::write::Reconcile;
use crate::client::Client;
use crate::engine::{Failures, Outcome, locked};
use crate::instance::{self, Comparison, identical, identical_states};
use crate::walk::Visitor;

pub(super) struct Stepper {
    pub applier: Arc<Applier>,
    /// The deletions that come before their replacements.
    pub early: Arc<Demolition>,
}

impl Visitor for Stepper {
    type Provider = Option<Arc<Client>>;

    async fn configure(self: Arc<Self>, spec: ProviderSpec) -> Outcome<Self::Provider> {
        self.applier.engine.connect_if_known(&spec).await
    }

    async fn visit(self: Arc<Self>, declaration: &Declaration, client: Self::Provider) -> Outcome<Value> {
        let (applier, plan) = (&self.applier, &self.applier.plan);
        let step = applier.by_address.get(&declaration.address).map(|index| &plan.steps[*index]);
        let waits = instance::fate(declaration).has(Fate::DEFERRED);
        let (Some(step), Some(client), false) = (step, client, waits) else {
            let stopped =
                plan.recoveries.iter().any(|recovery| matches!(recovery.finding, Finding::Undecidable));
            return match plan.is_complete() && !stopped {
                true => Err(exceeds_plan("it is not in the plan").into()),
                false => Ok(Value::fated(Fate::DEFERRED)),
            };
        };
        if applier.engine.context.is_cancelled() {
            return Err(Failures::default());
        }
        if client.spec != step.provider {
            return Err(exceeds_plan("its provider's settings are not those planned").into());
        }
        let Some(after) = &step.after else { return Err(Failures::default()) };
        let execution = Execution { stepper: &self, declaration, client: &client, step, after };
        let attributes = match declaration.address.block.mode {
            Mode::Managed => execution.manage().await?,
            Mode::Data => execution.read().await?,
        };
        // During an apply, "pending" marks what may differ from the plan's view of it.
        let fate =
            if matches!(step.action, Action::Same | Action::Save) { Fate::SETTLED } else { Fate::PENDING };
        Ok(instance::reference(declaration, attributes, fate))
    }
}

struct Execution<'a> {
    stepper: &'a Stepper,
    declaration: &'a Declaration,
    client: &'a Arc<Client>,
    step: &'a Step,
    after: &'a Foretold,
}

impl Execution<'_> {
    async fn read(&self) -> Outcome<Value> {
        if self.step.action != Action::Read {
            return Ok(self.after.attributes());
        }
        let address = &self.step.address;
        let inputs = self.client.conform(address, &self.declaration.inputs).await?;
        let read = self.client.invoke(address, &inputs);
        Ok(inputs.overlaid(&self.applier().reported(address, Activity::Read, read, |_| None).await?))
    }

    async fn manage(&self) -> Outcome<Value> {
        let (id, state) = match (self.step.id.zip(self.step.before.as_ref()), self.step.new_id) {
            (Some((id, before)), None) => (id, self.keep(id, before).await?),
            (Some((id, before)), Some(new_id)) => Box::pin(self.replace(id, before, new_id)).await?,
            (None, Some(new_id)) => {
                let inputs = self.new_inputs(new_id).await?;
                self.refuse_if_taken(new_id, &inputs, None).await?;
                (new_id, self.reconcile(new_id, inputs, None, None).await?)
            }
            (None, None) => return Err(exceeds_plan("it was not compared").into()),
        };
        locked(&self.applier().tally).confirmed.insert(id);
        Ok(state.attributes())
    }

    /// Whether the plan already had the final inputs, so that checking and diffing again would tell
    /// nothing new. Assets are the exception: a saved plan holds only their hashes.
    fn is_as_planned(&self) -> bool {
        let planned = &self.after.inputs;
        !self.declaration.inputs.fate().has(Fate::PENDING)
            && !planned.contains_unknown()
            && !planned.contains_asset()
    }

    async fn keep(&self, id: InstanceId, before: &ObjectState) -> Outcome<ObjectState> {
        let (comparison, changes) = if self.is_as_planned() {
            let comparison =
                Comparison::new(before, self.after.inputs.clone(), &self.declaration.options.ignore_changes);
            (comparison, self.step.action == Action::Update)
        } else {
            let (comparison, change) = self.compare(id, before).await?;
            match change {
                Change::Same => (comparison, self.step.reason == Some(Reason::Unfinished)),
                Change::Update(_) if self.step.action == Action::Update => {
                    self.require_as_planned(&comparison.inputs)?;
                    (comparison, true)
                }
                _ => return Err(exceeds_plan("it now needs a larger change than was planned").into()),
            }
        };
        self.update_or_save(id, comparison, changes).await
    }

    async fn update_or_save(
        &self,
        id: InstanceId,
        Comparison { before, inputs }: Comparison,
        changes: bool,
    ) -> Outcome<ObjectState> {
        if !changes {
            let state = ObjectState { inputs, ..before };
            self.save(id, &state);
            return Ok(state);
        }
        self.record_takeover(id, &before);
        self.reconcile(id, inputs, Some(before), None).await
    }

    async fn replace(
        &self,
        id: InstanceId,
        before: &ObjectState,
        new_id: InstanceId,
    ) -> Outcome<(InstanceId, ObjectState)> {
        let inputs = self.new_inputs(new_id).await?;
        if self.may_shrink(id) {
            let (comparison, change) = self.compare(id, before).await?;
            if matches!(change, Change::Same | Change::Update(_)) && self.stepper.early.spare(id) {
                let unfinished = self.applier().ledger.read(|state| state.is_unfinished(id));
                return Ok((
                    id,
                    self.update_or_save(id, comparison, change != Change::Same || unfinished).await?,
                ));
            }
        }
        self.refuse_if_taken(new_id, &inputs, Some(before)).await?;
        self.record_takeover(
            id,
            &Comparison::new(before, inputs.clone(), &self.declaration.options.ignore_changes).before,
        );
        if self.step.deletes_first() && !self.stepper.early.demolish(id).await {
            return Err(Failures::default());
        }
        let ledger = &self.applier().ledger;
        let replaces = ledger.current(&self.step.address).and_then(|current| ledger.record(current));
        Ok((new_id, self.reconcile(new_id, inputs, None, replaces).await?))
    }

    /// Whether a planned replacement could turn out to be needless.
    fn may_shrink(&self, id: InstanceId) -> bool {
        let forced =
            self.applier().plan.request.replace.iter().any(|scope| scope.contains(&self.step.address))
                || self.step.reason == Some(Reason::Triggered)
                || (self.step.reason == Some(Reason::Retained) && self.step.replace_paths.is_empty());
        // One that dropped a reference no longer waits for what condemned it, whose turn may be yet to come.
        let keeps_edges = || {
            let edges = instance::header(self.declaration, id, self.client).edges;
            self.applier().ledger.record(id).is_some_and(|record| record.header.edges.inputs == edges.inputs)
        };
        !forced && if self.step.condemned { keeps_edges() } else { !self.is_as_planned() }
    }

    async fn compare(&self, id: InstanceId, before: &ObjectState) -> Outcome<(Comparison, Change)> {
        let subject = self.subject(id);
        let comparison =
            Comparison::new(before, self.check(&subject).await?, &self.declaration.options.ignore_changes);
        let change = self.client.diff(&subject, Some(&comparison.before), &comparison.inputs).await?.change;
        Ok((comparison, change))
    }

    async fn new_inputs(&self, id: InstanceId) -> Outcome<Value> {
        if self.is_as_planned() {
            return Ok(self.after.inputs.clone());
        }
        let inputs = self.check(&self.subject(id)).await?;
        self.require_as_planned(&inputs)?;
        Ok(inputs)
    }

    async fn check(&self, subject: &Subject) -> Outcome<Value> {
        if self.declaration.inputs.contains_unknown() {
            return Err(exceeds_plan("an input is still unknown").into());
        }
        self.client.check(subject, &self.declaration.inputs).await
    }

    fn require_as_planned(&self, inputs: &Value) -> Result<(), Failure> {
        match departure(&self.after.inputs, inputs) {
            None => Ok(()),
            Some(path) => Err(exceeds_plan(&format!("`{path}` is not the value that was planned")).at(path)),
        }
    }

    /// The look-up that the plan could not make while inputs were unknown.
    async fn refuse_if_taken(
        &self,
        id: InstanceId,
        inputs: &Value,
        old: Option<&ObjectState>,
    ) -> Result<(), Failure> {
        if !self.after.inputs.contains_unknown() {
            return Ok(());
        }
        let Some(found) = self.client.read(&self.subject(id), Locator::Inputs(inputs)).await?.found() else {
            return Ok(());
        };
        match old.filter(|old| old.object.identity == found.state.object.identity) {
            Some(_) if self.step.deletes_first() => Ok(()),
            Some(old) => Err(instance::generations_collide(old)),
            None => {
                let applier = self.applier();
                let holders = applier
                    .ledger
                    .holders(&(self.client.spec.source.clone(), found.state.object.identity.clone()));
                // Its block may have been renamed to this one, so it must outlast this apply.
                locked(&applier.tally).spared.extend(&holders);
                let holder = holders.first().and_then(|id| applier.ledger.record(*id));
                let holder = holder.as_ref().map(|holder| &holder.header.address);
                Err(instance::name_taken(&self.step.address, &found, holder, applier.plan.deployment.state))
            }
        }
    }

    /// An object is recorded as ours before anything is written to it.
    fn record_takeover(&self, id: InstanceId, state: &ObjectState) {
        if self.step.takeover.is_some() {
            self.save(id, state);
        }
    }

    fn save(&self, id: InstanceId, state: &ObjectState) {
        let (ledger, settings) = (&self.applier().ledger, &self.client.spec.settings);
        let header = instance::header(self.declaration, id, self.client);
        let stored = ledger.record(id);
        let is_saved = stored.as_ref().is_some_and(|record| {
            let same =
                |old: &Contents| identical(&old.settings, settings) && identical_states(&old.state, state);
            record.header == header
                && record.status == Status::Complete
                && record.contents.open().is_some_and(same)
        });
        if !is_saved || ledger.read(|state| state.intents.contains_key(&id)) {
            let contents = Contents { settings: settings.clone(), state: state.clone() };
            ledger.put_current(Record::new(header, Status::Complete, contents));
        }
        if stored.is_none() {
            self.applier().count(|summary| summary.import += 1);
        }
    }

    async fn reconcile(
        &self,
        id: InstanceId,
        inputs: Value,
        before: Option<ObjectState>,
        replaces: Option<Arc<Record>>,
    ) -> Outcome<ObjectState> {
        let timeouts = self.declaration.options.timeouts;
        let timeout = if before.is_some() { timeouts.update } else { timeouts.create };
        let (applier, client) = (self.applier().clone(), self.client.clone());
        let header = instance::header(self.declaration, id, self.client);
        Box::pin(Reconcile { applier, client, header, inputs, before, replaces, timeout }.run()).await
    }

    fn applier(&self) -> &Arc<Applier> {
        &self.stepper.applier
    }

    fn subject(&self, id: InstanceId) -> Subject {
        self.applier().subject(&self.step.address, id)
    }
}

fn exceeds_plan(how: &str) -> Failure {
    Failure::rejected(format!("it was left alone, because {how}"))
        .with_help("An apply never does more than its plan showed. Plan and apply again.".to_owned())
}

/// The first place where `actual` is not what `planned` foretold.
fn departure(planned: &Value, actual: &Value) -> Option<Path> {
    if planned.is_unknown() || planned == actual {
        return None;
    }
    let within = |(step, part): (_, &Value)| {
        let Path(rest) = departure(part, actual.part(&step).unwrap_or(&Value::null()))?;
        Some(Path([step].into_iter().chain(rest).collect()))
    };
    match (planned.as_items(), actual.as_items()) {
        // It may have been a set, whose order and size follow from the unknown elements.
        (Some(planned), Some(actual))
            if actual.len() <= planned.len() && planned.iter().any(Value::contains_unknown) =>
        {
            let actual: std::collections::BTreeSet<&Value> = actual.iter().collect();
            let mut known = planned.iter().filter(|item| !item.contains_unknown());
            (!known.all(|item| actual.contains(item))).then(Path::default)
        }
        _ if planned.as_map().is_some() && actual.as_map().is_some() => {
            planned.parts().find_map(within).or_else(|| {
                actual
                    .parts()
                    .find(|(step, _)| planned.part(step).is_none())
                    .map(|(step, _)| Path(vec![step]))
            })
        }
        _ => Some(Path::default()),
    }
}
