//! A configured provider as the engine calls it: transient failures are retried, and whatever comes
//! back has its secrets marked, whether or not the provider kept the marks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use cofferdam_model::{
    BlockAddr, Checkpoint, Failure, FailureKind, Found, InstanceAddr, Locator, Mode, Object, ObjectState,
    Planned, Presence, Provider, ProviderRef, ProviderSpec, Schema, SchemaOf, Subject, Value,
};
use sha2::{Digest, Sha256};

use crate::engine::{Context, Failures, Outcome};

/// The waits between tries of a call that failed for a passing reason.
const BACKOFF_MS: [u64; 4] = [50, 200, 500, 1250];

pub(crate) struct Client {
    pub spec: Arc<ProviderSpec>,
    pub reference: Arc<ProviderRef>,
    pub provider: Arc<dyn Provider>,
    context: Arc<Context>,
    /// Set when a call has used up its retries, until one succeeds. Without it, a server that is
    /// down would cost the whole backoff once for each resource.
    given_up: AtomicBool,
}

pub(crate) fn schema_of(block: &BlockAddr) -> SchemaOf {
    match block.mode {
        Mode::Managed => SchemaOf::Resource(block.type_name.clone()),
        Mode::Data => SchemaOf::DataSource(block.type_name.clone()),
    }
}

impl Client {
    pub async fn connect(context: Arc<Context>, spec: ProviderSpec) -> Result<Arc<Client>, Failure> {
        let provider = context.providers.connect(&spec).await?;
        // A location is stored in the clear.
        let location = provider.location().map(|location| match context.secrets.hide(location) == location {
            true => location.to_owned(),
            false => location_digest(location),
        });
        let reference =
            Arc::new(ProviderRef { address: spec.address.clone(), source: spec.source.clone(), location });
        Ok(Arc::new(Client {
            spec: Arc::new(spec),
            reference,
            provider,
            context,
            given_up: AtomicBool::new(false),
        }))
    }

    /// Whether a record made through `recorded` is one of this provider's objects.
    pub fn reaches(&self, recorded: &ProviderRef) -> bool {
        let (now, then) = (self.provider.location(), recorded.location.as_deref());
        recorded.source == self.spec.source && (now == then || now.map(location_digest).as_deref() == then)
    }

    pub async fn schema(&self, address: &InstanceAddr) -> Result<Arc<Schema>, Failure> {
        self.context.providers.schema(&self.spec.source, &schema_of(&address.block)).await
    }

    /// What the user wrote, made to fit the schema.
    pub async fn conform(&self, address: &InstanceAddr, inputs: &Value) -> Outcome<Value> {
        let inputs = self.context.secrets.conceal(&inputs.without_origins());
        let inputs = self.schema(address).await?.inputs.conform(&inputs).map_err(Failures)?;
        self.context.secrets.learn(&inputs);
        Ok(inputs)
    }

    pub async fn check(&self, subject: &Subject, inputs: &Value) -> Outcome<Value> {
        let inputs = self.conform(&subject.address, inputs).await?;
        let checked = self.provider.check(subject, &inputs).await.map_err(Failures)?;
        if checked.contains_unknown() && !inputs.contains_unknown() {
            return Err(self.broke_contract("`check` made known inputs unknown").into());
        }
        Ok(self.context.secrets.conceal(&checked.secret_like(&inputs)))
    }

    pub async fn diff(
        &self,
        subject: &Subject,
        before: Option<&ObjectState>,
        inputs: &Value,
    ) -> Result<Planned, Failure> {
        let planned = self.provider.diff(subject, before, inputs).await?;
        let schema = self.schema(&subject.address).await?;
        Ok(Planned { outputs: self.conceal_outputs(&schema, &planned.outputs), ..planned })
    }

    pub async fn read(&self, subject: &Subject, locator: Locator<'_>) -> Result<Presence, Failure> {
        let _slot = self.context.slot().await;
        let mut found = match self.retrying(|| self.provider.read(subject, locator)).await? {
            Presence::Found(found) => found,
            Presence::Undiscoverable if !matches!(locator, Locator::Inputs(_)) => {
                return Err(self.broke_contract("`read` could not tell whether an object exists"));
            }
            presence => return Ok(presence),
        };
        let state = &mut found.state;
        match locator {
            Locator::Record(record) => {
                state.inputs = state.inputs.secret_like(&record.inputs);
                state.object.outputs = state.object.outputs.secret_like(&record.object.outputs);
            }
            Locator::Inputs(inputs) => state.inputs = state.inputs.secret_like(inputs),
            Locator::ImportId(_) => {}
        }
        if state.inputs.contains_unknown() && !matches!(locator, Locator::ImportId(_)) {
            return Err(self.broke_contract("`read` gave unknown inputs"));
        }
        *state = self.state(&subject.address, &state.inputs, &state.object).await?;
        Ok(Presence::Found(found))
    }

