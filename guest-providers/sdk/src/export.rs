//! What `export!` expands to.

use std::rc::Rc;

use crate::bindings::exports::cofferdam::provider::{functions, inventory, lifecycle, migration};
use crate::bindings::wire::{Document, Locator, Object, Page, Planned, Presence, SchemaOf, State};
pub use crate::runtime::Runtime;
use crate::wasi_host::WasiHost;
use crate::{Failure, Provider, Result, Subject, Write};

/// Owns a component's one runtime, since a static cannot be generic.
pub trait Exported {
    type Provider: Provider;
    fn with<T>(call: impl FnOnce(&mut Runtime<Self::Provider>) -> T) -> T;
}

/// A runtime on the real host.
pub fn runtime<P: Provider>() -> Runtime<P> {
    Runtime::new(Rc::new(WasiHost))
}

impl<E: Exported> lifecycle::Guest for E {
    fn describe() -> String {
        E::with(|runtime| runtime.describe())
    }

    fn schema(of: SchemaOf) -> Option<String> {
        E::with(|runtime| runtime.schema(of))
    }

    fn configure(settings: Document) -> Result<Option<String>> {
        E::with(|runtime| runtime.configure(settings))
    }

    fn check(subject: Subject, inputs: Document) -> Result<Document, Vec<Failure>> {
        E::with(|runtime| runtime.check(&subject, inputs))
    }

    fn diff(subject: Subject, before: Option<State>, inputs: Document) -> Result<Planned> {
        E::with(|runtime| runtime.diff(&subject, before, inputs))
    }

    fn foresee_delete(subject: Subject, before: State) -> Vec<Write> {
        E::with(|runtime| runtime.foresee_delete(&subject, before))
    }

    fn read(subject: Subject, locator: Locator) -> Result<Presence> {
        E::with(|runtime| runtime.read(&subject, locator))
    }

    fn reconcile(subject: Subject, before: Option<State>, inputs: Document) -> Result<Object> {
        E::with(|runtime| runtime.reconcile(&subject, before, inputs))
    }

    fn delete(subject: Subject, before: State) -> Result<()> {
        E::with(|runtime| runtime.delete(&subject, before))
    }
}

impl<E: Exported> functions::Guest for E {
    fn invoke(function: String, arguments: Document) -> Result<Document> {
        E::with(|runtime| runtime.invoke(&function, arguments))
    }
}

impl<E: Exported> inventory::Guest for E {
    fn enumerate(resource_type: String, cursor: Option<String>) -> Result<Page> {
        E::with(|runtime| runtime.enumerate(&resource_type, cursor.as_deref()))
    }
}

impl<E: Exported> migration::Guest for E {
    fn upgrade(resource_type: String, old: State) -> Result<State> {
        E::with(|runtime| runtime.upgrade(&resource_type, old))
    }
}
