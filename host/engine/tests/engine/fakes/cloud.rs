//! A model cloud: unique names, deletes refused while a thing is in use, and faults on demand.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use cofferdam_model::{Failure, FailureKind, InstanceId, Subject, Value};

#[derive(Clone, Debug)]
pub struct Thing {
    /// Chosen by the server, and never used again.
    pub id: String,
    pub server: String,
    pub kind: String,
    pub inputs: Value,
    pub marker: Option<String>,
    /// `None` for a stranger's.
    pub maker: Option<InstanceId>,
    /// `A` for the first thing made for that block, then `A'`, `A''`.
    pub label: String,
}

impl Thing {
    pub fn name(&self) -> String {
        self.inputs.get("name").and_then(|name| name.as_str().map(str::to_owned)).unwrap_or_default()
    }

    pub fn mentions(&self, input: &str, other: &Thing) -> bool {
        self.inputs
            .get(input)
            .is_some_and(|value| value.revealed_json().contains(&format!("\"{}\"", other.id)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Rejected,
    Transient,
    /// No effect and no answer.
    Dropped,
    /// The effect happens, and the answer is lost.
    ReplyLost,
    /// No answer, and a create lands only at [`World::land_late_creates`].
    Late,
    /// A create gets as far as a checkpoint.
    HalfMade,
}

#[derive(Default)]
pub struct World {
    pub things: BTreeMap<String, Thing>,
    /// Each write that took effect, such as `cA'`.
    pub writes: Vec<String>,
    /// Each is used once, by the next call of that name: `cA'`, `dB`, or `rA` for a read.
    pub faults: Vec<(String, Fault)>,
    /// Draws faults and delays, in a simulation.
    pub dice: Option<fastrand::Rng>,
    pub fault_percent: u8,
    /// How many more writes and commits happen before the process dies.
    pub lifetime: Option<u32>,
    pub dead: bool,
    /// Generations whose intent is on disk. A write for any other fails the test.
    pub intended: BTreeSet<InstanceId>,
    /// Generations that may be deleted while others only mention them in `loose`.
    pub early: BTreeSet<InstanceId>,
    /// Generations that are left behind on purpose, and so keep nothing in use.
    pub forgotten: BTreeSet<InstanceId>,
    pub refusals_in_use: usize,
    pub schema_version: u32,
    pub reads: usize,
    late: Vec<Thing>,
    made: BTreeSet<InstanceId>,
    generations: BTreeMap<String, usize>,
    last_id: u64,
}

#[derive(Clone, Default)]
pub struct Cloud(Arc<Mutex<World>>);

impl Cloud {
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap()
    }

    pub fn fail(&self, call: &str, fault: Fault) {
        self.world().faults.push((call.into(), fault));
    }

    pub fn labels(&self) -> Vec<String> {
        self.world()
            .things
            .values()
            .map(|thing| thing.label.clone())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// A change made outside.
    pub fn edit(&self, label: &str, change: impl FnOnce(&mut Thing)) {
        change(self.world().things.values_mut().find(|thing| thing.label == label).unwrap());
    }

    pub fn remove(&self, label: &str) {
        self.world().things.retain(|_, thing| thing.label != label);
    }

    /// Lets other tasks run, so that a simulation sees many interleavings.
    pub async fn pause(&self) {
        let turns = self.world().dice.as_mut().map_or(1, |dice| dice.u8(..4));
        for _ in 0..turns {
            tokio::task::yield_now().await;
        }
    }
}

impl World {
    pub fn add_foreign(&mut self, kind: &str, inputs: &str) {
        let inputs = Value::from_json(inputs).unwrap();
        let (server, kind, label) = ("main".into(), kind.into(), "foreign".into());
        self.insert(Thing { id: String::new(), server, kind, inputs, marker: None, maker: None, label });
    }

    /// Counts down to the crash. False once the process is dead.
    pub fn tick(&mut self) -> bool {
        self.dead |= self.lifetime == Some(0);
        self.lifetime = self.lifetime.map(|left| left.saturating_sub(1));
        !self.dead
    }

    pub fn next_label(&self, subject: &Subject) -> String {
        let base = format!("{}{}", subject.address.block.name, subject.address.key).replace('"', "");
        let primes = "'".repeat(self.generations.get(&base).copied().unwrap_or(0));
        base + &primes
    }

    pub fn scripted_fault(&mut self, call: &str) -> Option<Fault> {
        let position = self.faults.iter().position(|(name, _)| name == call)?;
        Some(self.faults.remove(position).1)
    }

    /// What goes wrong with a write. An error means that it has no effect now or later.
    pub fn fault(&mut self, call: &str, subject: &Subject) -> Result<Option<Fault>, Failure> {
        let was_dead = self.dead;
        assert!(
            was_dead || self.intended.contains(&subject.id),
            "{call} was sent without its intent on disk"
        );
        let (alive, percent) = (self.tick(), self.fault_percent);
        let drawn = self.dice.as_mut().and_then(|dice| match alive {
            true if dice.u8(..100) >= percent => None,
            true => {
                dice.choice([Fault::Rejected, Fault::Dropped, Fault::ReplyLost, Fault::Late, Fault::HalfMade])
            }
            false => dice.choice([Fault::Dropped, Fault::ReplyLost, Fault::Late]),
        });
        match self.scripted_fault(call).or(drawn).or((!alive).then_some(Fault::ReplyLost)) {
            _ if was_dead => Err(no_answer()),
            Some(Fault::Rejected) => Err(Failure::rejected(format!("{call} is refused"))),
            Some(Fault::Transient) => Err(Failure::new(FailureKind::Transient, "try again")),
            Some(Fault::Dropped) => Err(no_answer()),
            fault => Ok(fault),
        }
    }

    pub fn named(&self, server: &str, kind: &str, name: &str) -> Option<&Thing> {
        self.things
            .values()
            .find(|thing| thing.server == server && thing.kind == kind && thing.name() == name)
    }

    pub fn create(&mut self, thing: Thing) -> Thing {
        let maker = thing.maker.unwrap();
        assert!(
            self.things.values().all(|other| other.maker != Some(maker)),
            "{} was made twice",
            thing.label
        );
        self.made.insert(maker);
        *self.generations.entry(thing.label.trim_end_matches('\'').into()).or_default() += 1;
        self.writes.push(format!("c{}", thing.label));
        self.insert(thing)
    }

    fn insert(&mut self, mut thing: Thing) -> Thing {
        self.last_id += 1;
        thing.id = format!("id-{}", self.last_id);
        self.things.insert(thing.id.clone(), thing.clone());
        thing
    }

    pub fn postpone(&mut self, thing: Thing) {
        self.late.push(thing);
    }

    /// As with a request id, a create that was repeated in the meantime does not land again.
    pub fn land_late_creates(&mut self) {
        for thing in std::mem::take(&mut self.late) {
            if !self.made.contains(&thing.maker.unwrap())
                && self.named(&thing.server, &thing.kind, &thing.name()).is_none()
            {
                self.create(thing);
            }
        }
    }

    pub fn delete(&mut self, id: &str, generation: InstanceId) -> Result<(), Failure> {
        let thing = &self.things[id];
        let counts = |user: &&Thing| !user.maker.is_some_and(|maker| self.forgotten.contains(&maker));
        let uses = |user: &&Thing| {
            user.mentions("fixed", thing)
                || (user.mentions("loose", thing) && !self.early.contains(&generation))
        };
        if let Some(user) = self.things.values().filter(counts).find(uses) {
            let refusal = Failure::rejected(format!("{} is in use by {}", thing.label, user.label));
            self.refusals_in_use += 1;
            return Err(refusal);
        }
        self.writes.push(format!("d{}", thing.label));
        self.things.remove(id);
        Ok(())
    }
}

pub fn no_answer() -> Failure {
    Failure::new(FailureKind::Uncertain, "no answer")
}
