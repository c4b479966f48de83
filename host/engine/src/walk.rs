//! The work queue that unfolds a stack. Validating, planning and applying differ only in their
//! [`Visitor`].

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use cofferdam_model::{
    Answer, Declaration, Diagnostic, Diagnostics, Evaluation, Failure, Fate, InstanceAddr, NodeId, Origins,
    ProviderAddr, ProviderSpec, Request, Results, Role, Scope, Secrets, Value,
};
use foldhash::{HashMap, HashSet};
use tokio::task::{JoinError, JoinSet};

use crate::engine::{Engine, Failures, Outcome};

/// What to do with the providers and instances that a walk comes upon.
pub(crate) trait Visitor: Send + Sync + 'static {
    type Provider: Clone + Send + 'static;

    fn configure(self: Arc<Self>, spec: ProviderSpec)
    -> impl Future<Output = Outcome<Self::Provider>> + Send;

    /// Gives what a reference to the instance yields. Not called if something that the instance
    /// needs has failed or is excluded.
    fn visit(
        self: Arc<Self>,
        declaration: &Declaration,
        provider: Self::Provider,
    ) -> impl Future<Output = Outcome<Value>> + Send;
}

/// Which nodes a walk starts from. Others are reached only when these need them.
#[derive(Clone, Copy)]
pub(crate) enum Selection<'a> {
    Everything,
    Providers,
    Requested(&'a Request),
}

pub(crate) struct Walked<P> {
    pub errors: Diagnostics,
    pub providers: BTreeMap<ProviderAddr, P>,
    pub outputs: BTreeMap<Arc<str>, Value>,
    /// Scopes whose instances could not be listed, and the fate of the unknown that was in the way.
    pub unlisted: Vec<(Scope, Fate)>,
    /// Instances that were not visited because of something they need, or were excluded.
    pub passed_over: Vec<InstanceAddr>,
}

impl<P> Walked<P> {
    /// Fails if anything did.
    pub fn checked(self) -> Result<Self, Diagnostics> {
        if self.errors.is_empty() { Ok(self) } else { Err(self.errors) }
    }
}

enum Job<P> {
    Configure(ProviderSpec),
    Visit(Box<Declaration>, P),
}

enum Done<P> {
    Configured(ProviderSpec, Outcome<P>),
    Visited(InstanceAddr, Outcome<Value>),
}

#[derive(Default)]
struct Node {
    started: bool,
    missing: usize,
    waiters: Vec<NodeId>,
}

struct Walk<'a, V: Visitor> {
    evaluation: Box<dyn Evaluation + 'a>,
    visitor: Arc<V>,
    secrets: Arc<Secrets>,
    selection: Selection<'a>,
    results: Results,
    nodes: Vec<Node>,
    ready: VecDeque<NodeId>,
    jobs: VecDeque<(NodeId, Job<V::Provider>)>,
    running: JoinSet<(NodeId, Done<V::Provider>)>,
    /// Nodes outside the selection.
    parked: Vec<NodeId>,
    /// Set once the targets are done. What is left is evaluated only for the outputs' sake.
    past_targets: bool,
    walked: Walked<V::Provider>,
}

impl Engine {
    pub(crate) async fn walk<'a, V: Visitor>(
        &self,
        mut evaluation: Box<dyn Evaluation + 'a>,
        selection: Selection<'a>,
        visitor: Arc<V>,
    ) -> Walked<V::Provider> {
        let roots = evaluation.roots();
        let mut walk = Walk {
            evaluation,
            visitor,
            secrets: self.context.secrets.clone(),
            selection,
            results: Results::default(),
            nodes: Vec::new(),
            ready: VecDeque::new(),
            jobs: VecDeque::new(),
            running: JoinSet::new(),
            parked: Vec::new(),
            past_targets: false,
            walked: Walked {
                errors: Vec::new(),
                providers: BTreeMap::new(),
                outputs: BTreeMap::new(),
                unlisted: Vec::new(),
                passed_over: Vec::new(),
            },
        };
        // Twice the slots, so that a job is ready for each slot that comes free.
        let width = self.context.parallelism * 2;
        walk.offer(roots);
        walk.drain(width).await;
        let cycle = walk.cycle();
        if cycle.is_none() && matches!(selection, Selection::Requested(_)) {
            walk.past_targets = true;
            let parked = std::mem::take(&mut walk.parked);
            walk.offer(parked);
            walk.drain(width).await;
        }
        walk.walked.errors.extend(cycle);
        walk.walked
    }
}

