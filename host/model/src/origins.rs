//! Where a value came from: the edges of the dependency graph.

use std::ops::BitOr;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128;

use crate::Scope;

/// What became of the instances behind a value in the current plan or apply. Never stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fate(u8);

impl Fate {
    pub const SETTLED: Fate = Fate(0);
    /// A change is planned and not yet made, so data that depends on it is read during the apply.
    pub const PENDING: Fate = Fate(1);
    /// Left for a later round.
    pub const DEFERRED: Fate = Fate(2);
    /// Left out by `--exclude`.
    pub const EXCLUDED: Fate = Fate(4);
    /// Failed, and the error has been reported. Dependents are skipped without another.
    pub const FAILED: Fate = Fate(8);

    /// Its record is sealed and the key was not loaded, so its outputs are unknown without changing.
    pub const SEALED: Fate = Fate(16);

    /// Whether any of `other`'s fates is among these.
    pub fn has(self, other: Fate) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Fate {
    type Output = Fate;

    fn bitor(self, other: Fate) -> Fate {
        Fate(self.0 | other.0)
    }
}

/// The instances that a value came from, as a graph of shared nodes.
///
/// Sharing keeps a union of 10,000 instances, used by 10,000 others, at 20,000 edges. Equality is
/// by content and takes constant time.
#[derive(Clone, Debug, Default)]
pub struct Origins(Option<Arc<Node>>);

#[derive(Debug)]
struct Node {
    id: u128,
    fate: Fate,
    kind: OriginKind,
}

/// One node of [`Origins`].
#[derive(Debug)]
pub enum OriginKind {
    /// Every instance in the scope.
    Scope(Scope),
    Union(Vec<Origins>),
    /// Comes after these, but holds nothing of theirs.
    OrderOnly(Origins),
}

const NOTHING: &OriginKind = &OriginKind::Union(Vec::new());

impl Origins {
    pub const NONE: Origins = Origins(None);

    pub fn scope(scope: Scope, fate: Fate) -> Self {
        Self::new(xxh3_128(scope.to_string().as_bytes()), fate, OriginKind::Scope(scope))
    }

    /// No instance, only a fate: what a failed local leaves to those that use it.
    pub fn fated(fate: Fate) -> Self {
        match fate {
            Fate::SETTLED => Self::NONE,
            _ => Self::new(0, fate, OriginKind::Union(Vec::new())),
        }
    }

    /// Joins many at once. Prefer this to folding with [`Origins::with`], which builds a deep graph.
    pub fn union(parts: impl IntoIterator<Item = Origins>) -> Self {
        let mut fate = Fate::SETTLED;
        let mut members: Vec<Origins> = parts
            .into_iter()
            .inspect(|part| fate = fate | part.fate())
            .filter(|part| !part.is_empty())
            .collect();
        members.sort_unstable_by_key(Origins::id);
        members.dedup();
        match members.as_slice() {
            [] => Self::fated(fate),
            [only] if only.fate() == fate => only.clone(),
            // The same id, so that a fate never looks like a changed edge.
            [only] => Self::new(only.id(), fate, only.kind().share()),
            _ => {
                let ids: Vec<u8> = members.iter().flat_map(|member| member.id().to_le_bytes()).collect();
                Self::new(xxh3_128(&ids), fate, OriginKind::Union(members))
            }
        }
    }

    pub fn with(&self, other: &Origins) -> Self {
        match (&self.0, &other.0) {
            (_, None) => self.clone(),
            (None, _) => other.clone(),
            (Some(left), Some(right)) if Arc::ptr_eq(left, right) => self.clone(),
            _ => Self::union([self.clone(), other.clone()]),
        }
    }

    /// The same instances as edges that order steps and never force a replacement.
    pub fn order_only(&self) -> Self {
        if self.is_empty() || matches!(self.kind(), OriginKind::OrderOnly(_)) {
            return self.clone();
        }
        Self::new(xxh3_128(&self.id().to_le_bytes()), self.fate(), OriginKind::OrderOnly(self.clone()))
    }

    fn new(id: u128, fate: Fate, kind: OriginKind) -> Self {
        Self(Some(Arc::new(Node { id, fate, kind })))
    }

    /// A hash of the content, the same in every run. Zero when there are no instances.
    pub fn id(&self) -> u128 {
        self.0.as_ref().map_or(0, |node| node.id)
    }

    /// Whether there are no instances. There may still be a fate.
    pub fn is_empty(&self) -> bool {
        self.id() == 0
    }

    pub fn fate(&self) -> Fate {
        self.0.as_ref().map_or(Fate::SETTLED, |node| node.fate)
    }

    pub fn kind(&self) -> &OriginKind {
        self.0.as_ref().map_or(NOTHING, |node| &node.kind)
    }

    /// The nodes directly below this one.
    pub fn members(&self) -> &[Origins] {
        match self.kind() {
            OriginKind::Scope(_) => &[],
            OriginKind::Union(members) => members,
            OriginKind::OrderOnly(inner) => std::slice::from_ref(inner),
        }
    }

    /// The nodes that `is_new` accepts, each after its members. `is_new` is asked before a node is
    /// entered and should remember the answer, so that shared nodes are walked once.
    pub fn walk(&self, mut is_new: impl FnMut(&Origins) -> bool) -> Vec<&Origins> {
        let mut finished = Vec::new();
        let mut stack = vec![(self, false)];
        while let Some((node, entered)) = stack.pop() {
            if entered {
                finished.push(node);
            } else if !node.is_empty() && is_new(node) {
                stack.push((node, true));
                stack.extend(node.members().iter().map(|member| (member, false)));
            }
        }
        finished
    }
}

impl OriginKind {
    fn share(&self) -> Self {
        match self {
            Self::Scope(scope) => Self::Scope(scope.clone()),
            Self::Union(members) => Self::Union(members.clone()),
            Self::OrderOnly(inner) => Self::OrderOnly(inner.clone()),
        }
    }

    fn take_members(&mut self) -> Vec<Origins> {
        match self {
            Self::Scope(_) => Vec::new(),
            Self::Union(members) => std::mem::take(members),
            Self::OrderOnly(inner) => vec![std::mem::take(inner)],
        }
    }
}

impl PartialEq for Origins {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Origins {}

// A long chain of locals makes a graph too deep to drop by recursion.
impl Drop for Node {
    fn drop(&mut self) {
        let mut pending = self.kind.take_members();
        while let Some(Origins(node)) = pending.pop() {
            if let Some(mut node) = node.and_then(Arc::into_inner) {
                pending.append(&mut node.kind.take_members());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(address: &str, fate: Fate) -> Origins {
        Origins::scope(address.parse().unwrap(), fate)
    }

    #[test]
    fn equality_ignores_order_repeats_and_fate() {
        let (a, b) = (origin("t.a", Fate::SETTLED), origin("t.b", Fate::PENDING));
        assert_eq!(a.with(&b), Origins::union([origin("t.b", Fate::SETTLED), a.clone(), a.clone()]));
        let failed = a.with(&Origins::fated(Fate::FAILED));
        assert_eq!(failed, a);
        assert!(failed.fate().has(Fate::FAILED));
        assert_ne!(a.order_only(), a);
    }

    #[test]
    fn a_deep_graph_is_walked_and_dropped_without_recursion() {
        let link = origin("t.a", Fate::SETTLED);
        let chain = (0..100_000).fold(origin("t.b", Fate::SETTLED), |chain, _| chain.with(&link));
        let mut seen = std::collections::HashSet::new();
        assert_eq!(chain.walk(|node| seen.insert(node.id())).len(), 100_002);
    }
}
