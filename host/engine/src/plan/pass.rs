//! One walk of the stack that plans each instance as it is declared.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use cofferdam_model::{
    Action, Declaration, DeferReason, Deferred, Diagnostic, Diagnostics, Evaluator, Event, FailureKind, Fate,
    Foretold, InstanceAddr, InstanceId, Mode, ProviderSpec, Purpose, Reason, Scope, Step, Value,
};

use super::decide::{Decided, Decision};
use super::forcing::Forcing;
use super::{Draft, Planner, names};
use crate::client::Client;
use crate::engine::{Failures, Outcome, locked};
use crate::instance;
use crate::walk::{Selection, Visitor};

pub(super) struct Pass {
    pub planner: Arc<Planner>,
    /// Generations that an earlier pass found must be replaced, delete-first.
    pub condemned: BTreeSet<InstanceId>,
    progress: Mutex<Progress>,
}

struct Progress {
    draft: Draft,
    forcing: Forcing,
}

impl Planner {
    pub(super) async fn draft_changes(
        self: &Arc<Self>,
        evaluator: &dyn Evaluator,
    ) -> Result<Draft, Diagnostics> {
        let mut condemned = BTreeSet::new();
        loop {
            let mut draft = self.pass(evaluator, condemned.clone()).await?;
            self.see_stray_creates(&draft).await?;
            let found = self.condemn(&draft, evaluator).await?;
            // A condemned instance gets new outputs, so what refers to it must be planned again.
            let is_stale =
                |step: &Step| !step.deletes_first() && step.id.is_some_and(|id| found.contains(&id));
            if draft.steps.iter().any(is_stale) && !found.is_subset(&condemned) {
                condemned.extend(found);
                continue;
            }
            self.plan_leftovers(&mut draft, &found, evaluator).await?;
            draft
                .steps
                .iter_mut()
                .for_each(|step| step.condemned = step.id.is_some_and(|id| found.contains(&id)));
            self.check_request(&draft, evaluator)?;
            return Ok(draft);
        }
    }

    async fn pass(
        self: &Arc<Self>,
        evaluator: &dyn Evaluator,
        condemned: BTreeSet<InstanceId>,
    ) -> Result<Draft, Diagnostics> {
        let pass = Arc::new(Pass {
            planner: self.clone(),
            condemned,
            progress: Mutex::new(Progress { draft: Draft::default(), forcing: Forcing::new(&self.request) }),
        });
        let selection = Selection::Requested(&self.request);
        let walked =
            self.engine.walk(evaluator.start(Purpose::Run), selection, pass.clone()).await.checked()?;
        let mut draft = std::mem::take(&mut locked(&pass.progress).draft);
        for (scope, fate) in walked.unlisted {
            if fate.has(Fate::FAILED | Fate::EXCLUDED) {
                draft.shielded.insert(scope);
            } else {
                let waits = fate.has(Fate::DEFERRED);
                let reason =
                    if waits { DeferReason::DeferredPrereq } else { DeferReason::InstanceCountUnknown };
                draft.deferred.push(Deferred { scope, reason });
            }
        }
        draft.shielded.extend(walked.passed_over.iter().map(Scope::of));
        Ok(Draft { providers: walked.providers, outputs: Some(walked.outputs), ..draft })
    }

    /// A misspelt address would otherwise look like a plan with nothing to do, or fail to protect.
    pub(super) fn check_request(&self, draft: &Draft, stack: &dyn Evaluator) -> Result<(), Diagnostic> {
        let request = &self.request;
        if request.earlier.is_some() {
            return Ok(());
        }
        let exists = |scope: &&Scope| {
            self.survey.headers().any(|header| names(scope, &header.address))
                || draft.shielded.iter().any(|shielded| shielded.overlaps(scope))
                || matches!(scope, Scope::Block(block) if stack.options(block).is_some())
        };
        if let Some(scope) = request.excludes.iter().find(|scope| !exists(scope)) {
            return Err(Diagnostic::error(format!("`--exclude {scope}` matches nothing"))
                .with_help("`cofferdam state list` shows the addresses. After a `moved`, use the new one."));
        }
        for (flag, scopes) in [("--target", &request.targets), ("--replace", &request.replace)] {
            for scope in scopes {
                let planned = draft.steps.iter().any(|step| scope.contains(&step.address));
                if !planned && !draft.deferred.iter().any(|deferred| deferred.scope.overlaps(scope)) {
                    let warning = Diagnostic::warning(format!("`{flag} {scope}` matches nothing"))
                        .with_help("`cofferdam state list` shows the addresses.");
                    self.engine.context.events.emit(Event::Notice(warning));
                }
            }
        }
        Ok(())
    }
}