impl<V: Visitor> Walk<'_, V> {
    async fn drain(&mut self, width: usize) {
        loop {
            // Evaluating only as far as there is room keeps few declarations in memory at once.
            while self.running.len() < width {
                if let Some((node, job)) = self.jobs.pop_front() {
                    self.spawn(node, job);
                } else if let Some(node) = self.ready.pop_front() {
                    self.evaluate(node);
                } else {
                    break;
                }
            }
            let Some(finished) = self.running.join_next().await else { return };
            let (node, done) = joined(finished);
            self.finish(node, done);
        }
    }

    fn node(&mut self, id: NodeId) -> &mut Node {
        let index = id.0 as usize;
        if self.nodes.len() <= index {
            self.nodes.resize_with(index + 1, Node::default);
        }
        &mut self.nodes[index]
    }

    fn start(&mut self, id: NodeId) {
        if !std::mem::replace(&mut self.node(id).started, true) {
            self.ready.push_back(id);
        }
    }

    fn offer(&mut self, nodes: Vec<NodeId>) {
        for node in nodes {
            if self.is_selected(node) { self.start(node) } else { self.parked.push(node) }
        }
    }

    fn is_selected(&self, node: NodeId) -> bool {
        match self.selection {
            Selection::Providers => self.evaluation.role(node) == Role::Provider,
            Selection::Requested(Request { targets, .. }) if !targets.is_empty() && !self.past_targets => {
                match self.evaluation.role(node) {
                    Role::Holds(scope) => targets.iter().any(|target| target.overlaps(&scope)),
                    Role::Provider | Role::Value => false,
                }
            }
            _ => true,
        }
    }

    fn is_excluded(&self, scope: &Scope) -> bool {
        let Selection::Requested(request) = self.selection else { return false };
        self.past_targets || request.excludes.iter().any(|excluded| excluded.covers(scope))
    }

    fn evaluate(&mut self, node: NodeId) {
        match self.evaluation.evaluate(node, &self.results) {
            Answer::Needs(needs) => self.wait(node, needs),
            Answer::Expands { nodes, value } => {
                self.offer(nodes);
                self.settle(node, value);
            }
            Answer::Declares(declaration) => self.declare(node, declaration),
            Answer::Configures(spec) => {
                self.secrets.notice(&spec.settings);
                match spec.settings.fate() {
                    _ if self.past_targets => self.settle(node, Value::fated(Fate::EXCLUDED)),
                    fate if fate.has(Fate::FAILED | Fate::EXCLUDED) => self.settle(node, Value::fated(fate)),
                    _ => self.jobs.push_back((node, Job::Configure(spec))),
                }
            }
            Answer::Is(value) => self.settle(node, value),
            Answer::Exports { name, value } => {
                self.walked.outputs.insert(name, value.clone());
                self.settle(node, value);
            }
            Answer::Defers { scope, cause } => {
                let fate = if self.is_excluded(&scope) { Fate::EXCLUDED } else { cause.fate() };
                self.walked.unlisted.push((scope, fate));
                let blocked = fate.has(Fate::FAILED | Fate::EXCLUDED);
                self.settle(node, Value::fated(if blocked { fate } else { Fate::DEFERRED }));
            }
            Answer::Fails(diagnostics) => {
                if !self.past_targets {
                    self.walked.errors.extend(diagnostics);
                }
                self.settle(node, Value::fated(Fate::FAILED));
            }
        }
    }

    fn wait(&mut self, node: NodeId, needs: Vec<NodeId>) {
        for need in needs {
            if self.results.get(need).is_none() {
                self.node(need).waiters.push(node);
                self.node(node).missing += 1;
                self.start(need);
            }
        }
        assert!(self.node(node).missing > 0, "the evaluator waits for nodes that have settled");
    }

    fn declare(&mut self, node: NodeId, declaration: Box<Declaration>) {
        self.secrets.notice(&declaration.inputs);
        let excluded =
            if self.is_excluded(&Scope::of(&declaration.address)) { Fate::EXCLUDED } else { Fate::SETTLED };
        let fate = crate::instance::fate(&declaration) | excluded;
        match self.walked.providers.get(&declaration.provider) {
            Some(provider) if !fate.has(Fate::FAILED | Fate::EXCLUDED) => {
                self.jobs.push_back((node, Job::Visit(declaration, provider.clone())));
            }
            // A provider is missing only if it failed or is excluded, which the fate holds too.
            _ => {
                self.walked.passed_over.push(declaration.address);
                self.settle(node, Value::fated(fate));
            }
        }
    }

    fn spawn(&mut self, node: NodeId, job: Job<V::Provider>) {
        let visitor = self.visitor.clone();
        match job {
            Job::Configure(spec) => self.running.spawn(async move {
                let outcome = visitor.configure(spec.clone()).await;
                (node, Done::Configured(spec, outcome))
            }),
            Job::Visit(declaration, provider) => self.running.spawn(async move {
                let outcome = Box::pin(visitor.visit(&declaration, provider)).await;
                (node, Done::Visited(declaration.address, outcome))
            }),
        };
    }

    fn finish(&mut self, node: NodeId, done: Done<V::Provider>) {
        let (address, Failures(failures)) = match done {
            Done::Visited(_, Ok(value)) => return self.settle(node, value),
            Done::Configured(spec, Ok(provider)) => {
                self.walked.providers.insert(spec.address, provider);
                let origins: Origins = spec.settings.deep_marks().origins;
                return self.settle(node, Value::null().with_origins(&origins));
            }
            Done::Visited(address, Err(failures)) => (Some(address), failures),
            Done::Configured(_, Err(failures)) => (None, failures),
        };
        for failure in failures {
            let mut diagnostic = self.located(node, failure);
            diagnostic.address.clone_from(&address);
            self.walked.errors.push(diagnostic);
        }
        self.walked.passed_over.extend(address);
        self.settle(node, Value::fated(Fate::FAILED));
    }

    fn located(&self, node: NodeId, mut failure: Failure) -> Diagnostic {
        let place = self.evaluation.locate(node, &failure.path.take().unwrap_or_default());
        Diagnostic::from(failure).at(place)
    }

    fn settle(&mut self, node: NodeId, value: Value) {
        self.secrets.notice(&value);
        self.results.settle(node, value);
        for waiter in std::mem::take(&mut self.node(node).waiters) {
            self.node(waiter).missing -= 1;
            if self.node(waiter).missing == 0 {
                self.ready.push_back(waiter);
            }
        }
    }

    /// With nothing left to run, a node that still waits is in a cycle or behind one.
    fn cycle(&self) -> Option<Diagnostic> {
        /// A longer cycle is shown by its start.
        const MOST_SHOWN: usize = 20;
        let waiting = || (0..).map(NodeId).zip(&self.nodes).filter(|(_, node)| node.missing > 0);
        let (start, _) = waiting().next()?;
        let waits_for: HashMap<NodeId, NodeId> =
            waiting().flat_map(|(id, node)| node.waiters.iter().map(move |waiter| (*waiter, id))).collect();
        let onward = |from| std::iter::successors(Some(from), |node| waits_for.get(node).copied());
        let mut seen = HashSet::default();
        let first = onward(start).find(|node| !seen.insert(*node))?;
        let rest = onward(first).skip(1).take_while(|node| *node != first);
        let mut labelled: Vec<_> = [first]
            .into_iter()
            .chain(rest)
            .take(MOST_SHOWN)
            .map(|node| (self.evaluation.label(node), node))
            .collect();
        labelled.dedup_by(|a, b| a.0 == b.0);
        let labels: Vec<&str> =
            labelled.iter().chain(&labelled[..1]).map(|(label, _)| label.as_str()).collect();
        let place = |node| self.evaluation.locate(node, &Default::default());
        let mut diagnostic = Diagnostic::error(format!("a cycle of references: {}", labels.join(" -> ")))
            .at(place(first))
            .with_help("Remove one of these references, or move what they share into a local.");
        for ((label, node), next) in labelled.iter().zip(&labels[1..]).skip(1) {
            diagnostic.related.extend(place(*node).map(|place| (place, format!("{label} refers to {next}"))));
        }
        Some(diagnostic)
    }
}

/// The result of a task. Tasks are never aborted while someone waits, so an error is a panic.
pub(crate) fn joined<T>(result: Result<T, JoinError>) -> T {
    result.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
