//! The instances that a block or call has expanded to.

use std::sync::Arc;

use cofferdam_model::{Key, NodeId, Origins, Value};

pub(crate) struct Expansion {
    pub instances: Instances,
    /// Those of whatever decided the keys.
    pub origins: Origins,
    /// The nodes of the instances follow this one.
    pub group: NodeId,
}

pub(crate) enum Instances {
    /// Of a call that does not repeat.
    Single,
    Counted(usize),
    /// Each key and its `each.value`, sorted by key.
    Named(Vec<(Arc<str>, Value)>),
    /// In validation, one instance that stands for any.
    Sample,
}

impl Expansion {
    pub fn node(&self, position: usize) -> NodeId {
        NodeId(self.group.0 + 1 + position as u32)
    }

    /// The key and value that an instance's expressions see.
    pub fn bindings(&self, position: usize) -> Vec<Value> {
        match &self.instances {
            Instances::Single => Vec::new(),
            Instances::Counted(_) => vec![position.into(), Value::null()],
            Instances::Named(entries) => {
                let (key, value) = &entries[position];
                vec![Value::from(key.clone()).with_origins(&self.origins), value.clone()]
            }
            Instances::Sample => vec![Value::unknown().with_origins(&self.origins); 2],
        }
    }
}

impl Instances {
    pub fn len(&self) -> usize {
        match self {
            Instances::Counted(count) => *count,
            Instances::Named(entries) => entries.len(),
            Instances::Single | Instances::Sample => 1,
        }
    }

    pub fn key(&self, position: usize) -> Key {
        match self {
            Instances::Counted(_) => Key::Index(position as u64),
            Instances::Named(entries) => Key::Name(entries[position].0.clone()),
            Instances::Single | Instances::Sample => Key::Single,
        }
    }

    pub fn position(&self, key: &Key) -> Option<usize> {
        match (self, key) {
            (Instances::Single, Key::Single) => Some(0),
            (Instances::Counted(count), Key::Index(index)) => {
                (*index < *count as u64).then_some(*index as usize)
            }
            (Instances::Named(entries), Key::Name(key)) => {
                entries.binary_search_by(|(name, _)| name.cmp(key)).ok()
            }
            _ => None,
        }
    }
}