    /// The caller holds a slot, since the intent must not be written long before the call.
    pub async fn reconcile(
        &self,
        subject: &Subject,
        before: Option<&ObjectState>,
        inputs: &Value,
        timeout: Option<Duration>,
        checkpoint: Arc<dyn Checkpoint>,
    ) -> Result<Object, Failure> {
        self.retrying(|| self.provider.reconcile(subject, before, inputs, timeout, checkpoint.clone())).await
    }

    /// The caller holds a slot.
    pub async fn delete(
        &self,
        subject: &Subject,
        before: &ObjectState,
        timeout: Option<Duration>,
    ) -> Result<(), Failure> {
        self.retrying(|| self.provider.delete(subject, before, timeout)).await
    }

    pub async fn invoke(&self, address: &InstanceAddr, arguments: &Value) -> Result<Value, Failure> {
        let _slot = self.context.slot().await;
        let result = self.retrying(|| self.provider.invoke(address, arguments)).await?;
        Ok(self.conceal_outputs(&*self.schema(address).await?, &result))
    }

    pub async fn enumerate(&self) -> Result<Vec<(Arc<str>, Found)>, Failure> {
        let _slot = self.context.slot().await;
        self.retrying(|| self.provider.enumerate()).await
    }

    /// A record's state in the schema version that the provider has now.
    pub async fn upgraded(&self, subject: &Subject, state: &ObjectState) -> Result<ObjectState, Failure> {
        if !self.is_outdated(&subject.address, state.schema_version).await? {
            return Ok(state.clone());
        }
        let upgraded = self.provider.upgrade(subject, state).await?;
        self.state(&subject.address, &upgraded.inputs.secret_like(&state.inputs), &upgraded.object).await
    }

    /// Fails for a version that is newer than the provider's.
    pub async fn is_outdated(&self, address: &InstanceAddr, version: u32) -> Result<bool, Failure> {
        let current = self.schema(address).await?.version;
        if version > current {
            let (source, kind) = (&self.spec.source, &address.block.type_name);
            return Err(Failure::rejected(format!(
                "state holds version {version} of `{kind}`, but {source} only knows version {current}"
            ))
            .with_help("Use the newer provider that wrote this state.".to_owned()));
        }
        Ok(version < current)
    }

    /// An object and its inputs as they are stored.
    pub async fn state(
        &self,
        address: &InstanceAddr,
        inputs: &Value,
        object: &Object,
    ) -> Result<ObjectState, Failure> {
        let (schema, secrets) = (self.schema(address).await?, &self.context.secrets);
        let inputs = secrets.conceal(&schema.inputs.mark_secrets(inputs));
        let outputs = self.conceal_outputs(&schema, &object.outputs);
        let notes = object.notes.as_ref().map(|notes| secrets.conceal(notes));
        let object = Object { identity: secrets.conceal(&object.identity), outputs, notes };
        Ok(ObjectState { schema_version: schema.version, inputs, object })
    }

    fn conceal_outputs(&self, schema: &Schema, outputs: &Value) -> Value {
        self.context.secrets.conceal(&schema.outputs.mark_secrets(outputs))
    }

    pub fn broke_contract(&self, how: &str) -> Failure {
        Failure::rejected(format!("provider `{}` broke its contract: {how}", self.spec.address))
            .with_help(format!("This is a fault in {}. Report it to its authors.", self.spec.source))
    }

    async fn retrying<T, F>(&self, call: impl Fn() -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let mut waits = BACKOFF_MS.into_iter();
        loop {
            let result = call().await;
            let transient = result.as_ref().is_err_and(|failure| failure.kind == FailureKind::Transient);
            let patient = transient && !self.given_up.load(Ordering::Relaxed) && !self.context.is_cancelled();
            match waits.next().filter(|_| patient) {
                Some(wait) => tokio::time::sleep(Duration::from_millis(wait)).await,
                None => {
                    self.given_up.store(transient, Ordering::Relaxed);
                    return result;
                }
            }
        }
    }
}

fn location_digest(location: &str) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(location)))
}
