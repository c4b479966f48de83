//! Routes the contract's calls to a provider's types, in a component and in tests alike.

use std::rc::Rc;

use serde_json::json;

use crate::adapter::{AnyResource, Record};
use crate::bindings::wire;
use crate::{
    Catalog, Context, Document, Failure, FailureKind, Host, Need, Provider, Result, Subject, Write, schema,
};

/// One instance of a provider.
pub struct Runtime<P> {
    catalog: Catalog<P>,
    provider: Option<P>,
    host: Rc<dyn Host>,
}

impl<P: Provider> Runtime<P> {
    pub(crate) fn new(host: Rc<dyn Host>) -> Self {
        Runtime { catalog: P::catalog(), provider: None, host }
    }

    pub(crate) fn describe(&self) -> String {
        let (mut http, mut dirs) = (Vec::new(), Vec::new());
        for need in P::NEEDS {
            match need {
                Need::Http { origin, paths, methods, reason } => {
                    http.push(
                        json!({"origin": origin, "paths": paths, "methods": methods, "reason": reason}),
                    );
                }
                Need::Dir { path, write, reason } => {
                    dirs.push(json!({"path": path, "write": write, "reason": reason}))
                }
            }
        }
        let description = json!({
            "name": P::NAME,
            "version": P::VERSION,
            "description": P::DESCRIPTION,
            "resources": names(&self.catalog.resources),
            "data_sources": names(&self.catalog.data_sources),
            "capabilities": {"http": http, "dirs": dirs},
        });
        description.to_string()
    }

    pub(crate) fn schema(&self, of: wire::SchemaOf) -> Option<String> {
        Some(match of {
            wire::SchemaOf::Settings => {
                schema::describe(1, schema::of::<P::Settings>(), json!({"type": "object"}))
            }
            wire::SchemaOf::ResourceType(name) => self.resource(&name).ok()?.schema(),
            wire::SchemaOf::DataSource(name) => (named(&self.catalog.data_sources, &name).ok()?.schema)(),
        })
    }

    pub(crate) fn configure(&mut self, settings: wire::Document) -> Result<Option<String>> {
        Ok(self.provider.insert(P::configure(known(settings)?.typed()?)?).location())
    }

    pub(crate) fn check(
        &self,
        subject: &Subject,
        inputs: wire::Document,
    ) -> Result<wire::Document, Vec<Failure>> {
        let checked = || {
            let mut inputs = Document::from_wire(inputs)?;
            let failures =
                self.call(subject, &Document::default(), |resource, cx| Ok(resource.check(cx, &mut inputs)))?;
            Ok(if failures.is_empty() { Ok(inputs.to_wire()) } else { Err(failures) })
        };
        checked().map_err(|failure: Failure| vec![failure])?
    }

    pub(crate) fn diff(
        &self,
        subject: &Subject,
        before: Option<wire::State>,
        inputs: wire::Document,
    ) -> Result<wire::Planned> {
        let before = before.map(Record::from_wire).transpose()?;
        self.call(subject, &Document::from_wire(inputs)?, |resource, cx| resource.diff(cx, before.as_ref()))
    }

    /// A record that cannot be read foresees nothing; `delete` reports it.
    pub(crate) fn foresee_delete(&self, subject: &Subject, before: wire::State) -> Vec<Write> {
        Record::from_wire(before)
            .and_then(|before| {
                self.call(subject, &before.inputs, |resource, cx| resource.foresee_delete(cx, &before))
            })
            .unwrap_or_default()
    }

    pub(crate) fn read(&self, subject: &Subject, locator: wire::Locator) -> Result<wire::Presence> {
        match locator {
            wire::Locator::ByRecord(state) => {
                let record = Record::from_wire(state)?;
                self.call(subject, &record.inputs, |resource, cx| resource.read(cx, &record))
            }
            wire::Locator::ByInputs(inputs) => {
                self.call(subject, &known(inputs)?, |resource, cx| resource.find(cx))
            }
            wire::Locator::ByImportId(id) => {
                self.call(subject, &Document::default(), |resource, cx| resource.import(cx, &id))
            }
        }
    }

    pub(crate) fn reconcile(
        &self,
        subject: &Subject,
        before: Option<wire::State>,
        inputs: wire::Document,
    ) -> Result<wire::Object> {
        let before = before.map(Record::from_wire).transpose()?;
        self.call(subject, &known(inputs)?, |resource, cx| resource.reconcile(cx, before.as_ref()))
    }

    pub(crate) fn delete(&self, subject: &Subject, before: wire::State) -> Result<()> {
        let before = Record::from_wire(before)?;
        self.call(subject, &before.inputs, |resource, cx| resource.delete(cx, &before))
    }

    pub(crate) fn invoke(&self, name: &str, arguments: wire::Document) -> Result<wire::Document> {
        let source = named(&self.catalog.data_sources, name)?;
        Ok((source.read)(&self.context(&type_only(name), &known(arguments)?)?)?.to_wire())
    }

    pub(crate) fn enumerate(&self, name: &str, cursor: Option<&str>) -> Result<wire::Page> {
        self.call(&type_only(name), &Document::default(), |resource, cx| resource.enumerate(cx, cursor))
    }

    pub(crate) fn upgrade(&self, name: &str, old: wire::State) -> Result<wire::State> {
        self.resource(name)?.upgrade(old)
    }

    fn call<T>(
        &self,
        subject: &Subject,
        inputs: &Document,
        call: impl FnOnce(&dyn AnyResource<P>, &Context<P>) -> Result<T>,
    ) -> Result<T> {
        call(self.resource(&subject.resource_type)?, &self.context(subject, inputs)?)
    }

    fn resource(&self, name: &str) -> Result<&dyn AnyResource<P>> {
        Ok(named(&self.catalog.resources, name)?.as_ref())
    }

    fn context<'a>(&'a self, subject: &'a Subject, inputs: &'a Document) -> Result<Context<'a, P>> {
        let provider =
            self.provider.as_ref().ok_or_else(|| Failure::rejected("the provider is not configured"))?;
        Ok(Context { provider, subject, host: &*self.host, inputs })
    }
}

fn names<T>(entries: &[(&'static str, T)]) -> Vec<&'static str> {
    entries.iter().map(|(name, _)| *name).collect()
}

fn named<'a, T>(entries: &'a [(&'static str, T)], wanted: &str) -> Result<&'a T> {
    let entry = entries.iter().find(|(name, _)| *name == wanted).map(|(_, entry)| entry);
    entry.ok_or_else(|| Failure::rejected(format!("the provider has no type named `{wanted}`")))
}

/// An unknown would otherwise be taken for a field that was left out.
fn known(document: wire::Document) -> Result<Document> {
    match document.unknown.first() {
        Some(place) => Err(Failure {
            path: Some(place.clone()),
            ..Failure::new(FailureKind::UnknownInput, "this value is not known yet")
        }),
        None => Document::from_wire(document),
    }
}

pub(crate) fn type_only(name: &str) -> Subject {
    let none = String::new;
    Subject {
        resource_type: name.into(),
        stack: none(),
        stage: none(),
        address: none(),
        instance_id: none(),
        marker: none(),
    }
}