impl Visitor for Pass {
    type Provider = Option<Arc<Client>>;

    async fn configure(self: Arc<Self>, spec: ProviderSpec) -> Outcome<Self::Provider> {
        let client = self.planner.engine.connect_if_known(&spec).await?;
        client.iter().for_each(|client| self.planner.prefetch(client));
        Ok(client)
    }

    async fn visit(self: Arc<Self>, declaration: &Declaration, client: Self::Provider) -> Outcome<Value> {
        let address = &declaration.address;
        let client = match client {
            _ if instance::fate(declaration).has(Fate::DEFERRED) => {
                return Ok(self.defer(address, DeferReason::DeferredPrereq));
            }
            None => return Ok(self.defer(address, DeferReason::ProviderConfigUnknown)),
            Some(client) => client,
        };
        let decided = match address.block.mode {
            Mode::Managed => Decision { pass: &self, declaration, client: &client }.decide().await,
            Mode::Data => self.planner.plan_data(declaration, &client).await.map(Decided::from),
        };
        match decided {
            Ok(Decided { step, attributes }) => {
                let changes = !matches!(step.action, Action::Same | Action::Save | Action::NotCompared);
                self.keep(step);
                Ok(instance::reference(
                    declaration,
                    attributes,
                    if changes { Fate::PENDING } else { Fate::SETTLED },
                ))
            }
            Err(Failures(failures)) => match failures.first().map(|failure| failure.kind) {
                Some(FailureKind::AbsentPrereq) => Ok(self.defer(address, DeferReason::AbsentPrereq)),
                Some(FailureKind::UnknownInput) => {
                    Ok(self.defer(address, DeferReason::ResourceConfigUnknown))
                }
                _ => Err(Failures(failures)),
            },
        }
    }
}

impl Pass {
    fn defer(&self, address: &InstanceAddr, reason: DeferReason) -> Value {
        locked(&self.progress).draft.deferred.push(Deferred { scope: Scope::of(address), reason });
        Value::fated(Fate::DEFERRED)
    }

    fn keep(&self, step: Step) {
        let progress = &mut *locked(&self.progress);
        progress.forcing.note(&step);
        progress.draft.steps.push(step);
    }

    /// Why the instance is replaced whatever its differences, if it is.
    pub fn forced(&self, declaration: &Declaration) -> Option<Reason> {
        locked(&self.progress).forcing.reason(declaration)
    }
}

impl Planner {
    /// Reads a data source now, unless the answer could still change.
    pub(super) async fn plan_data(&self, declaration: &Declaration, client: &Client) -> Outcome<Step> {
        let address = &declaration.address;
        let inputs = client.conform(address, &declaration.inputs).await?;
        let reason = if inputs.contains_unknown() {
            Some(Reason::ArgumentsUnknown)
        } else if instance::fate(declaration).has(Fate::PENDING) {
            Some(Reason::DependencyPending)
        } else {
            self.request.offline.then_some(Reason::Offline)
        };
        let (action, outputs) = match reason {
            Some(_) => (Action::Read, client.schema(address).await?.outputs.unknown()),
            None => (Action::Same, client.invoke(address, &inputs).await?),
        };
        let step = Step::new(address.clone(), client.spec.clone(), action);
        Ok(Step { reason, after: Some(Foretold { inputs, outputs }), ..step })
    }
}
