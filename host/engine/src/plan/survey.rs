//! Reads what state holds from the servers, once for each generation.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use cofferdam_model::{
    Event, Failure, Finding, Header, InstanceAddr, InstanceId, Intent, Locator, ObjectState, Operation,
    Presence, ProviderAddr, ProviderSource, ProviderSpec, Record, State, Status, Subject, Value,
};
use foldhash::HashMap;
use tokio::sync::OnceCell;
use tokio::task::JoinSet;

use super::recover::Sighting;
use super::{Configured, Planner};
use crate::client::Client;
use crate::engine::locked;
use crate::rename::Renames;

pub(super) struct Survey {
    /// With `moved` blocks applied.
    pub state: State,
    moved_from: BTreeMap<InstanceAddr, InstanceAddr>,
    by_address: HashMap<InstanceAddr, Vec<InstanceId>>,
    /// Taken when the provider's reads start.
    by_provider: Mutex<HashMap<ProviderAddr, Vec<InstanceId>>>,
    by_identity: OnceLock<BTreeMap<(ProviderSource, Value), InstanceId>>,
    seen: HashMap<InstanceId, OnceCell<Result<Arc<Seen>, Failure>>>,
    prefetchers: Mutex<JoinSet<()>>,
}

/// One generation as the plan found it.
#[derive(Default)]
pub(super) struct Seen {
    /// Its record, or the one that recovery will write.
    pub record: Option<Arc<Record>>,
    /// The object, unless it is gone or its record is sealed.
    pub now: Option<ObjectState>,
    /// The recorded inputs, if the object no longer matches them.
    pub drifted_from: Option<Value>,
    /// Whether a write to it was cut off and may not have taken effect.
    pub unfinished: bool,
    /// Set for a create that was cut off.
    pub finding: Option<Finding>,
    /// Whether another object has the name that such a create wanted.
    pub is_outrun: bool,
}

/// The generations at one address, sorted out.
#[derive(Default)]
pub(super) struct Standing {
    pub current: Option<(InstanceId, Arc<Seen>)>,
    /// Creates that were cut off and have not landed.
    pub awaited: Vec<InstanceId>,
    pub undecidable: bool,
}

impl Survey {
    pub fn new(state: State, renames: Renames) -> Self {
        let mut by_address: HashMap<_, Vec<_>> = HashMap::default();
        let mut by_provider: HashMap<_, Vec<_>> = HashMap::default();
        let mut seen = HashMap::default();
        for header in headers(&state) {
            by_address.entry(header.address.clone()).or_default().push(header.id);
            by_provider.entry(header.provider.address.clone()).or_default().push(header.id);
            seen.insert(header.id, OnceCell::new());
        }
        Survey {
            state,
            moved_from: renames.into_iter().map(|(old, new)| (new, old)).collect(),
            by_address,
            by_provider: Mutex::new(by_provider),
            by_identity: OnceLock::new(),
            seen,
            prefetchers: Mutex::default(),
        }
    }

    /// Every record, then every create that was cut off.
    pub fn headers(&self) -> impl Iterator<Item = &Header> {
        headers(&self.state)
    }

    pub fn header(&self, id: InstanceId) -> &Header {
        self.state.records.get(&id).map_or_else(|| &self.state.intents[&id].header, |record| &record.header)
    }

    /// In the order of [`Survey::headers`].
    pub fn generations(&self, address: &InstanceAddr) -> &[InstanceId] {
        self.by_address.get(address).map_or(&[], Vec::as_slice)
    }

    /// Where state on disk has a generation that the plan has at `address`, if elsewhere.
    pub fn previous_address(&self, id: InstanceId, address: &InstanceAddr) -> Option<InstanceAddr> {
        let recorded = &self.header(id).address;
        Some(self.moved_from.get(recorded).unwrap_or(recorded)).filter(|old| *old != address).cloned()
    }

    /// The record that holds an identity, preferring a current one.
    pub fn holder(&self, source: &ProviderSource, identity: &Value) -> Option<&Arc<Record>> {
        let index = self.by_identity.get_or_init(|| {
            let (retired, current): (Vec<_>, Vec<_>) =
                self.state.records.values().partition(|record| record.is_retired());
            let keyed = |record: &Arc<Record>| Some((record.identity_key()?, record.header.id));
            retired.into_iter().chain(current).filter_map(keyed).collect()
        });
        self.state.records.get(index.get(&(source.clone(), identity.clone()))?)
    }

    pub fn already_seen(&self, id: InstanceId) -> Option<&Arc<Seen>> {
        self.seen.get(&id)?.get()?.as_ref().ok()
    }

    /// The stored records, and those of the cut-off creates that have been found so far.
    pub fn records(&self) -> Vec<Arc<Record>> {
        let record = |header: &Header| {
            self.state
                .records
                .get(&header.id)
                .or_else(|| self.already_seen(header.id)?.record.as_ref())
                .cloned()
        };
        self.headers().filter_map(record).collect()
    }

    pub fn stop_prefetching(&self) {
        *locked(&self.prefetchers) = JoinSet::new();
    }
}

fn headers(state: &State) -> impl Iterator<Item = &Header> {
    let creates = state.intents.values().filter(|intent| !state.records.contains_key(&intent.header.id));
    state.records.values().map(|record| &record.header).chain(creates.map(|intent| &intent.header))
}

