//! Turns entries into frames.

use std::sync::{Arc, Mutex};

use cofferdam_model::{Diagnostic, Entry, Guarded, Header, MAX_DEPTH, OriginKind, Origins, State, StateId};
use foldhash::HashSet;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use super::contents::Values;
use super::row::{Form, Key, Kind, Row, write_json};
use super::{Checksum, Details, Ledger, Log};
use crate::data_key::{DataKey, WrappedKey};
use crate::{Actor, Counts, Keyring, Run};

/// Gets a state's data key when it is first needed.
pub(crate) struct Sealer {
    keyring: Arc<Keyring>,
    stored: Option<WrappedKey>,
    stored_is_in_use: bool,
    key: Mutex<Option<Arc<DataKey>>>,
}

impl Sealer {
    pub fn new(keyring: Arc<Keyring>, stored: Option<WrappedKey>, stored_is_in_use: bool) -> Self {
        Sealer { keyring, stored, stored_is_in_use, key: Mutex::default() }
    }

    /// Seals with `key`, whether or not the keyring could unwrap it.
    pub fn with_key(keyring: Arc<Keyring>, key: DataKey) -> Self {
        let stored = Some(key.wrapped.clone());
        Sealer { keyring, stored, stored_is_in_use: true, key: Mutex::new(Some(Arc::new(key))) }
    }

    pub fn key(&self) -> Result<Arc<DataKey>, Diagnostic> {
        let mut slot = self.key.lock().expect("no holder panics");
        if let Some(key) = &*slot {
            return Ok(key.clone());
        }
        let key = match self.stored.as_ref().map(|wrapped| DataKey::unwrap(wrapped, &self.keyring)) {
            Some(Ok(key)) => key,
            Some(Err(error)) if self.stored_is_in_use => return Err(error),
            // A lost key that seals nothing any more must not bar new secrets.
            _ => DataKey::generate(&self.keyring.public_keys()?)?,
        };
        Ok(slot.insert(Arc::new(key)).clone())
    }
}

/// Gathers entries into the next frame of one run.
pub(crate) struct Encoder {
    pub ledger: Ledger,
    pub sealer: Arc<Sealer>,
    run: Run,
    key: Option<Arc<DataKey>>,
    frame: Vec<u8>,
    /// Scratch space, kept to spare an allocation for each row.
    body: Vec<u8>,
}

impl Encoder {
    pub fn new(ledger: Ledger, id: StateId, actor: Actor, keyring: Arc<Keyring>) -> Result<Self, Diagnostic> {
        let (number, serial) = match &ledger.last_run {
            None => (1, 0),
            Some(last) if last.state == id => (last.number + 1, last.serial),
            Some(last) => {
                return Err(Diagnostic::error(format!("the stored state is {}, not {id}", last.state))
                    .with_help("Plan again."));
            }
        };
        let sealer = Arc::new(Sealer::new(keyring, ledger.wrapped_key.clone(), ledger.holds_sealed()));
        let run = Run { number, state: id, serial, actor, counts: Counts::default() };
        Ok(Encoder { ledger, sealer, run, key: None, frame: Vec::new(), body: Vec::new() })
    }

    /// A log that holds `state` and nothing else, as written by `actor` after the runs in `history`.
    pub fn whole(state: &State, history: Vec<Run>, actor: Actor, sealer: Sealer) -> Result<Log, Diagnostic> {
        let counts = Counts { put: state.records.len() as u64, ..Counts::default() };
        let number = history.len() as u64 + 1;
        let run = Run { number, state: state.id, serial: state.serial, actor, counts };
        let (mut ledger, sealer) = (Ledger::default(), Arc::new(sealer));
        ledger.wrapped_key = sealer.stored.clone();
        let mut encoder = Encoder { ledger, sealer, run, key: None, frame: Vec::new(), body: Vec::new() };
        if let Some(wrapped) = encoder.sealer.stored.clone() {
            encoder.bare_row(Key::DATA_KEY, &wrapped);
        }
        let outputs =
            state.outputs.iter().map(|(name, value)| Entry::Output(name.clone(), Some(value.clone())));
        (state.released.iter().copied().map(Entry::Release))
            .chain(state.records.values().cloned().map(Entry::Put))
            .chain(state.intents.values().cloned().map(Entry::Intend))
            .chain(outputs)
            .try_for_each(|entry| encoder.entry(&entry))?;
        for (number, run) in (1..).zip(history.into_iter().chain([encoder.run.clone()])) {
            encoder.bare_row(Key(Kind::Run, number.into()), &Run { number, ..run });
        }
        let log = Log { checksum: Checksum::default().then(&encoder.frame), frames: vec![encoder.frame] };
        Ok(log.replay().map_err(|unreadable| unreadable.explain("memory"))?.snapshot())
    }

    /// The state's serial after the entries so far.
    pub fn serial(&self) -> u64 {
        self.run.serial
    }

    /// Adds all of the entries or none. After an error the frame so far can be taken, but the ledger is
    /// ahead of it, so nothing more may be added.
    pub fn add(&mut self, entries: &[Entry]) -> Result<(), Diagnostic> {
        let start = self.frame.len();
        entries.iter().try_for_each(|entry| self.entry(entry)).inspect_err(|_| self.frame.truncate(start))?;
        entries.iter().for_each(|entry| self.run.count(entry));
        Ok(())
    }

