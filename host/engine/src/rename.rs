//! Gives records new addresses, for `moved` blocks and `state mv`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cofferdam_model::{
    BlockAddr, Diagnostic, Edges, Entry, Fate, Header, InstanceAddr, Intent, Key, ModulePath, ModuleStep,
    Move, OriginKind, Origins, Record, Scope, State,
};
use foldhash::{HashMap, HashSet};

/// Each link is followed for every instance, and a stack may be an attacker's.
const LONGEST_CHAIN: usize = 100;

/// Old address to new.
pub type Renames = BTreeMap<InstanceAddr, InstanceAddr>;

fn addresses(state: &State) -> BTreeSet<&InstanceAddr> {
    let records = state.records.values().map(|record| &record.header.address);
    records.chain(state.intents.values().map(|intent| &intent.header.address)).collect()
}

/// Where `moves` take each address in state, following chains to their end.
pub fn renames(state: &State, moves: &[Move]) -> Result<Renames, Diagnostic> {
    let mut renames = Renames::new();
    if moves.is_empty() {
        return Ok(renames);
    }
    let mut by_source: HashMap<(&[Arc<str>], &Scope), &Move> = HashMap::default();
    for rule in moves {
        if by_source.insert((&rule.within, &rule.from), rule).is_some_and(|other| other.to != rule.to) {
            return Err(
                Diagnostic::error(format!("{} is moved to two places", rule.from)).at(rule.place.clone())
            );
        }
    }
    let occupied = addresses(state);
    let mut taken = HashSet::default();
    for &start in &occupied {
        let (mut address, mut used): (_, Vec<&Move>) = (start.clone(), Vec::new());
        while let Some((rule, next)) = next_move(&by_source, &address, &used) {
            if next == *start {
                return Err(Diagnostic::error(format!("`moved` blocks lead {start} back to where it is"))
                    .at(rule.place.clone())
                    .with_help("Remove the block that no longer applies."));
            }
            if used.len() == LONGEST_CHAIN {
                return Err(Diagnostic::error(format!(
                    "`moved` blocks move {start} more than {LONGEST_CHAIN} times"
                ))
                .at(rule.place.clone())
                .with_help("Move it to its last address in one block."));
            }
            used.push(rule);
            address = next;
        }
        let Some(last) = used.last() else { continue };
        if occupied.contains(&address) || !taken.insert(address.clone()) {
            return Err(Diagnostic::error(format!(
                "{start} cannot move to {address}, which holds another object"
            ))
            .at(last.place.clone())
            .with_help("Choose another address, or forget one of the two with `cofferdam state rm`."));
        }
        renames.insert(start.clone(), address);
    }
    Ok(renames)
}

/// The narrowest unused rule that applies to `address`, in any of the modules around it.
fn next_move<'a>(
    by_source: &HashMap<(&[Arc<str>], &Scope), &'a Move>,
    address: &InstanceAddr,
    used: &[&Move],
) -> Option<(&'a Move, InstanceAddr)> {
    let steps = address.block.module.steps();
    (0..=steps.len()).rev().find_map(|depth| {
        let (outer, inner) = steps.split_at(depth);
        let within: Vec<Arc<str>> = outer.iter().map(|step| step.name.clone()).collect();
        let relative = in_module(address, inner.iter().cloned().collect());
        let mut scopes = Scope::around(&relative);
        scopes.sort_by_key(|scope| std::cmp::Reverse((!matches!(scope, Scope::Module(_)), scope.clone())));
        scopes.iter().find_map(|scope| {
            let rule = *by_source.get(&(within.as_slice(), scope))?;
            let moved = moved(&relative, &rule.from, &rule.to)
                .filter(|_| !used.iter().any(|old| std::ptr::eq(*old, rule)))?;
            Some((rule, in_module(&moved, outer.iter().chain(moved.block.module.steps()).cloned().collect())))
        })
    })
}

fn in_module(address: &InstanceAddr, module: ModulePath) -> InstanceAddr {
    InstanceAddr {
        block: Arc::new(BlockAddr { module, ..BlockAddr::clone(&address.block) }),
        key: address.key.clone(),
    }
}

