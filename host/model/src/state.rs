//! State as a journal of entries, and the store that keeps it.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::Pin;
use std::sync::Arc;

use crate::{Diagnostic, Guarded, InstanceId, Intent, Operation, Record, StateId, Status, Value};

/// Everything that the journal adds up to.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub id: StateId,
    /// The number of entries ever written.
    pub serial: u64,
    pub records: BTreeMap<InstanceId, Arc<Record>>,
    /// Writes whose result is not known.
    pub intents: BTreeMap<InstanceId, Arc<Intent>>,
    /// Generations that were retained or forgotten. Their objects keep the marker, and `sweep` skips them.
    pub released: BTreeSet<InstanceId>,
    pub outputs: BTreeMap<Arc<str>, Guarded<Value>>,
}

/// One change to state.
#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    /// Opens an intent, in place of any for the same generation.
    Intend(Arc<Intent>),
    /// Closes an intent.
    Resolve(InstanceId),
    /// Adds or overwrites a record.
    Put(Arc<Record>),
    /// Drops the record of an object that is gone.
    Remove(InstanceId),
    /// Drops the record of an object that is left in place.
    Release(InstanceId),
    /// Sets an output, or with `None` drops it.
    Output(Arc<str>, Option<Guarded<Value>>),
}

impl State {
    pub fn empty(id: StateId) -> Self {
        State {
            id,
            serial: 0,
            records: BTreeMap::new(),
            intents: BTreeMap::new(),
            released: BTreeSet::new(),
            outputs: BTreeMap::new(),
        }
    }

    /// The outputs, with an unknown secret for each that is still sealed.
    pub fn output_values(&self) -> BTreeMap<Arc<str>, Value> {
        let value =
            |stored: &Guarded<Value>| stored.open().cloned().unwrap_or_else(|| Value::unknown().secret());
        self.outputs.iter().map(|(name, stored)| (name.clone(), value(stored))).collect()
    }

    /// Whether a create or an update of this generation began and is not known to have finished.
    pub fn is_unfinished(&self, id: InstanceId) -> bool {
        self.records.get(&id).is_some_and(|record| record.status == Status::HalfMade)
            || self.intents.get(&id).is_some_and(|intent| intent.operation != Operation::Delete)
    }

    pub fn apply(&mut self, entry: Entry) {
        self.serial += 1;
        match entry {
            Entry::Intend(intent) => drop(self.intents.insert(intent.header.id, intent)),
            Entry::Resolve(id) => drop(self.intents.remove(&id)),
            Entry::Put(record) => drop(self.records.insert(record.header.id, record)),
            Entry::Remove(id) => drop(self.records.remove(&id)),
            Entry::Release(id) => {
                self.records.remove(&id);
                self.released.insert(id);
            }
            Entry::Output(name, Some(value)) => drop(self.outputs.insert(name, value)),
            Entry::Output(name, None) => drop(self.outputs.remove(&name)),
        }
    }
}

/// Resolves when entries are durable. Dropping it does not withdraw them.
pub type Durable = Pin<Box<dyn Future<Output = Result<(), Diagnostic>> + Send>>;

/// The journal of a state whose lock is held.
pub trait Store: Send + Sync {
    /// Queues entries, to be written all or none, after everything queued before. Concurrent callers
    /// share commits. Once one append has failed, every later one fails. With no entries, it resolves
    /// when all earlier ones are durable.
    fn append(&self, entries: Vec<Entry>) -> Durable;

    /// Makes sure that a secret could be sealed. Called before any write that may produce one.
    fn prepare_sealing(&self) -> Result<(), Diagnostic>;
}
