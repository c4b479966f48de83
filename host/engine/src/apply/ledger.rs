//! State during an apply: every change goes to memory and to the journal in the same order.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use cofferdam_model::{
    Durable, Entry, Header, InstanceAddr, InstanceId, ProviderSource, Record, State, Status, Store, Value,
};
use foldhash::HashMap;

use crate::engine::locked;

pub(super) struct Ledger {
    books: Mutex<Books>,
    pub store: Arc<dyn Store>,
}

struct Books {
    state: State,
    current: HashMap<InstanceAddr, InstanceId>,
    /// Built at the first deletion.
    holders: Option<BTreeMap<(ProviderSource, Value), BTreeSet<InstanceId>>>,
}

impl Ledger {
    pub fn new(state: State, store: Arc<dyn Store>) -> Self {
        let current = state.records.values().filter(|record| !record.is_retired());
        let current = current.map(|record| (record.header.address.clone(), record.header.id)).collect();
        Ledger { books: Mutex::new(Books { state, current, holders: None }), store }
    }

    pub fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&locked(&self.books).state)
    }

    pub fn record(&self, id: InstanceId) -> Option<Arc<Record>> {
        self.read(|state| state.records.get(&id).cloned())
    }

    pub fn current(&self, address: &InstanceAddr) -> Option<InstanceId> {
        locked(&self.books).current.get(address).copied()
    }

    /// The current records that hold an object.
    pub fn holders(&self, key: &(ProviderSource, Value)) -> Vec<InstanceId> {
        let Books { state, holders, .. } = &mut *locked(&self.books);
        let holders = holders.get_or_insert_with(|| {
            let mut holders = BTreeMap::new();
            state.records.values().for_each(|record| add_holder(&mut holders, record));
            holders
        });
        // The index is only added to, so what it names is checked against the records.
        let holds = |id: &InstanceId| {
            state
                .records
                .get(id)
                .is_some_and(|record| !record.is_retired() && record.identity_key().as_ref() == Some(key))
        };
        holders.get(key).into_iter().flatten().copied().filter(holds).collect()
    }

    /// The result need not be awaited: the journal keeps its order, so whatever is awaited later
    /// covers this too.
    pub fn write(&self, entries: Vec<Entry>) -> Durable {
        self.write_with(|_| entries)
    }

    /// Makes `record` the current generation of its address, retires the one that was, and closes
    /// its intent, all in one commit.
    pub fn put_current(&self, record: Record) {
        drop(self.write_with(|books| {
            let (id, options) = (record.header.id, record.header.options);
            let former = books.current.get(&record.header.address).filter(|former| **former != id);
            let retired = former.map(|former| {
                let former = &books.state.records[former];
                // The stack allowed the replacement, so its options decide the old object's end.
                let header = Header { options, ..former.header.clone() };
                Record { header, status: Status::Retired(books.state.serial), ..Record::clone(former) }
            });
            let puts = retired.into_iter().chain([record]).map(|record| Entry::Put(Arc::new(record)));
            puts.chain(books.resolve(id)).collect()
        }));
    }

    /// Writes `entry`, which ends a record, and closes its intent.
    pub fn end(&self, id: InstanceId, entry: Entry) {
        drop(self.write_with(|books| [entry].into_iter().chain(books.resolve(id)).collect()));
    }

    fn write_with(&self, entries: impl FnOnce(&Books) -> Vec<Entry>) -> Durable {
        let mut books = locked(&self.books);
        let entries = entries(&books);
        entries.iter().for_each(|entry| books.apply(entry.clone()));
        self.store.append(entries)
    }

    pub fn take_state(&self) -> State {
        let state = &mut locked(&self.books).state;
        std::mem::replace(state, State::empty(state.id))
    }
}

impl Books {
    fn resolve(&self, id: InstanceId) -> Option<Entry> {
        self.state.intents.contains_key(&id).then_some(Entry::Resolve(id))
    }

    fn apply(&mut self, entry: Entry) {
        let replaced = match &entry {
            Entry::Put(record) => Some(record.header.id),
            Entry::Remove(id) | Entry::Release(id) => Some(*id),
            _ => None,
        };
        if let Some(old) = replaced.and_then(|id| self.state.records.get(&id))
            && self.current.get(&old.header.address) == Some(&old.header.id)
        {
            self.current.remove(&old.header.address);
        }
        if let Entry::Put(record) = &entry {
            if !record.is_retired() {
                self.current.insert(record.header.address.clone(), record.header.id);
            }
            self.holders.iter_mut().for_each(|holders| add_holder(holders, record));
        }
        self.state.apply(entry);
    }
}

fn add_holder(holders: &mut BTreeMap<(ProviderSource, Value), BTreeSet<InstanceId>>, record: &Record) {
    if let Some(key) = record.identity_key() {
        holders.entry(key).or_default().insert(record.header.id);
    }
}
