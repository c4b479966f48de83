//! A stack's blocks and the dependencies among them, for drawing.

use std::collections::{BTreeMap, BTreeSet};

use crate::Scope;

/// Each node is a block or a module call, with no keys in its address.
#[derive(Debug, Default)]
pub struct Outline {
    pub nodes: BTreeSet<Scope>,
    /// From what is needed to what needs it.
    pub edges: BTreeMap<(Scope, Scope), Link>,
}

/// Of two links between the same nodes, the greater one counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Link {
    /// Only comes after it.
    Order,
    /// Uses a value of it.
    Value,
}
