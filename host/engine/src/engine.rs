use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use cofferdam_model::{
    Events, Failure, InstanceId, ProviderAddr, ProviderSource, ProviderSpec, Providers, SchemaOf, Sealable,
    Secrets, State, Value,
};
use tokio::sync::{OnceCell, Semaphore, SemaphorePermit};

use crate::client::Client;

/// Plans and applies stacks against one set of providers. Clones share everything.
#[derive(Clone)]
pub struct Engine {
    pub(crate) context: Arc<Context>,
    clients: Arc<Mutex<BTreeMap<ClientKey, ClientCell>>>,
}

type ClientKey = (ProviderAddr, ProviderSource, Value);
type ClientCell = Arc<OnceCell<Result<Arc<Client>, Failure>>>;

pub(crate) struct Context {
    pub providers: Arc<dyn Providers>,
    pub events: Arc<dyn Events>,
    pub secrets: Arc<Secrets>,
    pub ambient: Arc<dyn Ambient>,
    pub parallelism: usize,
    slots: Semaphore,
    cancel: Cancel,
}

/// What an [`Engine`] is made from.
pub struct EngineOptions {
    pub providers: Arc<dyn Providers>,
    pub events: Arc<dyn Events>,
    /// Learns every secret that the engine meets.
    pub secrets: Arc<Secrets>,
    pub ambient: Arc<dyn Ambient>,
    /// The most calls in flight at once that can reach a server.
    pub parallelism: usize,
    pub cancel: Cancel,
}

/// Stops an apply from any thread. Clones share the switch.
#[derive(Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Lets the writes in flight finish and be recorded, and starts no more.
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The time and the randomness that the engine uses, so that a simulation can repeat them.
pub trait Ambient: Send + Sync {
    /// Seconds since 1970.
    fn now(&self) -> u64;

    fn new_id(&self) -> InstanceId;
}

/// The real clock and random source.
pub struct System;

impl Ambient for System {
    fn now(&self) -> u64 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs())
    }

    fn new_id(&self) -> InstanceId {
        InstanceId::random()
    }
}

/// What a step gives: several inputs can be wrong at once.
pub(crate) type Outcome<T> = Result<T, Failures>;

/// Empty if the cause is reported elsewhere.
#[derive(Default)]
pub(crate) struct Failures(pub Vec<Failure>);

impl From<Failure> for Failures {
    fn from(failure: Failure) -> Self {
        Failures(vec![failure])
    }
}

impl Engine {
    pub fn new(options: EngineOptions) -> Self {
        let EngineOptions { providers, events, secrets, ambient, parallelism, cancel } = options;
        let slots = Semaphore::new(parallelism);
        let context = Context { providers, events, secrets, ambient, parallelism, slots, cancel };
        Engine { context: Arc::new(context), clients: Arc::default() }
    }

    /// The provider that `spec` describes, or `None` while its settings are unknown.
    pub(crate) async fn connect_if_known(&self, spec: &ProviderSpec) -> Outcome<Option<Arc<Client>>> {
        let settings = self.conform_settings(spec).await?;
        if settings.contains_unknown() {
            return Ok(None);
        }
        Ok(Some(self.connect(&ProviderSpec { settings, ..spec.clone() }).await?))
    }

    pub(crate) async fn conform_settings(&self, spec: &ProviderSpec) -> Outcome<Value> {
        let schema = self.context.providers.schema(&spec.source, &SchemaOf::Settings).await?;
        let settings = self.context.secrets.conceal(&spec.settings.without_origins());
        Ok(self.context.secrets.conceal(&schema.inputs.conform(&settings).map_err(Failures)?))
    }

    /// Takes settings that have been conformed before, as those in a record or a step have.
    pub(crate) async fn connect(&self, spec: &ProviderSpec) -> Result<Arc<Client>, Failure> {
        let key = (spec.address.clone(), spec.source.clone(), spec.settings.clone());
        let cell = locked(&self.clients).entry(key).or_default().clone();
        cell.get_or_init(|| Client::connect(self.context.clone(), spec.clone())).await.clone()
    }

    pub(crate) fn learn_secrets(&self, state: &State) {
        let records = state.records.values().filter_map(|record| record.contents.open());
        let intents = state.intents.values().filter_map(|intent| intent.contents.open());
        (records.flat_map(Sealable::values))
            .chain(intents.flat_map(Sealable::values))
            .chain(state.outputs.values().filter_map(|output| output.open()))
            .for_each(|value| self.context.secrets.learn(value));
    }
}

impl Context {
    pub async fn slot(&self) -> SemaphorePermit<'_> {
        self.slots.acquire().await.expect("the semaphore is never closed")
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_requested()
    }
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no holder panics")
}