impl Planner {
    /// Starts reading a provider's objects without waiting for the walk to reach each of them, which
    /// along a chain would be one at a time.
    pub(super) fn prefetch(self: &Arc<Self>, client: &Arc<Client>) {
        let ids =
            locked(&self.survey.by_provider).remove(&client.spec.address).filter(|_| !self.is_partial());
        let Some(ids) = ids else { return };
        let queue = Arc::new((ids, AtomicUsize::new(0)));
        for _ in 0..self.engine.context.parallelism.min(queue.0.len()) {
            let (planner, client, queue) = (self.clone(), client.clone(), queue.clone());
            locked(&self.survey.prefetchers).spawn(async move {
                while let Some(id) = queue.0.get(queue.1.fetch_add(1, Ordering::Relaxed)) {
                    // Whoever needs this generation meets the failure again, and reports it.
                    drop(planner.see(*id, &client).await);
                }
            });
        }
    }

    /// The provider for a generation that no declaration speaks for: the stack's block of that name,
    /// or failing that the stored settings. `None` if those are sealed.
    pub(super) async fn client_for(
        &self,
        id: InstanceId,
        configured: &Configured,
    ) -> Result<Option<Arc<Client>>, Failure> {
        let provider = &self.survey.header(id).provider;
        if let Some(Some(client)) = configured.get(&provider.address) {
            return Ok(Some(client.clone()));
        }
        let settings = match self.survey.state.records.get(&id) {
            Some(record) => record.contents.open().map(|contents| &contents.settings),
            None => self.survey.state.intents[&id].contents.open().map(|contents| &contents.settings),
        };
        let Some(settings) = settings.cloned() else { return Ok(None) };
        let spec =
            ProviderSpec { address: provider.address.clone(), source: provider.source.clone(), settings };
        self.engine.connect(&spec).await.map(Some)
    }

    pub(super) async fn see(&self, id: InstanceId, client: &Client) -> Result<Arc<Seen>, Failure> {
        let header = self.survey.header(id);
        if !client.reaches(&header.provider) {
            return Err(points_elsewhere(header, client));
        }
        let look = || {
            Box::pin(async {
                let (subject, intent) =
                    (self.subject(&header.address, id), self.survey.state.intents.get(&id));
                let seen = match self.survey.state.records.get(&id) {
                    Some(record) => {
                        self.refresh(&subject, record, intent.map(|intent| &**intent), client).await?
                    }
                    None => self.recover(&subject, &self.survey.state.intents[&id], client).await?,
                };
                Ok(Arc::new(seen))
            })
        };
        self.survey.seen[&id].get_or_init(look).await.clone()
    }

    pub(super) async fn standing(
        &self,
        generations: &[InstanceId],
        client: &Client,
    ) -> Result<Standing, Failure> {
        let (state, mut standing) = (&self.survey.state, Standing::default());
        for id in
            generations.iter().filter(|id| !state.records.get(id).is_some_and(|record| record.is_retired()))
        {
            let seen = self.see(*id, client).await?;
            let current = standing.current.as_ref().map(|(id, _)| *id);
            match seen.finding {
                Some(Finding::Landed(_)) if !state.intents[id].supersedes(current) => {}
                None | Some(Finding::Landed(_)) => standing.current = Some((*id, seen)),
                Some(Finding::Awaited) => standing.awaited.push(*id),
                Some(Finding::Undecidable) => standing.undecidable = true,
                Some(Finding::Closed) => {}
            }
        }
        Ok(standing)
    }

    async fn refresh(
        &self,
        subject: &Subject,
        record: &Arc<Record>,
        intent: Option<&Intent>,
        client: &Client,
    ) -> Result<Seen, Failure> {
        let mut seen = Seen { record: Some(record.clone()), ..Seen::default() };
        let Some(contents) = record.contents.open() else { return Ok(seen) };
        let recorded = client.upgraded(subject, &contents.state).await?;
        let update = intent.filter(|intent| intent.operation == Operation::Update);
        seen.now = match self.request.offline {
            true => Some(recorded.clone()),
            false => match (client.read(subject, Locator::Record(&recorded)).await?, update) {
                (Presence::Found(found), _) => Some(found.state),
                // The update may have been a rename.
                (_, Some(update)) => match self.look_for(subject, update, client).await? {
                    Sighting::Landed(state) => Some(state),
                    _ => None,
                },
                _ => None,
            },
        };
        let inputs = seen.now.as_ref().map(|now| &now.inputs);
        let intended = update.and_then(|update| update.contents.open());
        seen.unfinished = record.status == Status::HalfMade
            || intended.is_some_and(|intended| Some(&intended.inputs) != inputs);
        let drifted = inputs != Some(&recorded.inputs) && intent.is_none() && !seen.unfinished;
        seen.drifted_from = drifted.then_some(recorded.inputs);
        self.engine.context.events.emit(Event::Refreshed(subject.address.clone()));
        Ok(seen)
    }
}

fn points_elsewhere(header: &Header, client: &Client) -> Failure {
    let (then, now) = (&header.provider, &client.reference);
    let shown = |location: &Option<String>| location.clone().unwrap_or_else(|| "no server".into());
    Failure::rejected(match then.source == now.source {
        true => format!(
            "provider `{}` points at {}, but state has its objects at {}",
            now.address,
            shown(&now.location),
            shown(&then.location)
        ),
        false => format!(
            "provider `{}` is {}, but its objects were made by {}",
            now.address, now.source, then.source
        ),
    })
    .with_help(format!(
        "Check the stage, the variables and the grants. If the same objects really are there now, run: \
         cofferdam state relocate {}",
        now.address
    ))
}
