//! Turns live rows into a state.

use std::sync::Arc;

use cofferdam_model::{
    BlockAddr, Edges, Fate, Guarded, Header, InstanceAddr, InstanceId, Intent, ModulePath, Origins,
    ProviderRef, Record, Scope, State, StateId, Value,
};
use foldhash::{HashMap, HashSet};
use serde::de::DeserializeOwned;

use super::contents::Values;
use super::log::Replay;
use super::row::{Fields, Form, Kind, Repeated, Row};
use super::{OwnedDetails, RecordDetails, Unreadable};
use crate::Unseal;
use crate::data_key::DataKey;

/// Fewer records than this are parsed sooner than another thread pays for itself.
const RECORDS_PER_THREAD: usize = 1000;

type Nodes = HashMap<u128, Origins>;

impl Replay<'_> {
    pub fn state(&self, unseal: &Unseal) -> Result<State, Unreadable> {
        let run = self.ledger.last_run.as_ref().ok_or_else(|| Unreadable::damaged("its journal is empty"))?;
        let (key, nodes) = (self.data_key(unseal)?, self.nodes()?);
        let decoder = || Decoder {
            state: run.state,
            key: key.as_ref(),
            nodes: &nodes,
            providers: Repeated::default(),
            settings: Repeated::default(),
            blocks: HashSet::default(),
        };
        let mut state = State { serial: run.serial, ..State::empty(run.state) };
        let (mut records, mut rest) = (Vec::new(), decoder());
        for row in &self.rows {
            match row.key.0 {
                Kind::Record => records.push(row),
                Kind::Intent => drop(state.intents.insert(InstanceId(row.key.1), rest.intent(row)?)),
                Kind::Released => drop(state.released.insert(InstanceId(row.key.1))),
                Kind::Output => {
                    let mut fields = Fields(row.body);
                    state.outputs.insert(fields.json()?, rest.values(row, fields)?);
                }
                _ => {}
            }
        }
        let parts = in_parallel(&records, |rows| {
            let mut decoder = decoder();
            rows.iter().map(|row| Ok((InstanceId(row.key.1), decoder.record(row)?))).collect()
        });
        state.records =
            parts.into_iter().collect::<Result<Vec<Vec<_>>, _>>()?.into_iter().flatten().collect();
        Ok(state)
    }

    fn data_key(&self, unseal: &Unseal) -> Result<Option<DataKey>, Unreadable> {
        if !self.ledger.holds_sealed() {
            return Ok(None);
        }
        let wrapped =
            self.ledger.wrapped_key.as_ref().ok_or_else(|| Unreadable::damaged("its data key is missing"))?;
        match unseal {
            Unseal::Required(keyring) => {
                DataKey::unwrap(wrapped, keyring).map(Some).map_err(Unreadable::Unavailable)
            }
            Unseal::IfPossible(keyring) => Ok(DataKey::unwrap(wrapped, keyring).ok()),
            Unseal::Never => Ok(None),
        }
    }

    fn nodes(&self) -> Result<Nodes, Unreadable> {
        let mut nodes = Nodes::default();
        for row in self.rows.iter().filter(|row| row.key.0.is_origin()) {
            let node = match row.key.0 {
                Kind::Scope => Origins::scope(scope(&Fields(row.body).json::<String>()?)?, Fate::SETTLED),
                Kind::OrderOnly => Origins::union(linked(row, &nodes)?).order_only(),
                _ => Origins::union(linked(row, &nodes)?),
            };
            nodes.insert(row.key.1, node);
        }
        Ok(nodes)
    }
}

/// The root module is written as no text at all.
pub(crate) fn scope(text: &str) -> Result<Scope, Unreadable> {
    if text.is_empty() {
        Ok(Scope::Module(ModulePath::root()))
    } else {
        text.parse().map_err(Unreadable::damaged)
    }
}

fn linked(row: &Row, nodes: &Nodes) -> Result<Vec<Origins>, Unreadable> {
    let node = |id| if id == 0 { Some(Origins::NONE) } else { nodes.get(&id).cloned() };
    row.links().map(node).collect::<Option<_>>().ok_or_else(|| Unreadable::damaged("a dependency is missing"))
}

fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&[T]) -> R + Sync) -> Vec<R> {
    if items.len() < 2 * RECORDS_PER_THREAD {
        return vec![work(items)];
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let share = items.len().div_ceil(threads).max(RECORDS_PER_THREAD);
    let (own, others) = items.split_at(share);
    std::thread::scope(|scope| {
        let others: Vec<_> = others.chunks(share).map(|chunk| scope.spawn(|| work(chunk))).collect();
        let joined = others.into_iter().map(|thread| thread.join().expect("decoding does not panic"));
        [work(own)].into_iter().chain(joined).collect()
    })
}

struct Decoder<'a> {
    state: StateId,
    key: Option<&'a DataKey>,
    nodes: &'a Nodes,
    providers: Repeated<Arc<ProviderRef>>,
    settings: Repeated<Value>,
    blocks: HashSet<Arc<BlockAddr>>,
}

impl Decoder<'_> {
    fn record(&mut self, row: &Row) -> Result<Arc<Record>, Unreadable> {
        let mut fields = Fields(row.body);
        let (header, (status, identity)) = self.header::<RecordDetails>(row, &mut fields)?;
        Ok(Arc::new(Record { header, status, identity, contents: self.values(row, fields)? }))
    }

    fn intent(&mut self, row: &Row) -> Result<Arc<Intent>, Unreadable> {
        let mut fields = Fields(row.body);
        let (header, (operation, expires)) = self.header(row, &mut fields)?;
        Ok(Arc::new(Intent { header, operation, expires, contents: self.values(row, fields)? }))
    }

    fn header<T: DeserializeOwned>(
        &mut self,
        row: &Row,
        fields: &mut Fields,
    ) -> Result<(Header, T), Unreadable> {
        let mut address: InstanceAddr = fields.json()?;
        match self.blocks.get(&address.block) {
            Some(shared) => address.block = shared.clone(),
            None => drop(self.blocks.insert(address.block.clone())),
        }
        let provider = self.providers.read(fields)?;
        let OwnedDetails { options, inputs, of } = fields.json()?;
        let mut origins = linked(row, self.nodes)?;
        let after = origins.pop().unwrap_or_default();
        let edges = Edges { inputs: inputs.into_iter().zip(origins).collect(), after };
        Ok((Header { id: InstanceId(row.key.1), address, provider, options, edges }, of))
    }

    fn values<T: Values>(&mut self, row: &Row, fields: Fields) -> Result<Guarded<T>, Unreadable> {
        match (row.form, self.key) {
            (Form::Sealed, None) => Ok(Guarded::Sealed(fields.0.into())),
            (Form::Sealed, Some(key)) => {
                let plain = (key.open(fields.0, &row.key.binding(self.state)))
                    .ok_or_else(|| Unreadable::damaged("a sealed value was altered, or belongs elsewhere"))?;
                T::read(Fields(&plain), &mut self.settings).map(Guarded::Open)
            }
            _ => T::read(fields, &mut self.settings).map(Guarded::Open),
        }
    }
}
