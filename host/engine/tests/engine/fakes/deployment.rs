//! One stack with its state, run as the binary would run it: a new engine for each command.

use std::collections::BTreeSet;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use cofferdam_engine::{Ambient, Cancel, Engine, EngineOptions, Planned};
use cofferdam_lang::{BoundStack, Inputs, Stack};
use cofferdam_model::{
    self as model, Diagnostics, Evaluator, Event, Events, FileInfo, InstanceId, Loader, Plan, PlanMode,
    Request, State, StateId,
};

use super::Cloud;
use super::store::MemoryStore;

pub struct Deployment {
    pub cloud: Cloud,
    pub state: State,
    pub has_key: bool,
    pub surroundings: Arc<Surroundings>,
    runtime: tokio::runtime::Runtime,
}

#[derive(Default)]
pub struct Surroundings {
    pub clock: AtomicU64,
    ids: AtomicU64,
    pub events: Mutex<Vec<Event>>,
    /// Cancels the apply when its first write starts.
    pub cancel_early: Mutex<Option<Cancel>>,
}

/// What one command did.
#[derive(Default)]
pub struct Run {
    pub plans: Vec<Plan>,
    pub writes: Vec<String>,
    pub errors: Diagnostics,
}

impl Deployment {
    pub fn new() -> Self {
        Self::beside(&Cloud::default(), 1)
    }

    pub fn beside(cloud: &Cloud, id: u64) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let surroundings =
            Arc::new(Surroundings { ids: AtomicU64::new(id << 20), ..Surroundings::default() });
        Deployment {
            cloud: cloud.clone(),
            state: State::empty(StateId(id.into())),
            has_key: true,
            surroundings,
            runtime,
        }
    }

    /// With the stack applied.
    pub fn of(stack: &str) -> Self {
        let mut deployment = Self::new();
        deployment.apply(stack).succeeded();
        deployment
    }

    fn engine(&self) -> Engine {
        Engine::new(EngineOptions {
            providers: Arc::new(self.cloud.clone()),
            events: self.surroundings.clone(),
            secrets: Arc::default(),
            ambient: self.surroundings.clone(),
            parallelism: 4,
            cancel: self.surroundings.cancel_early.lock().unwrap().clone().unwrap_or_default(),
        })
    }

    fn identity(&self) -> Arc<model::Deployment> {
        Arc::new(model::Deployment { stack: "stack".into(), stage: "default".into(), state: self.state.id })
    }

    pub fn plan_with(&self, stack: &BoundStack, request: Request) -> Result<Planned, Diagnostics> {
        let writes = self.cloud.world().writes.len();
        let planned = self.runtime.block_on(self.engine().plan(stack, &self.state, self.identity(), request));
        assert_eq!(self.cloud.world().writes.len(), writes, "a plan wrote");
        planned
    }

    pub fn plan(&self, stack: &str) -> Plan {
        self.plan_with(&Self::load(stack), Request::default()).unwrap().plan
    }

    pub fn apply(&mut self, stack: &str) -> Run {
        self.run(&Self::load(stack), Request::default())
    }

    pub fn destroy(&mut self, stack: &str) -> Run {
        self.run(&Self::load(stack), Request { mode: PlanMode::Destroy, ..Request::default() })
    }

    /// Plans and applies in rounds.
    pub fn run(&mut self, stack: &BoundStack, mut request: Request) -> Run {
        let mut run = Run::default();
        loop {
            let Planned { plan, stopped } = match self.plan_with(stack, request.clone()) {
                Ok(planned) => planned,
                Err(errors) => return Run { errors, ..run },
            };
            let round = self.execute(stack, &plan);
            run.writes.extend(round.writes);
            run.errors = [round.errors, stopped].concat();
            run.plans.push(plan.clone());
            if plan.is_complete() || !run.errors.is_empty() {
                return run;
            }
            assert!(plan.has_changes() && run.plans.len() < 20, "the rounds make no progress");
            request = plan.next_request();
        }
    }

    /// Applies one plan, and checks that no write goes beyond it.
    pub fn execute(&mut self, stack: &BoundStack, plan: &Plan) -> Run {
        let early = plan.steps.iter().filter(|step| step.deletes_first() || step.condemned);
        self.cloud.world().early = early.filter_map(|step| step.id).collect();
        let forgotten =
            plan.steps.iter().filter(|step| step.action == model::Action::Forget).filter_map(|step| step.id);
        // A retained orphan is forgotten in the last round, but is nobody's from the first.
        let is_orphan = |address: &model::InstanceAddr| {
            !plan.steps.iter().any(|step| step.address == *address)
                && !plan.deferred.iter().any(|deferred| deferred.scope.contains(address))
        };
        let retained = self.state.records.values().filter(|record| {
            let declared = stack.options(&record.header.address.block).filter(|_| !record.is_retired());
            declared.map_or(record.header.options.retain, |options| options.retain)
        });
        let orphans = retained
            .filter(|record| record.is_retired() || !plan.is_complete() && is_orphan(&record.header.address));
        let forgotten = forgotten.chain(orphans.map(|record| record.header.id));
        self.cloud.world().forgotten = forgotten.chain(self.state.released.clone()).collect();
        let (mut store, start) =
            (MemoryStore::new(&self.cloud, &self.state), self.cloud.world().writes.len());
        store.has_key = self.has_key;
        self.surroundings.events.lock().unwrap().clear();
        let (engine, journal) = (self.engine(), Arc::new(store.clone()));
        let applied =
            self.runtime.block_on(engine.apply(stack, Arc::new(plan.clone()), self.state.clone(), journal));
        self.state = store.survivor();
        let mut world = self.cloud.world();
        assert!(world.dead || self.state == applied.state, "the journal and the engine disagree");
        (world.dead, world.lifetime) = (false, None);
        self.surroundings.assert_within(plan);
        Run { plans: Vec::new(), writes: world.writes[start..].to_vec(), errors: applied.errors }
    }

    pub fn relocate(&mut self, stack: &str) {
        let (stack, provider) = (Self::load(stack), "t".parse().unwrap());
        let entries = self.runtime.block_on(self.engine().relocate(
            &stack,
            &self.state,
            self.identity(),
            &provider,
            &provider,
        ));
        entries.unwrap().into_iter().for_each(|entry| self.state.apply(entry));
    }

    pub fn recorded(&self) -> Vec<String> {
        let addresses = self.state.records.values().map(|record| {
            format!("{}{}", record.header.address, if record.is_retired() { " (old)" } else { "" })
        });
        let mut addresses: Vec<_> = addresses.collect();
        addresses.sort();
        addresses
    }

    #[track_caller]
    pub fn assert_settled(&self, stack: &str) {
        let plan = self.plan(stack);
        assert!(!plan.has_changes() && plan.is_complete(), "the next plan is not empty: {plan:#?}");
    }

    pub fn load(stack: &str) -> BoundStack {
        let loaded = Stack::load(Arc::new(Folders(format!(".\n{stack}"))), "default");
        loaded
            .and_then(|stack| stack.bind(&Inputs::default()))
            .unwrap_or_else(|errors| panic!("{errors:?}\n{stack}"))
    }
}

