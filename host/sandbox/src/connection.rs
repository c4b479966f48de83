//! A configured provider block: each of the engine's calls, with the capability that it gets.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use cofferdam_gate::{Call, Capability, Permit};
use cofferdam_model::{
    Checkpoint, Failure, Found, InstanceAddr, Locator, Object, ObjectState, Planned, Presence, Provider,
    ProviderAddr, ProviderSpec, Subject, Value, Write,
};

use crate::bindings::lifecycle;
use crate::component::Component;
use crate::convert::{self, Encoder, Unknowns};
use crate::imports::{Mount, Scope};
use crate::instance::{Instance, admit, call};
use crate::ledger::Ledger;
use crate::pool::Pool;
use crate::verdict::Fault;

/// Nobody reads more complaints than this about one resource.
const MOST_FAILURES: usize = 50;
/// `enumerate` would otherwise follow a guest's cursors for ever.
const MOST_PAGES: usize = 100_000;

pub(crate) struct Connection {
    component: Arc<Component>,
    permit: Arc<Permit>,
    ledger: Arc<Ledger>,
    address: ProviderAddr,
    settings: Value,
    location: Option<String>,
    /// Kept apart, so that no instance that serves a plan ever holds the capability to write.
    readers: Arc<Pool>,
    writers: Arc<Pool>,
}

impl Connection {
    pub async fn open(
        component: Arc<Component>,
        permit: Arc<Permit>,
        ledger: Arc<Ledger>,
        spec: &ProviderSpec,
    ) -> Result<Connection, Failure> {
        let mut connection = Connection {
            readers: Pool::new(&component.runtime.memory),
            writers: Pool::new(&component.runtime.memory),
            address: spec.address.clone(),
            settings: spec.settings.clone(),
            location: None,
            component,
            permit,
            ledger,
        };
        let (instance, location) = connection.configure().await?;
        connection.readers.put(instance);
        connection.location = location;
        Ok(connection)
    }

    async fn configure(&self) -> Result<(Box<Instance>, Option<String>), Failure> {
        let mut encoder = self.encoder();
        let settings = encoder.document(&self.settings)?;
        admit(&self.address, &self.ledger)?;
        let mut instance = self.component.instance_for(&self.address, &self.ledger).await?;
        instance.claim(self.address.clone(), self.permit.clone(), &self.ledger);
        let scope = Scope { assets: encoder.assets, ..Scope::pure("configure", None) };
        let reply = call!(instance, scope, lifecycle.call_configure(&settings));
        let location = instance.finish(reply, |location, decoder| decoder.text(location?))?;
        Ok((instance, location))
    }

    fn encoder(&self) -> Encoder {
        Encoder::new(self.component.runtime.limits.document)
    }

    /// The scope of a call, and an instance to serve it.
    async fn prepare(
        &self,
        name: &'static str,
        capability: Capability,
        address: Option<&InstanceAddr>,
        encoder: Encoder,
    ) -> Result<(Box<Instance>, Scope), Failure> {
        admit(&self.address, &self.ledger)?;
        let mounts: Vec<_> = match capability {
            Capability::None => Vec::new(),
            _ => self
                .permit
                .mounts(capability, &Call { name, address: address.cloned() })?
                .into_iter()
                .map(Mount::from)
                .collect(),
        };
        let pool = if capability == Capability::Write { &self.writers } else { &self.readers };
        // A guest asks for its folders only once, so a call with any needs an instance that has not.
        let instance = match mounts.is_empty().then(|| pool.take()).flatten() {
            Some(instance) => instance,
            None => Box::pin(self.configure()).await?.0,
        };
        Ok((instance, Scope { capability, mounts, assets: encoder.assets, ..Scope::pure(name, address) }))
    }