    pub fn pending_bytes(&self) -> usize {
        self.frame.len()
    }

    /// `None` if there is nothing to commit.
    pub fn take_frame(&mut self) -> Option<Vec<u8>> {
        if self.frame.is_empty() {
            return None;
        }
        self.body.clear();
        write_json(&mut self.body, &self.run);
        self.row(Key(Kind::Run, self.run.number.into()), Form::Bare, []);
        let next = Vec::with_capacity(self.frame.len());
        Some(std::mem::replace(&mut self.frame, next))
    }

    fn entry(&mut self, entry: &Entry) -> Result<(), Diagnostic> {
        let output = |name: &str| Key(Kind::Output, xxh3_128(name.as_bytes()));
        match entry {
            Entry::Put(record) => {
                let details = (record.status, &record.identity);
                self.instance(Kind::Record, &record.header, details, &record.contents)?;
            }
            Entry::Intend(intent) => {
                let details = (intent.operation, intent.expires);
                self.instance(Kind::Intent, &intent.header, details, &intent.contents)?;
            }
            Entry::Resolve(id) => self.drop_row(Key(Kind::Intent, id.0)),
            Entry::Remove(id) => self.drop_row(Key(Kind::Record, id.0)),
            Entry::Release(id) => {
                self.drop_row(Key(Kind::Record, id.0));
                self.row(Key(Kind::Released, id.0), Form::Bare, []);
            }
            Entry::Output(name, None) => self.drop_row(output(name)),
            Entry::Output(name, Some(value)) => {
                let form = self.prepare(value)?;
                self.body.clear();
                write_json(&mut self.body, name);
                self.values(output(name), form, value);
                self.row(output(name), form, []);
            }
        }
        Ok(())
    }

    fn instance(
        &mut self,
        kind: Kind,
        header: &Header,
        of: impl Serialize,
        contents: &Guarded<impl Values>,
    ) -> Result<(), Diagnostic> {
        let key = Key(kind, header.id.0);
        let form = self.prepare(contents).map_err(|error| error.about(&header.address))?;
        header.edges.origins().for_each(|origins| self.origins(origins));
        let inputs = header.edges.inputs.iter().map(|(path, _)| path).collect();
        self.body.clear();
        write_json(&mut self.body, &header.address);
        write_json(&mut self.body, &header.provider);
        write_json(&mut self.body, &Details { options: header.options, inputs, of });
        self.values(key, form, contents);
        self.row(key, form, header.edges.origins().map(Origins::id));
        Ok(())
    }

    /// Writes the nodes that are not stored yet.
    fn origins(&mut self, origins: &Origins) {
        let key = |node: &Origins| match node.kind() {
            OriginKind::Scope(_) => Key(Kind::Scope, node.id()),
            OriginKind::Union(_) => Key(Kind::Union, node.id()),
            OriginKind::OrderOnly(_) => Key(Kind::OrderOnly, node.id()),
        };
        let mut seen = HashSet::default();
        for node in origins.walk(|node| !self.ledger.has(key(node)) && seen.insert(node.id())) {
            self.body.clear();
            if let OriginKind::Scope(scope) = node.kind() {
                write_json(&mut self.body, scope);
            }
            self.row(key(node), Form::Bare, node.members().iter().map(Origins::id));
        }
    }

    /// Decides how values are stored. The data key goes into the frame before the first that it seals.
    fn prepare(&mut self, contents: &Guarded<impl Values>) -> Result<Form, Diagnostic> {
        let Guarded::Open(contents) = contents else {
            return Ok(Form::Sealed);
        };
        if contents.values().any(|value| value.depth() > MAX_DEPTH) {
            return Err(Diagnostic::error(format!(
                "cannot store a value nested over {MAX_DEPTH} levels deep"
            )));
        }
        if !contents.holds_secret() {
            return Ok(Form::Clear);
        }
        if self.key.is_none() {
            let key = self.sealer.key()?;
            if self.ledger.wrapped_key.as_ref() != Some(&key.wrapped) {
                self.bare_row(Key::DATA_KEY, &key.wrapped);
            }
            self.key = Some(key);
        }
        Ok(Form::Sealed)
    }

    fn values(&mut self, key: Key, form: Form, contents: &Guarded<impl Values>) {
        match contents {
            Guarded::Sealed(bytes) => self.body.extend_from_slice(bytes),
            Guarded::Open(contents) if form == Form::Clear => contents.write(&mut self.body),
            Guarded::Open(contents) => {
                let mut plain = Vec::new();
                contents.write(&mut plain);
                let data_key = self.key.as_ref().expect("`prepare` got the key");
                data_key.seal(&plain, &key.binding(self.run.state), &mut self.body);
            }
        }
    }

    fn bare_row(&mut self, key: Key, body: &impl Serialize) {
        self.body.clear();
        write_json(&mut self.body, body);
        self.row(key, Form::Bare, []);
    }

    fn drop_row(&mut self, key: Key) {
        self.body.clear();
        self.row(key, Form::Dropped, []);
    }

    fn row(&mut self, key: Key, form: Form, links: impl IntoIterator<Item = u128>) {
        let start = self.frame.len();
        Row::write(&mut self.frame, key, form, links, &self.body);
        self.ledger.note(key, form, self.frame.len() - start);
    }
}
