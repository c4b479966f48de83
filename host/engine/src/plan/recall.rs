//! The plans that change nothing to fit the stack: destroy and refresh. They walk it only to learn
//! its providers and outputs, with each instance standing for what exists.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cofferdam_model::{
    Action, Contents, Declaration, Deployment, Diagnostic, Diagnostics, Entry, Evaluator, Fate, Foretold,
    Guarded, Header, Intended, Intent, Mode, ProviderAddr, ProviderSpec, Purpose, Record, Request, State,
    Step, Value,
};

use super::{Configured, Draft, Planner};
use crate::client::Client;
use crate::engine::{Engine, Outcome};
use crate::graph::Graph;
use crate::walk::{Selection, Visitor};

struct Recall {
    planner: Arc<Planner>,
}

impl Visitor for Recall {
    type Provider = Option<Arc<Client>>;

    async fn configure(self: Arc<Self>, spec: ProviderSpec) -> Outcome<Self::Provider> {
        self.planner.engine.connect_if_known(&spec).await
    }

    async fn visit(self: Arc<Self>, declaration: &Declaration, client: Self::Provider) -> Outcome<Value> {
        let (planner, address) = (&self.planner, &declaration.address);
        planner.engine.context.secrets.learn(&declaration.inputs);
        if address.block.mode == Mode::Data {
            let Some(client) = client else { return Ok(Value::unknown()) };
            return Ok(planner
                .plan_data(declaration, &client)
                .await?
                .after
                .map_or_else(Value::unknown, |data| data.attributes()));
        }
        let generations = planner.survey.generations(address);
        let mut records = generations.iter().filter_map(|id| planner.survey.state.records.get(id));
        let record = records.find(|record| !record.is_retired());
        let attributes = match (record, client) {
            (Some(record), Some(client)) if client.reaches(&record.header.provider) => {
                planner.see(record.header.id, &client).await?.now.as_ref().map(|now| now.attributes())
            }
            (record, _) => {
                record.and_then(|record| record.contents.open()).map(|contents| contents.state.attributes())
            }
        };
        Ok(attributes.unwrap_or_else(Value::unknown))
    }
}

impl Planner {
    async fn recall(
        self: &Arc<Self>,
        evaluator: &dyn Evaluator,
        selection: Selection<'_>,
    ) -> Result<Draft, Diagnostics> {
        let walked = self
            .engine
            .walk(evaluator.start(Purpose::Recall), selection, Arc::new(Recall { planner: self.clone() }))
            .await
            .checked()?;
        Ok(Draft { providers: walked.providers, outputs: Some(walked.outputs), ..Draft::default() })
    }

    /// The stack's providers, evaluating no more of it than they need.
    pub(super) async fn configure_providers(
        self: &Arc<Self>,
        evaluator: &dyn Evaluator,
    ) -> Result<Configured, Diagnostics> {
        Ok(self.recall(evaluator, Selection::Providers).await?.providers)
    }

    pub(super) async fn draft_destroy(
        self: &Arc<Self>,
        evaluator: &dyn Evaluator,
    ) -> Result<Draft, Diagnostics> {
        let providers = self.configure_providers(evaluator).await?;
        let outputs = (!self.is_partial()).then(BTreeMap::new);
        let mut draft = Draft { providers, outputs, ..Draft::default() };
        self.see_stray_creates(&draft).await?;
        let mut doomed = self.survey.records();
        if !self.request.targets.is_empty() {
            let graph = Graph::new(doomed.clone(), |_| true);
            let targets = (0..doomed.len()).filter(|node| self.is_targeted(&doomed[*node].header.address));
            let mut selected = graph.with_dependents(targets).into_iter();
            doomed.retain(|_| selected.next() == Some(true));
        }
        doomed.retain(|record| !self.is_excluded(&record.header.address));
        self.spare_those_in_use(&draft, &mut doomed, &BTreeSet::new());
        self.plan_ends(&mut draft, doomed, evaluator).await?;
        self.check_request(&draft, evaluator)?;
        Ok(draft)
    }

    pub(super) async fn draft_refresh(
        self: &Arc<Self>,
        evaluator: &dyn Evaluator,
    ) -> Result<Draft, Diagnostics> {
        let mut draft = self.recall(evaluator, Selection::Everything).await?;
        // An output of something that does not exist yet stays as it is.
        let outputs = draft.outputs.iter_mut().flat_map(BTreeMap::values_mut);
        outputs
            .filter(|value| value.contains_unknown())
            .for_each(|value| *value = Value::fated(Fate::EXCLUDED));
        self.see_stray_creates(&draft).await?;
        let mut records = self.survey.records();
        records.retain(|record| {
            self.is_targeted(&record.header.address) && !self.is_excluded(&record.header.address)
        });
        let providers = &draft.providers;
        let refresh = |id| async move {
            let Some(client) = self.client_for(id, providers).await? else { return Ok(None) };
            let seen = self.see(id, &client).await?;
            let Some(record) = seen.record.as_ref().filter(|record| record.contents.open().is_some()) else {
                return Ok(None);
            };
            let address = &record.header.address;
            let previous_address = self.survey.previous_address(id, address);
            let action = match &seen.now {
                None => Action::Forget,
                Some(_) if seen.drifted_from.is_some() || previous_address.is_some() => Action::Save,
                Some(_) => Action::Same,
            };
            Ok(Some(Step {
                id: Some(id),
                previous_address,
                retired: record.is_retired(),
                drifted_from: seen.drifted_from.clone(),
                before: seen.now.clone(),
                after: seen
                    .now
                    .clone()
                    .map(|now| Foretold { inputs: now.inputs, outputs: now.object.outputs }),
                ..Step::new(address.clone(), client.spec.clone(), action)
            }))
        };
        let steps = self.for_each(records.iter().map(|record| record.header.id).collect(), refresh).await?;
        draft.steps = steps.into_iter().flatten().collect();
        Ok(draft)
    }
}

impl Engine {
    /// The entries which say that the objects recorded through `from` are now reached through the
    /// stack's provider `to`, as it is configured today.
    pub async fn relocate(
        &self,
        evaluator: &dyn Evaluator,
        state: &State,
        deployment: Arc<Deployment>,
        from: &ProviderAddr,
        to: &ProviderAddr,
    ) -> Result<Vec<Entry>, Diagnostics> {
        let planner = Planner::new(self, evaluator, state, deployment, Request::default())?;
        let Some(Some(client)) = planner.configure_providers(evaluator).await?.remove(to) else {
            let error =
                Diagnostic::error(format!("the stack has no provider `{to}` whose settings are known"));
            return Err(error.into());
        };
        let settings = &client.spec.settings;
        let moved = |header: &Header| {
            let stale = header.provider.address == *from && header.provider != client.reference;
            stale.then(|| Header { provider: client.reference.clone(), ..header.clone() })
        };
        let records = state.records.values().filter_map(|record| {
            let contents = Contents { settings: settings.clone(), ..record.contents.open()?.clone() };
            Some(Entry::Put(Arc::new(Record::new(moved(&record.header)?, record.status, contents))))
        });
        let intents = state.intents.values().filter_map(|intent| {
            let contents =
                Guarded::Open(Intended { settings: settings.clone(), ..intent.contents.open()?.clone() });
            Some(Entry::Intend(Arc::new(Intent {
                header: moved(&intent.header)?,
                contents,
                ..Intent::clone(intent)
            })))
        });
        Ok(records.chain(intents).collect())
    }
}