/// If either side has a key, both name single instances. Otherwise every key moves along.
fn moved(address: &InstanceAddr, from: &Scope, to: &Scope) -> Option<InstanceAddr> {
    let carried = |from: &Key, to: &Key, actual: &Key| match (from, to) {
        (Key::Single, Key::Single) => Some(actual.clone()),
        _ => (from == actual).then(|| to.clone()),
    };
    let parts = |scope: &Scope| match scope {
        Scope::Block(block) => Some((block.clone(), Key::Single)),
        Scope::Instance(instance) => Some((instance.block.clone(), instance.key.clone())),
        Scope::Module(_) => None,
    };
    if let (Scope::Module(from), Scope::Module(to)) = (from, to) {
        let ((from_last, _), (to_last, to_parents)) = (from.steps().split_last()?, to.steps().split_last()?);
        let (actual, inner) = address.block.module.steps().get(from.steps().len() - 1..)?.split_first()?;
        let step = ModuleStep {
            name: to_last.name.clone(),
            key: carried(&from_last.key, &to_last.key, &actual.key)?,
        };
        return Some(in_module(address, to_parents.iter().chain([&step]).chain(inner).cloned().collect()));
    }
    let ((_, from_key), (block, to_key)) = (parts(from)?, parts(to)?);
    (block.type_name == address.block.type_name)
        .then_some(InstanceAddr { block, key: carried(&from_key, &to_key, &address.key)? })
}

/// The entries that move records and intents, and make every edge follow.
pub fn rename(state: &State, renames: &Renames) -> Vec<Entry> {
    if renames.is_empty() {
        return Vec::new();
    }
    let mut rewriter = Rewriter {
        renames,
        departed: HashMap::default(),
        kept: HashSet::default(),
        done: HashMap::default(),
    };
    for address in addresses(state) {
        for scope in Scope::around(address) {
            match renames.get(address).filter(|new| !scope.contains(new)) {
                Some(new) => rewriter.departed.entry(scope).or_default().push(Scope::of(new)),
                None => drop(rewriter.kept.insert(scope)),
            }
        }
    }
    let mut entries = Vec::new();
    for record in state.records.values() {
        let moved = rewriter.header(&record.header).map(|header| Record { header, ..Record::clone(record) });
        entries.extend(moved.map(Arc::new).map(Entry::Put));
    }
    for intent in state.intents.values() {
        let moved = rewriter.header(&intent.header).map(|header| Intent { header, ..Intent::clone(intent) });
        entries.extend(moved.map(Arc::new).map(Entry::Intend));
    }
    entries
}

struct Rewriter<'a> {
    renames: &'a Renames,
    /// Where the instances that leave each scope go.
    departed: HashMap<Scope, Vec<Scope>>,
    /// Scopes that still hold an instance afterwards.
    kept: HashSet<Scope>,
    done: HashMap<u128, Origins>,
}

impl Rewriter<'_> {
    /// `None` if nothing changes.
    fn header(&mut self, old: &Header) -> Option<Header> {
        let inputs =
            old.edges.inputs.iter().map(|(path, origins)| (path.clone(), self.origins(origins))).collect();
        let edges = Edges { inputs, after: self.origins(&old.edges.after) };
        let address = self.renames.get(&old.address).unwrap_or(&old.address).clone();
        Some(Header { address, edges, ..old.clone() }).filter(|new| new != old)
    }

    fn origins(&mut self, origins: &Origins) -> Origins {
        let mut entered = HashSet::default();
        for node in origins.walk(|node| !self.done.contains_key(&node.id()) && entered.insert(node.id())) {
            let members = Origins::union(node.members().iter().map(|member| self.done[&member.id()].clone()));
            let rewritten = match node.kind() {
                OriginKind::Union(_) => members,
                OriginKind::OrderOnly(_) => members.order_only(),
                OriginKind::Scope(scope) => self.departed.get(scope).map_or(node.clone(), |destinations| {
                    let scopes = destinations.iter().chain(self.kept.get(scope));
                    Origins::union(scopes.map(|scope| Origins::scope(scope.clone(), Fate::SETTLED)))
                }),
            };
            self.done.insert(node.id(), rewritten);
        }
        self.done.get(&origins.id()).cloned().unwrap_or_default()
    }
}