    /// One page of objects, and the cursor of the next.
    async fn page(
        &self,
        type_name: &str,
        cursor: Option<&str>,
    ) -> Result<(Vec<Found>, Option<String>), Failure> {
        let (mut instance, scope) = self.prepare("enumerate", Capability::Read, None, self.encoder()).await?;
        let reply = call!(instance, scope, inventory?.call_enumerate(type_name, cursor));
        let page = instance.finish(reply, |page, decoder| {
            let page = page?;
            decoder.admit(page.items.len() * size_of::<Found>())?;
            // As on import, nothing says what the write-only inputs are.
            let found = page.items.into_iter().map(|found| decoder.found(found, Unknowns::Allowed));
            Ok((found.collect::<Result<_, _>>()?, page.next))
        });
        self.readers.put(instance);
        page
    }
}

#[async_trait]
impl Provider for Connection {
    fn location(&self) -> Option<&str> {
        self.location.as_deref()
    }

    fn permits(&self, _: &Subject, write: &Write) -> Result<(), Failure> {
        self.permit.permits(write)
    }

    async fn check(&self, subject: &Subject, inputs: &Value) -> Result<Value, Vec<Failure>> {
        let mut encoder = self.encoder();
        let inputs = encoder.document(inputs).map_err(|failure| vec![failure])?;
        let prepared = self.prepare("check", Capability::None, Some(&subject.address), encoder).await;
        let (mut instance, scope) = prepared.map_err(|failure| vec![failure])?;
        let reply = call!(instance, scope, lifecycle.call_check(&convert::subject(subject), &inputs));
        let mut others = Vec::new();
        let checked = instance.finish(reply, |checked, decoder| match checked {
            Ok(inputs) => decoder.map(inputs, Unknowns::Allowed),
            Err(failures) => {
                let mut failures = failures.into_iter();
                let first = failures.next().ok_or_else(|| Fault::malformed("it fails without a reason"))?;
                others.extend(failures.take(MOST_FAILURES).map(convert::failure));
                decoder.admit(others.iter().map(convert::failure_cost).sum())?;
                Err(first.into())
            }
        });
        self.readers.put(instance);
        checked.map_err(|first| [first].into_iter().chain(others).collect())
    }

    async fn diff(
        &self,
        subject: &Subject,
        before: Option<&ObjectState>,
        inputs: &Value,
    ) -> Result<Planned, Failure> {
        let mut encoder = self.encoder();
        let before = before.map(|state| encoder.state(state)).transpose()?;
        let inputs = encoder.document(inputs)?;
        let (mut instance, scope) =
            self.prepare("diff", Capability::None, Some(&subject.address), encoder).await?;
        let subject = convert::subject(subject);
        let reply = call!(instance, scope, lifecycle.call_diff(&subject, before.as_ref(), &inputs));
        let planned = instance.finish(reply, |planned, decoder| decoder.planned(planned?));
        self.readers.put(instance);
        planned
    }

    async fn foresee_delete(&self, subject: &Subject, before: &ObjectState) -> Result<Vec<Write>, Failure> {
        let mut encoder = self.encoder();
        let before = encoder.state(before)?;
        let (mut instance, scope) =
            self.prepare("foresee-delete", Capability::None, Some(&subject.address), encoder).await?;
        let reply =
            call!(instance, scope, lifecycle.call_foresee_delete(&convert::subject(subject), &before));
        let writes = instance.finish(reply, |writes, decoder| decoder.writes(writes));
        self.readers.put(instance);
        writes
    }

    async fn read(&self, subject: &Subject, locator: Locator<'_>) -> Result<Presence, Failure> {
        let mut encoder = self.encoder();
        let (locator, unknowns) = match locator {
            Locator::Record(state) => {
                (lifecycle::Locator::ByRecord(encoder.state(state)?), Unknowns::as_in(&state.inputs))
            }
            Locator::Inputs(inputs) => {
                (lifecycle::Locator::ByInputs(encoder.document(inputs)?), Unknowns::Refused)
            }
            Locator::ImportId(id) => (lifecycle::Locator::ByImportId(id.to_owned()), Unknowns::Allowed),
        };
        let (mut instance, scope) =
            self.prepare("read", Capability::Read, Some(&subject.address), encoder).await?;
        let reply = call!(instance, scope, lifecycle.call_read(&convert::subject(subject), &locator));
        let presence = instance.finish(reply, |presence, decoder| {
            Ok(match presence? {
                lifecycle::Presence::Absent => Presence::Absent,
                lifecycle::Presence::Found(found) => {
                    Presence::Found(Box::new(decoder.found(found, unknowns)?))
                }
                lifecycle::Presence::Undiscoverable => Presence::Undiscoverable,
            })
        });
        self.readers.put(instance);
        presence
    }

