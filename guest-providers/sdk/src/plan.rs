use std::collections::BTreeSet;

use serde_json::Value;

use crate::bindings::wire;
use crate::diff::changes;
use crate::{Change, Document, Path, Step, path};

/// A write that a call would make.
pub type Write = wire::Write;

impl Write {
    /// A request to this URL.
    pub fn http(method: &str, url: impl Into<String>) -> Self {
        Write::Http(wire::Request { method: method.into(), url: url.into() })
    }
}

/// What applying new inputs would do, as far as annotations tell. `Resource::plan` refines it.
pub struct Plan<'a> {
    /// The inputs and outputs before the change.
    before: Option<(&'a Document, &'a Document)>,
    inputs: &'a Document,
    changed: Vec<Path>,
    replacing: BTreeSet<Path>,
    outputs: Document,
    /// Whether a new generation could not exist beside this one. True unless the provider knows better.
    pub delete_first: bool,
    /// What `reconcile` would write. Leave out what depends on an unknown.
    pub writes: Vec<Write>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        before: Option<(&'a Document, &'a Document)>,
        inputs: &'a Document,
        unknown_outputs: Document,
    ) -> Self {
        let changed = before.map(|(old, _)| changes(old, inputs, &[])).unwrap_or_default();
        let outputs = match before {
            Some((_, outputs)) if changed.is_empty() => outputs.clone(),
            _ => unknown_outputs,
        };
        Plan {
            before,
            inputs,
            changed,
            replacing: BTreeSet::new(),
            outputs,
            delete_first: true,
            writes: Vec::new(),
        }
    }

    /// Whether a new object will be made, as the first or as a replacement.
    pub fn creates(&self) -> bool {
        self.before.is_none() || !self.replacing.is_empty()
    }

    /// Whether any part of this input differs, or may.
    pub fn changes(&self, keys: &[&str]) -> bool {
        self.before.is_none_or(|(old, _)| !changes(old, self.inputs, &path(keys)).is_empty())
    }

    /// Replaces the object if this input differs, or may.
    pub fn replace_if_changed(&mut self, keys: &[&str]) {
        self.treat_as_immutable(&path(keys));
    }

    /// Replaces the object, and gives this input as the reason.
    pub fn replace(&mut self, keys: &[&str]) {
        self.replacing.insert(path(keys));
    }

    /// Lets an immutable input change in place, as when only its spelling differs.
    pub fn update_in_place(&mut self, keys: &[&str]) {
        let place = path(keys);
        self.replacing.retain(|reason| !reason.starts_with(&place));
    }

    /// Updates the object even if this input reads the same, as when a write was left unfinished.
    pub fn update(&mut self, keys: &[&str]) {
        if !self.changes(keys) {
            self.changed.push(path(keys));
        }
    }

    /// Says that the object already satisfies this input, though it reads differently, as after an import.
    pub fn satisfied(&mut self, keys: &[&str]) {
        let place = path(keys);
        self.changed.retain(|changed| !changed.starts_with(&place));
    }

    /// Promises an output's value, so that what depends on it can be planned. It must come true.
    pub fn foretell(&mut self, output: &str, value: impl Into<Value>) {
        self.outputs.set(output, value);
    }

    /// Makes an output secret, as when it is derived from a secret input.
    pub fn secret_if(&mut self, secret: bool, output: &str) {
        self.outputs.secret.extend(secret.then(|| path(&[output])));
    }

    /// Promises that an update leaves this output alone. Call it after any replace rule.
    pub fn keep(&mut self, output: &str) {
        if let Some((_, outputs)) = self.before.filter(|_| !self.creates()) {
            self.outputs.copy_from(outputs, &path(&[output]));
        }
    }

    /// Promises that an update leaves every output alone. Call it after any replace rule.
    pub fn keep_all(&mut self) {
        if let Some((_, outputs)) = self.before.filter(|_| !self.creates()) {
            self.outputs = outputs.clone();
        }
    }

    /// What an import could not read is never a reason to destroy the object.
    pub(crate) fn treat_as_immutable(&mut self, place: &[Step]) {
        if let Some((old, _)) = self.before {
            let changed = changes(old, self.inputs, place);
            self.replacing.extend(changed.into_iter().filter(|reason| !old.is_unknown(reason)));
        }
    }

    pub(crate) fn finish(self) -> wire::Planned {
        let change = match self.before {
            None => Change::Create,
            Some(_) if !self.replacing.is_empty() => Change::Replace(self.replacing.into_iter().collect()),
            Some(_) if self.changed.is_empty() => Change::Same,
            Some(_) => Change::Update(self.changed),
        };
        let writes = if change == Change::Same { Vec::new() } else { self.writes };
        wire::Planned { change, delete_first: self.delete_first, outputs: self.outputs.to_wire(), writes }
    }
}
