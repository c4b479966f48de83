//! Replacements that no difference calls for: `--replace` and `replace_triggered_by`.

use std::sync::Arc;

use cofferdam_model::{BlockAddr, Declaration, InstanceAddr, Key, Path, Reason, Request, Scope, Step, Value};
use foldhash::{HashMap, HashSet};

use super::leftovers::is_within;

pub(super) struct Forcing {
    requested: Vec<Scope>,
    /// After the first round, what the last one deferred. Everything else has had its turn.
    overdue: Option<HashSet<Scope>>,
    earlier: Changes,
    now: Changes,
}

#[derive(Default)]
struct Changes {
    /// The attributes before and after.
    instances: HashMap<InstanceAddr, [Option<Value>; 2]>,
    blocks: HashSet<Arc<BlockAddr>>,
}

impl Forcing {
    pub fn new(request: &Request) -> Self {
        let mut earlier = Changes::default();
        request.earlier.iter().flat_map(|rounds| &rounds.changes).for_each(|step| earlier.add(step));
        let overdue = request.earlier.as_ref().map(|rounds| rounds.deferred.iter().cloned().collect());
        Forcing { requested: request.replace.clone(), overdue, earlier, now: Changes::default() }
    }

    pub fn note(&mut self, step: &Step) {
        if step.is_trigger() {
            self.now.add(step);
        }
    }

    pub fn reason(&self, Declaration { address, triggers, .. }: &Declaration) -> Option<Reason> {
        let has_turn = || self.overdue.as_ref().is_none_or(|overdue| is_within(overdue, address));
        if self.requested.iter().any(|scope| scope.contains(address)) && has_turn() {
            return Some(Reason::Requested);
        }
        let fires = |trigger| self.now.fire(trigger) || self.earlier.fire(trigger) && has_turn();
        triggers.iter().any(fires).then_some(Reason::Triggered)
    }
}

impl Changes {
    fn add(&mut self, step: &Step) {
        let before = step.before.as_ref().map(|before| before.attributes());
        self.instances
            .insert(step.address.clone(), [before, step.after.as_ref().map(|after| after.attributes())]);
        self.blocks.insert(step.address.block.clone());
    }

    fn fire(&self, (scope, path): &(Scope, Option<Path>)) -> bool {
        let address = match (scope, path) {
            (Scope::Block(block), None) => return self.blocks.contains(block),
            (Scope::Block(block), Some(_)) => InstanceAddr { block: block.clone(), key: Key::Single },
            (Scope::Instance(address), _) => address.clone(),
            (Scope::Module(_), _) => return false,
        };
        self.instances.get(&address).is_some_and(|sides| {
            path.as_ref().is_none_or(|path| {
                let [before, after] =
                    sides.each_ref().map(|side| side.as_ref().and_then(|value| value.at_path(path)));
                before != after
            })
        })
    }
}
