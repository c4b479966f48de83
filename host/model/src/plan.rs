//! A plan: the plain list of steps that planning decides on and applying executes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    DeferReason, Deployment, InstanceAddr, InstanceId, ObjectState, Path, ProviderAddr, ProviderSpec, Scope,
    Value,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub deployment: Arc<Deployment>,
    /// The serial of the state that it was made from.
    pub serial: u64,
    pub request: Request,
    /// A map.
    pub variables: Value,
    /// What became of the writes that an earlier run left open.
    pub recoveries: Vec<Recovery>,
    /// Sorted by address. Unchanged instances have a step too.
    pub steps: Vec<Step>,
    pub deferred: Vec<Deferred>,
    /// Sorted by name. Unchanged outputs are listed too.
    pub outputs: Vec<OutputChange>,
}

/// What the user asked to have planned.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub mode: PlanMode,
    pub targets: Vec<Scope>,
    pub excludes: Vec<Scope>,
    pub replace: Vec<Scope>,
    /// Ask no provider to read; compare with the records alone.
    pub offline: bool,
    /// The plan will never be applied, so a missing write grant is only a warning.
    pub speculative: bool,
    /// Set from the second round of an apply on.
    #[serde(skip)]
    pub earlier: Option<Arc<EarlierRounds>>,
}

/// What a later round needs in order to replace deferred instances, and no others a second time.
#[derive(Debug)]
pub struct EarlierRounds {
    pub deferred: Vec<Scope>,
    /// The steps that may trigger a replacement.
    pub changes: Vec<Step>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanMode {
    #[default]
    Normal,
    Destroy,
    /// Only bring the records up to date with what exists.
    RefreshOnly,
    /// Delete objects that have this state's marker and no record.
    Sweep,
}

/// What happens to one generation of one instance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub address: InstanceAddr,
    /// Set if a `moved` block brought the record here.
    pub previous_address: Option<InstanceAddr>,
    /// The settings may hold secrets.
    pub provider: Arc<ProviderSpec>,
    pub action: Action,
    pub reason: Option<Reason>,
    /// The existing generation, if there is a record or one is imported.
    pub id: Option<InstanceId>,
    /// The generation that a create or a replacement makes.
    pub new_id: Option<InstanceId>,
    /// Whether `id` is an old generation.
    pub retired: bool,
    /// Set if an object with no record is taken over.
    pub takeover: Option<Takeover>,
    /// Set if the object was changed or deleted outside: the inputs that were recorded.
    pub drifted_from: Option<Value>,
    /// The object as it was just read. `None` if there is none, or it is gone.
    pub before: Option<ObjectState>,
    /// `None` when nothing will be left.
    pub after: Option<Foretold>,
    /// The inputs that force a replacement.
    pub replace_paths: Vec<Path>,
    /// Whether it is built on something that is replaced delete-first, and so is deleted before that.
    pub condemned: bool,
}

impl Step {
    pub fn new(address: InstanceAddr, provider: Arc<ProviderSpec>, action: Action) -> Self {
        Step {
            address,
            previous_address: None,
            provider,
            action,
            reason: None,
            id: None,
            new_id: None,
            retired: false,
            takeover: None,
            drifted_from: None,
            before: None,
            after: None,
            replace_paths: Vec::new(),
            condemned: false,
        }
    }

    /// Whether it sets off a `replace_triggered_by` that names its instance.
    pub fn is_trigger(&self) -> bool {
        matches!(self.action, Action::Update | Action::Replace(_))
            || self.action == Action::Create && self.id.is_some()
    }

