//! The three writes. Each has its intent durable before it is sent, and its result recorded after.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use cofferdam_model::{
    Activity, Checkpoint, Contents, Diagnostic, Entry, Event, Failure, FailureKind, Guarded, Header,
    InstanceAddr, Intended, Intent, Object, ObjectState, Operation, Origins, Record, Sealable, Status, Task,
    Value,
};

use super::Applier;
use crate::client::Client;
use crate::engine::{Failures, Outcome};
use crate::instance::generations_collide;

/// How long a write that got no answer is expected to be able to land, unless `timeouts` says.
const LANDING_TIME: Duration = Duration::from_secs(20 * 60);

/// A create or an update.
pub(super) struct Reconcile {
    pub applier: Arc<Applier>,
    pub client: Arc<Client>,
    pub header: Header,
    pub inputs: Value,
    /// The object to update.
    pub before: Option<ObjectState>,
    /// The generation that stays until this one exists.
    pub replaces: Option<Arc<Record>>,
    pub timeout: Option<Duration>,
}

impl Reconcile {
    pub async fn run(self) -> Outcome<ObjectState> {
        let this = Arc::new(self);
        let Reconcile { applier, client, header, inputs, before, replaces, timeout } = &*this;
        let (operation, activity) = match before {
            Some(_) => (Operation::Update, Activity::Update),
            None => {
                (Operation::Create { replaces: replaces.as_ref().map(|old| old.header.id) }, Activity::Create)
            }
        };
        let subject = applier.subject(&header.address, header.id);
        let intent = applier.intent(client, header, operation, inputs, *timeout).await?;
        this.anticipate_edges();
        let write = async {
            let object = client.reconcile(&subject, before.as_ref(), inputs, *timeout, this.clone()).await?;
            this.record(&object, Status::Complete).await
        };
        let state = applier.journaled(intent, activity, write, identity_of).await?;
        applier.count(|summary| if before.is_some() { summary.change += 1 } else { summary.add += 1 });
        Ok(state)
    }

    /// An update that is cut off may have landed, so from its start the record depends on both what
    /// it used and what it is about to use.
    fn anticipate_edges(&self) {
        let ledger = &self.applier.ledger;
        let Some(record) =
            ledger.record(self.header.id).filter(|record| record.header.edges != self.header.edges)
        else {
            return;
        };
        let mut record = Record::clone(&record);
        let edges = &mut record.header.edges;
        edges.after = Origins::union(self.header.edges.origins().chain([&edges.after]).cloned());
        drop(ledger.write(vec![Entry::Put(Arc::new(record))]));
    }

    async fn record(&self, object: &Object, status: Status) -> Result<ObjectState, Failure> {
        let state = self.client.state(&self.header.address, &self.inputs, object).await;
        let state = state.map_err(|failure| Failure { kind: FailureKind::Uncertain, ..failure })?;
        let old = self.replaces.as_ref().and_then(|old| old.contents.open());
        if let Some(old) = old.filter(|old| old.state.object.identity == state.object.identity) {
            return Err(generations_collide(&old.state));
        }
        let contents = Contents { settings: self.client.spec.settings.clone(), state: state.clone() };
        self.applier.ledger.put_current(Record::new(self.header.clone(), status, contents));
        Ok(state)
    }
}

#[async_trait]
impl Checkpoint for Reconcile {
    async fn record(&self, object: Object) -> Result<(), Diagnostic> {
        Reconcile::record(self, &object, Status::HalfMade).await?;
        self.applier.ledger.write(Vec::new()).await
    }
}

fn identity_of(state: &ObjectState) -> Option<Arc<str>> {
    state.object.readable_identity().map(Arc::from)
}

impl Applier {
    pub(super) async fn delete(&self, record: &Record, client: &Client) -> Outcome<()> {
        let header = &record.header;
        let Some(contents) = record.contents.open() else {
            return Err(Failure::rejected("its record is sealed").into());
        };
        let timeout = header.options.delete_timeout_ms.map(Duration::from_millis);
        let activity = if record.is_retired() { Activity::DeleteRetired } else { Activity::Delete };
        let intent = self.intent(client, header, Operation::Delete, &Value::null(), timeout).await?;
        let write = async {
            client.delete(&self.subject(&header.address, header.id), &contents.state, timeout).await?;
            self.ledger.end(header.id, Entry::Remove(header.id));
            Ok(())
        };
        self.journaled(intent, activity, write, |()| None).await?;
        self.count(|summary| summary.destroy += 1);
        Ok(())
    }

    async fn intent(
        &self,
        client: &Client,
        header: &Header,
        operation: Operation,
        inputs: &Value,
        timeout: Option<Duration>,
    ) -> Result<Intent, Failure> {
        let schema_version = client.schema(&header.address).await?.version;
        let intended =
            Intended { settings: client.spec.settings.clone(), schema_version, inputs: inputs.clone() };
        if intended.holds_secret() {
            self.ledger.store.prepare_sealing()?;
        }
        let expires = self.engine.context.ambient.now() + timeout.unwrap_or(LANDING_TIME).as_secs() + 1;
        Ok(Intent { header: header.clone(), operation, expires, contents: Guarded::Open(intended) })
    }

    /// Runs `write`, which records its own success, once `intent` is durable.
    async fn journaled<T>(
        &self,
        intent: Intent,
        activity: Activity,
        write: impl Future<Output = Result<T, Failure>>,
        identity: impl FnOnce(&T) -> Option<Arc<str>>,
    ) -> Outcome<T> {
        let context = &self.engine.context;
        let _slot = context.slot().await;
        if context.is_cancelled() {
            return Err(Failures::default());
        }
        let (id, address) = (intent.header.id, intent.header.address.clone());
        let earlier = self.ledger.read(|state| state.intents.get(&id).cloned());
        // The apply reports a failed store once, at its end.
        self.ledger.write(vec![Entry::Intend(Arc::new(intent))]).await.map_err(|_| Failures::default())?;
        let mut failure = match self.reported(&address, activity, write, identity).await {
            Ok(result) => return Ok(result),
            Err(failure) => failure,
        };
        if failure.kind == FailureKind::Uncertain {
            let note =
                "The write may have taken effect. That doubt is recorded, and the next run will check.";
            failure.help = Some(failure.help.map_or(note.into(), |help| format!("{help}\n{note}")));
        } else if self.ledger.read(|state| state.intents.contains_key(&id)) {
            // This write changed nothing, which says nothing about an earlier one that was cut off.
            drop(self.ledger.write(vec![earlier.map_or(Entry::Resolve(id), Entry::Intend)]));
        }
        Err(failure.into())
    }

    /// Runs `work` between the events of its start and its end.
    pub(super) async fn reported<T>(
        &self,
        address: &InstanceAddr,
        activity: Activity,
        work: impl Future<Output = Result<T, Failure>>,
        identity: impl FnOnce(&T) -> Option<Arc<str>>,
    ) -> Result<T, Failure> {
        let (events, started) = (&self.engine.context.events, Instant::now());
        let task = Task { address: address.clone(), activity };
        events.emit(Event::TaskStarted(task.clone()));
        let result = work.await;
        events.emit(match &result {
            Ok(result) => {
                Event::TaskFinished { task, elapsed: started.elapsed(), identity: identity(result) }
            }
            Err(_) => Event::TaskFailed { task, elapsed: started.elapsed() },
        });
        result
    }
}
