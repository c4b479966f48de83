//! The fields of an export, and their conversion to and from a state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cofferdam_model::{
    Contents, Edges, Guarded, Header, InstanceAddr, InstanceId, Intended, Intent, Operation, Path,
    ProviderRef, Record, State, StateId, Status, StoredOptions, Value,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::origins::{Graph, Link, Listing, Node};
use super::{Export, FORMAT, sealed_count};
use crate::bytes::Bytes;
use crate::data_key::WrappedKey;
use crate::{Actor, Counts, PublicKey, Run};

/// The largest whole number that every JSON tool keeps exactly. It leaves the serial room to grow.
const LARGEST_SERIAL: u64 = 1 << 53;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    format: u64,
    id: StateId,
    stage: String,
    serial: u64,
    records: Vec<ListedRecord>,
    intents: Vec<ListedIntent>,
    released: BTreeSet<InstanceId>,
    outputs: BTreeMap<Arc<str>, Values<Value>>,
    origins: Vec<Node>,
    data_key: Option<WrappedKey>,
    history: Vec<PastRun>,
}

#[derive(Serialize, Deserialize)]
struct ListedHeader {
    address: InstanceAddr,
    id: InstanceId,
    provider: Arc<ProviderRef>,
    options: StoredOptions,
    inputs_from: Vec<(Path, Link)>,
    after: Link,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ListedRecord {
    #[serde(flatten)]
    header: ListedHeader,
    status: Status,
    identity: Option<Arc<str>>,
    values: Values<Contents>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ListedIntent {
    #[serde(flatten)]
    header: ListedHeader,
    operation: Operation,
    expires: u64,
    values: Values<Intended>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Values<T> {
    Clear(T),
    Sealed(Bytes),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PastRun {
    number: u64,
    time: String,
    command: String,
    user: String,
    process: u32,
    serial: u64,
    written: u64,
    removed: u64,
    released: u64,
}

impl Document {
    /// In the order of addresses, so that two exports compare well.
    pub fn of(Export { state, stage, data_key, history }: &Export) -> Document {
        let mut listing = Listing::default();
        let mut records: Vec<_> = state.records.values().collect();
        records.sort_by_key(|record| &record.header.address);
        let mut intents: Vec<_> = state.intents.values().collect();
        intents.sort_by_key(|intent| &intent.header.address);
        Document {
            format: FORMAT,
            id: state.id,
            stage: stage.clone(),
            serial: state.serial,
            records: (records.into_iter())
                .map(|record| ListedRecord {
                    header: ListedHeader::of(&record.header, &mut listing),
                    status: record.status,
                    identity: record.identity.clone(),
                    values: Values::of(&record.contents),
                })
                .collect(),
            intents: (intents.into_iter())
                .map(|intent| ListedIntent {
                    header: ListedHeader::of(&intent.header, &mut listing),
                    operation: intent.operation,
                    expires: intent.expires,
                    values: Values::of(&intent.contents),
                })
                .collect(),
            released: state.released.clone(),
            outputs: state.outputs.iter().map(|(name, value)| (name.clone(), Values::of(value))).collect(),
            origins: listing.nodes,
            data_key: data_key.clone(),
            history: history.iter().map(PastRun::of).collect(),
        }
    }

    pub fn into_export(self) -> Result<Export, String> {
        if self.format != FORMAT {
            return Err(format!("there is no format {}", self.format));
        }
        if self.serial > LARGEST_SERIAL {
            return Err(format!("its serial is over {LARGEST_SERIAL}"));
        }
        let graph = Graph::of(self.origins)?;
        let mut state = State { serial: self.serial, released: self.released, ..State::empty(self.id) };
        for ListedRecord { header, status, identity, values } in self.records {
            let record =
                Record { header: header.into_header(&graph)?, status, identity, contents: values.guarded() };
            if let Some(other) = state.records.insert(record.header.id, Arc::new(record)) {
                return Err(format!("two records have the id {}", other.header.id));
            }
        }
        for ListedIntent { header, operation, expires, values } in self.intents {
            let intent = Intent {
                header: header.into_header(&graph)?,
                operation,
                expires,
                contents: values.guarded(),
            };
            if let Some(other) = state.intents.insert(intent.header.id, Arc::new(intent)) {
                return Err(format!("two intents have the id {}", other.header.id));
            }
        }
        state.outputs = self.outputs.into_iter().map(|(name, value)| (name, value.guarded())).collect();
        let recipients: Vec<_> = self.data_key.iter().flat_map(WrappedKey::recipients).collect();
        if recipients.is_empty() && sealed_count(&state) > 0 {
            return Err("it has sealed values and no data key".into());
        }
        for recipient in recipients {
            PublicKey::parse(recipient, "a recipient").map_err(|error| error.summary.clone())?;
        }
        let history = self.history.into_iter().map(|run| run.into_run(self.id)).collect::<Result<_, _>>()?;
        Ok(Export { state, stage: self.stage, data_key: self.data_key, history })
    }
}

impl ListedHeader {
    fn of(header: &Header, listing: &mut Listing) -> Self {
        let Header { id, address, provider, options, edges } = header.clone();
        let inputs_from =
            edges.inputs.into_iter().map(|(path, origins)| (path, listing.link(&origins))).collect();
        ListedHeader { address, id, provider, options, inputs_from, after: listing.link(&edges.after) }
    }

    fn into_header(self, graph: &Graph) -> Result<Header, String> {
        let ListedHeader { address, id, provider, options, inputs_from, after } = self;
        let inputs = inputs_from.into_iter().map(|(path, link)| Ok((path, graph.follow(link)?)));
        let edges = Edges { inputs: inputs.collect::<Result<_, String>>()?, after: graph.follow(after)? };
        Ok(Header { id, address, provider, options, edges })
    }
}

impl<T: Clone> Values<T> {
    fn of(guarded: &Guarded<T>) -> Self {
        match guarded {
            Guarded::Open(values) => Values::Clear(values.clone()),
            Guarded::Sealed(bytes) => Values::Sealed(Bytes(bytes.clone())),
        }
    }

    fn guarded(self) -> Guarded<T> {
        match self {
            Values::Clear(values) => Guarded::Open(values),
            Values::Sealed(bytes) => Guarded::Sealed(bytes.0),
        }
    }
}

impl PastRun {
    pub fn of(Run { number, serial, actor, counts, .. }: &Run) -> Self {
        PastRun {
            number: *number,
            time: actor.time(),
            command: actor.command.clone(),
            user: actor.user.clone(),
            process: actor.process,
            serial: *serial,
            written: counts.put,
            removed: counts.removed,
            released: counts.released,
        }
    }

    fn into_run(self, state: StateId) -> Result<Run, String> {
        let PastRun { number, time, command, user, process, serial, written, removed, released } = self;
        let since = time.parse::<Timestamp>().map_err(|_| format!("`{time}` is not a time"))?.as_second();
        let (actor, counts) =
            (Actor { command, user, process, since }, Counts { put: written, removed, released });
        Ok(Run { number, state, serial, actor, counts })
    }
}