    pub fn deletes_first(&self) -> bool {
        self.action == Action::Replace(ReplaceOrder::DeleteFirst)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Nothing to do. For a data source, it was read during the plan.
    Same,
    /// Only the record changes: its address, options or edges, or it is new from a takeover.
    Save,
    Create,
    /// A data source that is read during the apply.
    Read,
    Update,
    Replace(ReplaceOrder),
    Delete,
    /// The record goes, with no write. If `before` is set, the object stays.
    Forget,
    /// The record is sealed and the key was not loaded.
    NotCompared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplaceOrder {
    CreateFirst,
    DeleteFirst,
}

/// Why a step has its action, where the differences do not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// `--replace`.
    Requested,
    /// `replace_triggered_by`.
    Triggered,
    /// Something that it is built on is deleted before being replaced.
    DependencyReplaced,
    /// An earlier write to it did not finish.
    Unfinished,
    /// An old generation that was never deleted is what the stack wants again.
    Reinstated,
    NotInStack,
    /// `retain` keeps the object. On a replacement, it keeps the old one.
    Retained,
    /// A `removed` block keeps the object.
    Removed,
    /// Another record holds the same object.
    HeldElsewhere,
    /// It has this state's marker and no record.
    Unrecorded,
    /// A data source's arguments are unknown.
    ArgumentsUnknown,
    /// A data source depends on something that is about to change.
    DependencyPending,
    /// A data source is not read by an offline plan.
    Offline,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Takeover {
    /// By an `import` block with this id.
    Import(Value),
    Adopt,
}

/// An object that was read in order to write its block.
#[derive(Clone, Debug)]
pub struct Imported {
    pub address: InstanceAddr,
    pub provider: ProviderAddr,
    pub inputs: Value,
}

/// An instance as it will be, unknown where that cannot be told yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Foretold {
    pub inputs: Value,
    pub outputs: Value,
}

impl Foretold {
    /// What a reference to the instance gives.
    pub fn attributes(&self) -> Value {
        self.inputs.overlaid(&self.outputs)
    }
}

/// An open intent, and what the plan found out about it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recovery {
    pub address: InstanceAddr,
    pub id: InstanceId,
    pub finding: Finding,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    /// The write landed. The object is recorded as it is now.
    Landed(Box<ObjectState>),
    /// Nothing is left to look for.
    Closed,
    /// No object yet, but the create could still land. Later runs look again.
    Awaited,
    /// The provider cannot tell, so the instance waits for the user.
    Undecidable,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Deferred {
    pub scope: Scope,
    pub reason: DeferReason,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputChange {
    pub name: Arc<str>,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl OutputChange {
    pub fn is_change(&self) -> bool {
        let secrets = |value: &Option<Value>| value.as_ref().map(Value::secret_paths);
        self.before != self.after || secrets(&self.before) != secrets(&self.after)
    }
}

/// Counts of steps, planned or done. A replacement adds one and destroys one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub add: usize,
    pub change: usize,
    pub destroy: usize,
    pub import: usize,
    pub forget: usize,
}

impl std::ops::Add for Summary {
    type Output = Summary;

    fn add(self, other: Summary) -> Summary {
        Summary {
            add: self.add + other.add,
            change: self.change + other.change,
            destroy: self.destroy + other.destroy,
            import: self.import + other.import,
            forget: self.forget + other.forget,
        }
    }
}

impl Plan {
    pub fn summary(&self) -> Summary {
        let mut summary = Summary::default();
        for step in &self.steps {
            let replaces = matches!(step.action, Action::Replace(_));
            let keeps_old = replaces && step.reason == Some(Reason::Retained);
            summary.add += usize::from(step.action == Action::Create || replaces);
            summary.change += usize::from(step.action == Action::Update);
            summary.destroy += usize::from(step.action == Action::Delete || (replaces && !keeps_old));
            summary.import += usize::from(step.takeover.is_some());
            summary.forget +=
                usize::from(keeps_old || (step.action == Action::Forget && step.before.is_some()));
        }
        summary
    }

    /// Whether there is anything to approve.
    pub fn has_changes(&self) -> bool {
        let acts = |step: &Step| !matches!(step.action, Action::Same | Action::NotCompared);
        self.steps.iter().any(acts)
            || self.outputs.iter().any(OutputChange::is_change)
            || self.recoveries.iter().any(|recovery| matches!(recovery.finding, Finding::Landed(_)))
    }

    /// Every value but the providers' settings, which steps share.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let steps = self.steps.iter_mut().flat_map(|step| {
            let import = if let Some(Takeover::Import(id)) = &mut step.takeover { Some(id) } else { None };
            (step.before.iter_mut().flat_map(ObjectState::values_mut))
                .chain(step.after.iter_mut().flat_map(|after| [&mut after.inputs, &mut after.outputs]))
                .chain(&mut step.drifted_from)
                .chain(import)
        });
        let landed = self.recoveries.iter_mut().filter_map(|recovery| match &mut recovery.finding {
            Finding::Landed(state) => Some(state.values_mut()),
            _ => None,
        });
        let outputs =
            self.outputs.iter_mut().flat_map(|output| output.before.iter_mut().chain(&mut output.after));
        steps.chain(landed.flatten()).chain(outputs).chain([&mut self.variables])
    }

    /// The request for the round after this one.
    pub fn next_request(&self) -> Request {
        let before = self.request.earlier.iter().flat_map(|earlier| &earlier.changes);
        let changes = before.chain(self.steps.iter().filter(|step| step.is_trigger())).cloned().collect();
        let deferred = self.deferred.iter().map(|deferred| deferred.scope.clone()).collect();
        Request { earlier: Some(Arc::new(EarlierRounds { deferred, changes })), ..self.request.clone() }
    }

    /// Whether nothing is left for a later round.
    pub fn is_complete(&self) -> bool {
        self.deferred.is_empty()
    }
}
