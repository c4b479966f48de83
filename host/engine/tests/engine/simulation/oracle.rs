//! What must hold, worked out from the sketch and the cloud without the engine's help.

use std::collections::{BTreeMap, BTreeSet};

use cofferdam_model::{InstanceId, Value};

use super::sketch::{Block, Input, Keys, Sketch};
use crate::fakes::{Deployment, Thing};

/// The things that a run may not delete: strangers', released ones, and protected or retained ones.
pub struct Guarded(Vec<Thing>);

impl Guarded {
    pub fn before(sketch: &Sketch, deployment: &Deployment) -> Self {
        let state = &deployment.state;
        let is_guarded = |maker: InstanceId| {
            let Some(record) = state.records.get(&maker) else { return state.released.contains(&maker) };
            let (stored, name) =
                (record.header.options, record.header.address.block.name.chars().next().unwrap());
            // A replacement that was cut off may have got the better of an option that came later.
            let is_replaced = state.intents.values().any(|intent| intent.supersedes(Some(maker)));
            match sketch.block(name) {
                _ if record.is_retired() => stored.retain,
                Some(block) => (block.prevent_destroy || block.retain) && !is_replaced,
                None => (stored.prevent_destroy || stored.retain) && !is_replaced,
            }
        };
        let world = deployment.cloud.world();
        Guarded(world.things.values().filter(|thing| thing.maker.is_none_or(is_guarded)).cloned().collect())
    }

    pub fn assert_intact(&self, deployment: &Deployment) {
        let world = deployment.cloud.world();
        self.0
            .iter()
            .for_each(|thing| assert!(world.things.contains_key(&thing.id), "{} was deleted", thing.label));
    }
}

/// Every thing that the stack made is recorded, released, or the subject of an open intent.
pub fn assert_nothing_lost(deployment: &Deployment) {
    let state = &deployment.state;
    let is_known = |id| {
        state.records.contains_key(&id) || state.intents.contains_key(&id) || state.released.contains(&id)
    };
    for thing in deployment.cloud.world().things.values() {
        assert!(thing.maker.is_none_or(is_known), "{} is lost", thing.label);
    }
}

/// The cloud holds exactly what the sketch describes, besides strangers' and released things.
pub fn assert_matches(sketch: &Sketch, deployment: &Deployment) {
    let (state, world) = (&deployment.state, deployment.cloud.world());
    let mut managed: BTreeMap<String, &Thing> = BTreeMap::new();
    for thing in world.things.values() {
        let Some(maker) = thing.maker.filter(|maker| !state.released.contains(maker)) else { continue };
        let address = state
            .records
            .get(&maker)
            .unwrap_or_else(|| panic!("{} has no record", thing.label))
            .header
            .address
            .to_string();
        assert!(managed.insert(address, thing).is_none(), "{} has a twin", thing.label);
    }
    assert_eq!(managed.len(), state.records.len(), "a record has no thing");
    let mut ids: BTreeMap<char, Vec<String>> = BTreeMap::new();
    let mut expected = BTreeSet::new();
    for block in &sketch.blocks {
        let keys = match block.keys {
            Keys::Single => vec![String::new()],
            Keys::Count(count) => (0..count).map(|index| format!("[{index}]")).collect(),
            Keys::IdOf(source) => vec![format!("[\"{}\"]", ids[&source][0])],
        };
        let wanted = |input: &Input| {
            let sources = input
                .sources
                .iter()
                .map(|source| Value::list(ids[source].iter().map(|id| id.as_str().into())));
            Some(Value::list([u64::from(input.version).into()].into_iter().chain(sources)))
        };
        let mut own = Vec::new();
        for address in keys.iter().map(|key| Block::address_of(block.name) + key) {
            let thing = managed.get(&address).unwrap_or_else(|| panic!("{address} does not exist"));
            let actual = ["fixed", "loose", "note"].map(|input| thing.inputs.get(input));
            assert_eq!(
                actual,
                [wanted(&block.fixed), wanted(&block.loose), Some(u64::from(block.note).into())],
                "{address}"
            );
            let prefix =
                block.naming.map_or("generated-".into(), |number| format!("{}-{number}-", block.name));
            assert!(thing.name().starts_with(&prefix), "{address} is named {}", thing.name());
            own.push(thing.id.clone());
            expected.insert(address);
        }
        ids.insert(block.name, own);
    }
    assert_eq!(managed.into_keys().collect::<BTreeSet<_>>(), expected);
}
