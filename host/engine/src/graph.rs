//! The dependencies among records, as their stored edges give them.
//!
//! Shared origins stay nodes of their own, so the graph is as small as the state is.

use std::sync::Arc;

use cofferdam_model::{InstanceId, OriginKind, Origins, Record, Scope, Status};
use foldhash::{HashMap, HashSet};

/// Nodes are numbered: first the records, then the origins.
pub(crate) struct Graph {
    pub records: Vec<Arc<Record>>,
    by_id: HashMap<InstanceId, usize>,
    by_origin: HashMap<u128, usize>,
    order_only: HashSet<usize>,
    dependents: Vec<Vec<usize>>,
}

impl Graph {
    /// Only records that are `depending` get their outgoing edges.
    pub fn new(records: Vec<Arc<Record>>, depending: impl Fn(&Record) -> bool) -> Self {
        let mut dependents = vec![Vec::new(); records.len()];
        let mut by_origin: HashMap<u128, usize> = HashMap::default();
        let mut by_scope: HashMap<&Scope, usize> = HashMap::default();
        let mut order_only = HashSet::default();
        for (index, record) in records.iter().enumerate().filter(|(_, record)| depending(record)) {
            for origins in record.header.edges.origins().filter(|origins| !origins.is_empty()) {
                let fresh = origins.walk(|node| {
                    let number = *by_origin.entry(node.id()).or_insert(dependents.len());
                    (number == dependents.len()).then(|| dependents.push(Vec::new())).is_some()
                });
                for node in fresh {
                    let number = by_origin[&node.id()];
                    node.members().iter().for_each(|member| dependents[by_origin[&member.id()]].push(number));
                    match node.kind() {
                        OriginKind::Scope(scope) => drop(by_scope.insert(scope, number)),
                        OriginKind::OrderOnly(_) => drop(order_only.insert(number)),
                        OriginKind::Union(_) => {}
                    }
                }
                dependents[by_origin[&origins.id()]].push(index);
            }
        }
        if !by_scope.is_empty() {
            for (index, record) in records.iter().enumerate() {
                let scopes = Scope::around(&record.header.address);
                dependents[index].extend(scopes.iter().filter_map(|scope| by_scope.get(scope)));
            }
        }
        let by_id = records.iter().enumerate().map(|(index, record)| (record.header.id, index)).collect();
        Graph { records, by_id, by_origin, order_only, dependents }
    }

    pub fn len(&self) -> usize {
        self.dependents.len()
    }

    pub fn node(&self, id: InstanceId) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    pub fn origin_node(&self, origins: &Origins) -> Option<usize> {
        self.by_origin.get(&origins.id()).copied()
    }

    pub fn is_order_only(&self, node: usize) -> bool {
        self.order_only.contains(&node)
    }

    pub fn dependents(&self, node: usize) -> &[usize] {
        &self.dependents[node]
    }

    /// Makes a record wait for nothing, and so take part in no cycle.
    pub fn detach_dependents(&mut self, node: usize) {
        self.dependents[node].clear();
    }

    /// The seeds, and all that depends on them.
    pub fn with_dependents(&self, seeds: impl Iterator<Item = usize>) -> Vec<bool> {
        reach(&self.dependents, seeds)
    }

    /// The seeds, and all that they depend on.
    pub fn with_dependencies(&self, seeds: impl Iterator<Item = usize>) -> Vec<bool> {
        reach(&self.dependencies(), seeds)
    }

    fn dependencies(&self) -> Vec<Vec<usize>> {
        let mut dependencies = vec![Vec::new(); self.len()];
        for (node, dependents) in self.dependents.iter().enumerate() {
            dependents.iter().for_each(|dependent| dependencies[*dependent].push(node));
        }
        dependencies
    }

    /// Breaks every cycle.
    ///
    /// Edges name addresses and not generations, so one that is meant for a new generation also
    /// reaches the old ones. The current records never form a cycle by themselves; it follows that
    /// in any cycle the edge into the generation that was retired first is such a false one.
    pub fn untangle(&mut self) {
        let dependencies = self.dependencies();
        let mut waiting: Vec<usize> = self.dependents.iter().map(Vec::len).collect();
        let mut ready: Vec<usize> = (0..self.len()).filter(|node| waiting[*node] == 0).collect();
        let mut done = vec![false; self.len()];
        for start in 0..self.len() {
            loop {
                while let Some(node) = ready.pop() {
                    if std::mem::replace(&mut done[node], true) {
                        continue;
                    }
                    for &dependency in &dependencies[node] {
                        waiting[dependency] -= 1;
                        ready.extend((waiting[dependency] == 0).then_some(dependency));
                    }
                }
                if done[start] {
                    break;
                }
                let oldest = self.oldest_in_cycle(start, &done);
                self.dependents[oldest] = self.done_dependents(oldest, &done);
                ready.push(oldest);
            }
        }
    }

    fn oldest_in_cycle(&self, start: usize, done: &[bool]) -> usize {
        let next = |node: &usize| self.dependents[*node].iter().copied().find(|dependent| !done[*dependent]);
        let mut seen = HashSet::default();
        let first = std::iter::successors(Some(start), next).find(|node| !seen.insert(*node));
        let rest = std::iter::successors(first, next).skip(1).take_while(|node| Some(*node) != first);
        let retirement = |node: &usize| match self.records[*node].status {
            Status::Retired(order) => order,
            _ => u64::MAX,
        };
        let records = first.into_iter().chain(rest).filter(|node| *node < self.records.len());
        records.min_by_key(retirement).expect("origins alone form no cycle")
    }

    /// The dependents that are not caught in a cycle, looking through origins that are.
    fn done_dependents(&self, node: usize, done: &[bool]) -> Vec<usize> {
        let (mut found, mut seen) = (Vec::new(), HashSet::default());
        let mut pending = self.dependents[node].clone();
        while let Some(next) = pending.pop() {
            if done[next] {
                found.push(next);
            } else if next >= self.records.len() && seen.insert(next) {
                pending.extend(&self.dependents[next]);
            }
        }
        found
    }
}

fn reach(edges: &[Vec<usize>], seeds: impl Iterator<Item = usize>) -> Vec<bool> {
    let mut reached = vec![false; edges.len()];
    let mut pending: Vec<usize> = seeds.collect();
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut reached[node], true) {
            pending.extend(&edges[node]);
        }
    }
    reached
}
