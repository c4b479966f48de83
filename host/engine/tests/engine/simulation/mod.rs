//! Random stacks, edits, faults and crashes, with a check of what must hold after each.
//!
//! `SIMULATION_SEEDS=A..B` chooses other seeds. A failure prints its seed and its story.

mod oracle;
mod sketch;

use std::fmt::Write;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use cofferdam_model::{Entry, PlanMode, Record, Request, StoredOptions};
use fastrand::Rng;

use crate::fakes::{Deployment, Run};
use oracle::Guarded;
use sketch::Sketch;

/// The refusals that a user can bring about, and that go away when the options in them do.
const CONFLICTS: [&str; 4] =
    ["`prevent_destroy`", "`retain`", "`create_before_destroy`", "cannot be created first"];

struct Simulation {
    dice: Rng,
    deployment: Deployment,
    sketch: Sketch,
    story: String,
}

#[test]
fn random_histories_lose_nothing_and_settle() {
    let seeds = std::env::var("SIMULATION_SEEDS").map_or(0..2000, |text| {
        let (start, end) = text.split_once("..").expect("SIMULATION_SEEDS is a range such as 0..200000");
        start.parse().unwrap()..end.parse().unwrap()
    });
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let writes: usize = std::thread::scope(|scope| {
        let share = |offset| {
            scope.spawn({
                let seeds: Range<u64> = seeds.clone();
                move || seeds.skip(offset).step_by(threads).map(simulate).sum::<usize>()
            })
        };
        (0..threads).map(share).collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    println!("{} seeds made {writes} writes", seeds.end - seeds.start);
    assert!(writes as u64 > seeds.end - seeds.start, "the simulation hardly did anything");
}

/// Gives the number of writes that took effect.
fn simulate(seed: u64) -> usize {
    let mut dice = Rng::with_seed(seed);
    let sketch = Sketch::draw(&mut dice);
    let mut simulation = Simulation { dice, deployment: Deployment::new(), sketch, story: String::new() };
    let result = catch_unwind(AssertUnwindSafe(|| simulation.live()));
    assert!(result.is_ok(), "seed {seed} failed after:\n{}", simulation.story);
    simulation.deployment.cloud.world().writes.len()
}

impl Simulation {
    fn live(&mut self) {
        self.deployment.cloud.world().dice = Some(self.dice.fork());
        self.deployment.cloud.world().add_foreign("t_thing", r#"{"name": "taken"}"#);
        for _ in 0..self.dice.u8(2..6) {
            let request = self.draw_request();
            self.troubled_run(request);
            if self.dice.bool() {
                self.deployment.cloud.world().land_late_creates();
            }
            self.sketch.edit(&mut self.dice);
        }
        self.deployment.cloud.world().land_late_creates();
        if self.dice.u8(..4) > 0 {
            self.clean_run(Request::default());
            oracle::assert_matches(&self.sketch, &self.deployment);
            self.deployment.assert_settled(&self.sketch.text());
        }
        self.clean_run(Request { mode: PlanMode::Destroy, ..Request::default() });
        oracle::assert_matches(&Sketch::default(), &self.deployment);
    }

    fn draw_request(&mut self) -> Request {
        let scope = vec![self.sketch.any_scope(&mut self.dice)];
        match self.dice.u8(..12) {
            0 => Request { mode: PlanMode::Destroy, ..Request::default() },
            1 => Request { mode: PlanMode::RefreshOnly, ..Request::default() },
            2 => Request { targets: scope, ..Request::default() },
            3 => Request { excludes: scope, ..Request::default() },
            4 | 5 => Request { replace: scope, ..Request::default() },
            _ => Request::default(),
        }
    }

    fn troubled_run(&mut self, request: Request) {
        let (fault_percent, lifetime) = match self.dice.u8(..4) {
            0 => (0, None),
            1 => (25, None),
            2 => (0, Some(self.dice.u32(..25))),
            _ => (15, Some(self.dice.u32(..25))),
        };
        let mut world = self.deployment.cloud.world();
        (world.fault_percent, world.lifetime) = (fault_percent, lifetime);
        drop(world);
        let run = self.run(request);
        for error in run.errors.iter().map(ToString::to_string) {
            let expected = [
                "refused",
                "no answer",
                "disk is gone",
                "not part of this plan",
                "is taken",
                "already exists",
            ];
            assert!(CONFLICTS.iter().chain(&expected).any(|text| error.contains(text)), "{error}");
        }
    }

    /// One run must do, once the user has given up any option that contradicts the stack.
    fn clean_run(&mut self, request: Request) {
        let mut world = self.deployment.cloud.world();
        (world.fault_percent, world.lifetime) = (0, None);
        drop(world);
        let run = self.run(request.clone());
        if run.errors.iter().any(|error| CONFLICTS.iter().any(|text| error.summary.contains(text))) {
            self.drop_options();
            self.run(request).succeeded();
        } else {
            run.succeeded();
        }
    }

    fn drop_options(&mut self) {
        self.sketch.drop_options();
        for record in self.deployment.state.records.clone().into_values() {
            let mut record = Record::clone(&record);
            record.header.options = StoredOptions::default();
            self.deployment.state.apply(Entry::Put(Arc::new(record)));
        }
        for intent in self.deployment.state.intents.values_mut() {
            Arc::make_mut(intent).header.options = StoredOptions::default();
        }
    }

    fn run(&mut self, request: Request) -> Run {
        let text = self.sketch.text();
        writeln!(self.story, "{}\n{request:?}", text.replace('\n', " ").replace("resource", "\n ")).unwrap();
        let guarded = Guarded::before(&self.sketch, &self.deployment);
        let run = self.deployment.run(&Deployment::load(&text), request);
        let errors: Vec<_> = run.errors.iter().map(|error| &error.summary).collect();
        let open = self
            .deployment
            .state
            .intents
            .values()
            .map(|intent| format!("{} {:?}", intent.header.address, intent.operation));
        let (recorded, open) = (self.deployment.recorded(), open.collect::<Vec<_>>());
        writeln!(self.story, "=> {:?} {errors:?}\n   recorded {recorded:?}, open {open:?}", run.writes)
            .unwrap();
        guarded.assert_intact(&self.deployment);
        oracle::assert_nothing_lost(&self.deployment);
        assert_eq!(self.deployment.cloud.world().refusals_in_use, 0, "something was deleted while in use");
        run
    }
}
