//! Plans, and applies round after round until nothing is deferred.

use std::path::Path;
use std::sync::Arc;

use cofferdam_engine::{Applied, Engine, Planned};
use cofferdam_gate::{Files, Grants};
use cofferdam_lang::{BoundStack, Stack};
use cofferdam_model::{Diagnostic, Diagnostics, Loader, Plan, PlanMode, Request, Scope, State, Summary};
use cofferdam_state::{Lock, Unseal};

use crate::project::or_empty;
use crate::snapshot::{Pinned, Recorder, Snapshot};
use crate::{Job, Project};

/// A plan that has not been applied.
pub struct Proposal {
    pub plan: Plan,
    /// About instances that the plan had to leave out.
    pub errors: Diagnostics,
}

/// What an apply did, over all its rounds.
pub struct Outcome {
    pub mode: PlanMode,
    pub summary: Summary,
    pub state: State,
    /// Empty if everything was done.
    pub errors: Diagnostics,
}

/// A stack that is ready to plan.
pub(crate) struct Session {
    pub stack: BoundStack,
    pub engine: Engine,
}

impl Project {
    /// Saves the plan to `out` too, unless it has errors.
    pub async fn plan(&self, job: &Job, out: Option<&Path>) -> Result<Proposal, Diagnostics> {
        let (session, recorder) = self.session(job, out.is_some())?;
        let (_lock, state) = match job.untrusted {
            true => (None, or_empty(self.local(true)?.read(Unseal::Never)?)),
            false => self.lock(job).await.map(|(lock, state)| (Some(lock), state))?,
        };
        let request = Request { speculative: job.untrusted || job.request.offline, ..job.request.clone() };
        let Planned { mut plan, stopped } = self.plan_round(&session, &state, request).await?;
        if let Some((out, recorder)) =
            out.zip(recorder).filter(|_| stopped.is_empty() && !plan.request.speculative)
        {
            plan = self.save(out, plan, std::mem::take(&mut recorder.snapshot()))?;
        }
        Ok(Proposal { plan, errors: self.discreetly(stopped) })
    }

    /// An error means that nothing was applied.
    pub async fn apply(&self, job: &Job) -> Result<Outcome, Diagnostics> {
        let (session, _) = self.session(job, false)?;
        let (lock, state) = self.lock(job).await?;
        let mut outcome =
            Outcome { mode: job.request.mode, summary: Summary::default(), state, errors: Vec::new() };
        let mut request = job.request.clone();
        let mut last_deferred: Option<Vec<Scope>> = None;
        loop {
            let planned =
                self.reviewed_round(&session, &outcome.state, &request, last_deferred.as_deref()).await;
            let Planned { plan, stopped } = match planned {
                Err(errors) if last_deferred.is_some() => return Ok(Outcome { errors, ..outcome }),
                planned => planned?,
            };
            let deferred = deferred_scopes(&plan);
            request = plan.next_request();
            let applied = self.apply_round(&session, &lock, plan, outcome.state).await?;
            outcome = Outcome {
                summary: outcome.summary + applied.summary,
                state: applied.state,
                errors: applied.errors,
                ..outcome
            };
            if deferred.is_empty() || !outcome.errors.is_empty() {
                outcome.errors.extend(stopped);
                return Ok(Outcome { errors: self.discreetly(outcome.errors), ..outcome });
            }
            last_deferred = Some(deferred);
        }
    }

    /// With `record`, what it reads from the project is kept.
    pub(crate) fn session(
        &self,
        job: &Job,
        record: bool,
    ) -> Result<(Session, Option<Arc<Recorder>>), Diagnostics> {
        let (grants, files) = self.granted(job)?;
        let recorder = record.then(|| Recorder::new(files.clone(), Snapshot::default()));
        let (sources, components): (Arc<dyn Loader>, Arc<dyn Loader>) = match &recorder {
            Some(recorder) => (recorder.clone(), Arc::new(Pinned(recorder.clone()))),
            None => (files.clone(), files.clone()),
        };
        let stack = self.bound(
            Stack::load_within(sources, &self.options.stage, grants.limits())?.bind(&self.inputs(job)?),
        )?;
        Ok((Session { stack, engine: self.engine(grants, files, components, job)? }, recorder))
    }

    /// The grants in force, and the files that the stack may read under them.
    pub(crate) fn granted(&self, job: &Job) -> Result<(Grants, Arc<Files>), Diagnostics> {
        let (grants, grants_file) = self.grants(job.untrusted)?;
        // A provider that could write the audit log could rewrite it.
        let files =
            self.files(grants_file.into_iter().chain(grants.secret_files()).chain(job.audit.clone()))?;
        Ok((grants, files))
    }

    pub(crate) async fn lock(&self, job: &Job) -> Result<(Lock, State), Diagnostic> {
        let lock = self.local(false)?.lock(job.command, job.lock_timeout).await?;
        let state = or_empty(lock.load(Unseal::Required(self.keyring.clone()))?);
        Ok((lock, state))
    }

    async fn plan_round(
        &self,
        session: &Session,
        state: &State,
        request: Request,
    ) -> Result<Planned, Diagnostics> {
        let planned = session.engine.plan(&session.stack, state, self.deployment(state), request).await;
        planned.map_err(|errors| self.discreetly(errors))
    }

    async fn reviewed_round(
        &self,
        session: &Session,
        state: &State,
        request: &Request,
        last_deferred: Option<&[Scope]>,
    ) -> Result<Planned, Diagnostics> {
        let planned = self.plan_round(session, state, request.clone()).await?;
        let (plan, deferred) = (&planned.plan, deferred_scopes(&planned.plan));
        if let Some(first) =
            deferred.first().filter(|_| !plan.has_changes() || last_deferred == Some(&deferred))
        {
            let others =
                if deferred.len() > 1 { format!(" and {} more", deferred.len() - 1) } else { String::new() };
            return Err(Diagnostic::error(format!(
                "{first}{others} cannot be planned, and another round would not help"
            ))
            .with_help(
                "`cofferdam plan` shows what each is waiting for. Add that to the stack, or make it first.",
            )
            .into());
        }
        self.operator.review(plan)?;
        Ok(planned)
    }

    pub(crate) async fn apply_round(
        &self,
        session: &Session,
        lock: &Lock,
        plan: Plan,
        state: State,
    ) -> Result<Applied, Diagnostic> {
        let journal = lock.journal(state.id, self.keyring.clone())?;
        let mut applied = session.engine.apply(&session.stack, Arc::new(plan), state, journal.clone()).await;
        let closed = journal.close().await.err();
        // A store that failed during the apply fails again here.
        let news = closed.filter(|error| applied.errors.iter().all(|known| known.summary != error.summary));
        applied.errors.extend(news);
        Ok(applied)
    }
}

fn deferred_scopes(plan: &Plan) -> Vec<Scope> {
    plan.deferred.iter().map(|deferred| deferred.scope.clone()).collect()
}