    async fn reconcile(
        &self,
        subject: &Subject,
        before: Option<&ObjectState>,
        inputs: &Value,
        timeout: Option<Duration>,
        checkpoint: Arc<dyn Checkpoint>,
    ) -> Result<Object, Failure> {
        let mut encoder = self.encoder();
        let before = before.map(|state| encoder.state(state)).transpose()?;
        let inputs = encoder.document(inputs)?;
        let (mut instance, mut scope) =
            self.prepare("reconcile", Capability::Write, Some(&subject.address), encoder).await?;
        (scope.timeout, scope.checkpoint) = (timeout, Some(checkpoint));
        let subject = convert::subject(subject);
        let reply = call!(instance, scope, lifecycle.call_reconcile(&subject, before.as_ref(), &inputs));
        let object = instance.finish(reply, |object, decoder| decoder.object(object?));
        self.writers.put(instance);
        object
    }

    async fn delete(
        &self,
        subject: &Subject,
        before: &ObjectState,
        timeout: Option<Duration>,
    ) -> Result<(), Failure> {
        let mut encoder = self.encoder();
        let before = encoder.state(before)?;
        let (mut instance, mut scope) =
            self.prepare("delete", Capability::Write, Some(&subject.address), encoder).await?;
        scope.timeout = timeout;
        let reply = call!(instance, scope, lifecycle.call_delete(&convert::subject(subject), &before));
        let deleted = instance.finish(reply, |deleted, _| Ok(deleted?));
        self.writers.put(instance);
        deleted
    }

    async fn invoke(&self, address: &InstanceAddr, arguments: &Value) -> Result<Value, Failure> {
        let mut encoder = self.encoder();
        let arguments = encoder.document(arguments)?;
        let (mut instance, scope) = self.prepare("invoke", Capability::Read, Some(address), encoder).await?;
        let reply = call!(instance, scope, functions?.call_invoke(&address.block.type_name, &arguments));
        let result = instance.finish(reply, |result, decoder| decoder.map(result?, Unknowns::Refused));
        self.readers.put(instance);
        result
    }

    async fn enumerate(&self) -> Result<Vec<(Arc<str>, Found)>, Failure> {
        let mut listed = Vec::new();
        if self.component.inventory.is_none() {
            return Ok(listed);
        }
        let mut pages = 0;
        for type_name in &self.component.describe().await?.resources {
            let (type_name, mut cursor) = (Arc::<str>::from(&**type_name), None);
            loop {
                let (page, next) = self.page(&type_name, cursor.as_deref()).await?;
                pages += 1;
                if pages > MOST_PAGES {
                    let message =
                        format!("the provider `{}` lists more than {MOST_PAGES} pages", self.address);
                    return Err(Failure::rejected(message));
                }
                listed.extend(page.into_iter().map(|found| (type_name.clone(), found)));
                let Some(next) = next else { break };
                cursor = Some(next);
            }
        }
        Ok(listed)
    }

    async fn upgrade(&self, subject: &Subject, old: &ObjectState) -> Result<ObjectState, Failure> {
        let mut encoder = self.encoder();
        let (unknowns, old) = (Unknowns::as_in(&old.inputs), encoder.state(old)?);
        let (mut instance, scope) =
            self.prepare("upgrade", Capability::None, Some(&subject.address), encoder).await?;
        let reply = call!(instance, scope, migration?.call_upgrade(&subject.address.block.type_name, &old));
        let state = instance.finish(reply, |state, decoder| decoder.state(state?, unknowns));
        self.readers.put(instance);
        state
    }
}