impl Run {
    #[track_caller]
    pub fn succeeded(&self) -> &Self {
        assert!(self.errors.is_empty(), "{:#?}", self.errors);
        self
    }

    #[track_caller]
    pub fn failed(&self, text: &str) -> &Self {
        assert!(
            self.errors.iter().any(|error| error.to_string().contains(text)),
            "no `{text}` in {:#?}",
            self.errors
        );
        self
    }

    /// `cA cB|cC dD` means cA, then cB and cC in either order, then dD.
    #[track_caller]
    pub fn wrote(&self, expected: &str) -> &Self {
        let mut writes = self.writes.iter().map(String::as_str);
        for group in expected.split_whitespace() {
            let wanted: BTreeSet<_> = group.split('|').collect();
            let made: BTreeSet<_> = writes.by_ref().take(wanted.len()).collect();
            assert_eq!(made, wanted, "wrote {:?}, with errors {:?}", self.writes, self.errors);
        }
        assert_eq!(writes.next(), None, "wrote {:?}", self.writes);
        self
    }
}

impl Surroundings {
    fn assert_within(&self, plan: &Plan) {
        use model::{Action, Activity};
        for event in self.events.lock().unwrap().iter() {
            let Event::TaskStarted(task) = event else { continue };
            let allows = |step: &model::Step| match (task.activity, step.action) {
                (Activity::Read, action) => action == Action::Read,
                (_, Action::Replace(_))
                | (Activity::Create, Action::Create)
                | (Activity::Update, Action::Update) => true,
                (activity, action) => {
                    action == Action::Delete && matches!(activity, Activity::Delete | Activity::DeleteRetired)
                }
            };
            assert!(
                plan.steps.iter().any(|step| step.address == task.address && allows(step)),
                "{task:?} exceeds the plan"
            );
        }
    }
}

impl Events for Surroundings {
    fn emit(&self, event: Event) {
        if let (Event::TaskStarted(_), Some(cancel)) = (&event, &*self.cancel_early.lock().unwrap()) {
            cancel.request();
        }
        self.events.lock().unwrap().push(event);
    }
}

impl Ambient for Surroundings {
    fn now(&self) -> u64 {
        self.clock.load(Ordering::Relaxed)
    }

    /// Scrambled, so that nothing can come to rely on ids being in order of age.
    fn new_id(&self) -> InstanceId {
        InstanceId(self.ids.fetch_add(1, Ordering::Relaxed).wrapping_mul(0x9e37_79b9_7f4a_7c15).into())
    }
}

/// Stack files end to end. The line `#folder NAME` starts that folder's.
struct Folders(String);

impl Folders {
    fn text(&self, path: &std::path::Path) -> io::Result<&str> {
        let mut files = self.0.split("#folder ").filter_map(|part| part.split_once('\n'));
        let found = files.find(|(folder, _)| *path == *format!("{folder}/main.stack.hcl").replace("./", ""));
        found.map(|(_, text)| text).ok_or(io::ErrorKind::NotFound.into())
    }
}

impl Loader for Folders {
    fn open(&self, path: &std::path::Path) -> io::Result<Box<dyn io::Read + Send>> {
        Ok(Box::new(io::Cursor::new(self.text(path)?.to_owned())))
    }

    fn info(&self, path: &std::path::Path) -> io::Result<FileInfo> {
        Ok(FileInfo::File { size: self.text(path)?.len() as u64, executable: false })
    }

    fn list(&self, _: &std::path::Path) -> io::Result<Vec<(String, FileInfo)>> {
        Ok(vec![("main.stack.hcl".into(), self.info("main.stack.hcl".as_ref())?)])
    }
}
