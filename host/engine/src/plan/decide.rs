//! Decides the step of one declared resource instance.

use std::sync::Arc;

use cofferdam_model::{
    Action, Change, Declaration, Failure, FailureKind, Fate, Foretold, Found, InstanceId, Locator,
    ObjectState, Origins, Path, Reason, Record, ReplaceOrder, Status, Step, Subject, Takeover, Value,
};

use super::pass::Pass;
use super::survey::Seen;
use crate::client::Client;
use crate::engine::{Failures, Outcome};
use crate::instance::{self, Comparison, identical};

pub(super) struct Decision<'a> {
    pub pass: &'a Pass,
    pub declaration: &'a Declaration,
    pub client: &'a Arc<Client>,
}

pub(super) struct Decided {
    pub step: Step,
    /// What references to the instance are planned with.
    pub attributes: Value,
}

impl From<Step> for Decided {
    fn from(step: Step) -> Self {
        Decided { attributes: step.after.as_ref().map_or_else(Value::unknown, Foretold::attributes), step }
    }
}

/// An object that exists and may be kept.
struct Existing {
    id: InstanceId,
    state: ObjectState,
    seen: Arc<Seen>,
    tie: Tie,
}

/// How an existing object comes to be the instance's.
enum Tie {
    Current,
    Reinstated,
    TakenOver(Takeover),
}

enum Verdict {
    Keep(Step),
    /// `if_kept` is set when only unknowns call for the replacement: the attributes should it not happen.
    Replace {
        step: Step,
        if_kept: Option<Value>,
    },
}

/// A new generation.
struct Successor {
    subject: Subject,
    inputs: Value,
    /// The object that already has its name.
    in_the_way: Option<Box<Found>>,
}

impl Decision<'_> {
    pub async fn decide(&self) -> Outcome<Decided> {
        let planner = &self.pass.planner;
        let standing = planner.standing(self.generations(), self.client).await?;
        if standing.undecidable && self.declaration.import.is_none() {
            return Err(Failures::default());
        }
        let mut fresh = self.step(Action::Create, None);
        let existing = match &standing.current {
            Some((id, seen))
                if seen.record.as_ref().is_some_and(|record| record.contents.open().is_none()) =>
            {
                return self.not_compared(*id).await;
            }
            Some((id, seen)) if !standing.undecidable => {
                fresh =
                    Step { drifted_from: seen.drifted_from.clone(), ..self.step(Action::Create, Some(*id)) };
                seen.now.clone().map(|state| Existing {
                    id: *id,
                    state,
                    seen: seen.clone(),
                    tie: Tie::Current,
                })
            }
            _ => self.import().await?,
        };
        self.decide_from(existing, fresh, &standing.awaited).await
    }

    /// Adding or removing `count` carries the one instance over, as in Terraform.
    fn generations(&self) -> &[InstanceId] {
        let (survey, address) = (&self.pass.planner.survey, &self.declaration.address);
        match survey.generations(address) {
            [] => address.twin().map_or(&[], |twin| survey.generations(&twin)),
            own => own,
        }
    }

    async fn decide_from(
        &self,
        mut existing: Option<Existing>,
        fresh: Step,
        awaited: &[InstanceId],
    ) -> Outcome<Decided> {
        let mut switched = false;
        loop {
            let (step, if_kept) = match &existing {
                None => (fresh.clone(), None),
                Some(existing) => match self.compare(existing).await? {
                    Verdict::Keep(step) => return Ok(step.into()),
                    Verdict::Replace { step, if_kept } => (step, if_kept),
                },
            };
            let mut successor = self.successor(awaited, existing.is_none()).await?;
            match (successor.in_the_way.take(), &existing) {
                (None, _) => {}
                (Some(found), Some(old)) if found.state.object.identity == old.state.object.identity => {
                    if !step.deletes_first() {
                        return Err(instance::generations_collide(&old.state).into());
                    }
                }
                (Some(found), _) => {
                    let may_adopt = existing.is_none() && self.declaration.options.adopt;
                    existing =
                        Some(self.take_over(*found, successor.subject.id, may_adopt, !switched).await?);
                    switched = true;
                    continue;
                }
            }
            return self.create(step, successor, if_kept).await;
        }
    }

    async fn compare(&self, existing: &Existing) -> Outcome<Verdict> {
        let (declaration, subject) = (self.declaration, self.subject(existing.id));
        let wanted = self.client.check(&subject, &declaration.inputs).await?;
        let is_sealed = |part: &Value| part.is_unknown() && part.fate() == Fate::SEALED;
        let sealed = declaration.inputs.find_paths(|part| part.fate().has(Fate::SEALED), is_sealed);
        let ignored = [&sealed[..], &declaration.options.ignore_changes].concat();
        let Comparison { before, inputs } = Comparison::new(&existing.state, wanted, &ignored);
        self.pass.planner.engine.context.secrets.learn(&before.inputs);
        let planned = self.client.diff(&subject, Some(&before), &inputs).await?;
        let reinstated = matches!(existing.tie, Tie::Reinstated);
        let mut step = Step {
            takeover: if let Tie::TakenOver(takeover) = &existing.tie {
                Some(takeover.clone())
            } else {
                None
            },
            drifted_from: existing.seen.drifted_from.clone(),
            before: Some(existing.state.clone()),
            reason: reinstated.then_some(Reason::Reinstated),
            ..self.step(Action::Update, Some(existing.id))
        };
        let (forced, condemned) =
            (self.forced_replacement(existing), self.pass.condemned.contains(&existing.id));
        if forced.is_some() || condemned || matches!(planned.change, Change::Replace(_)) {
            if let Change::Replace(paths) = planned.change {
                step.replace_paths = paths;
            }
            let is_known = |path: &Path| is_known_at(&inputs, path);
            let certain = forced.is_some() || step.replace_paths.iter().any(is_known);
            let dragged = condemned && step.replace_paths.is_empty();
            step.reason = forced.or(dragged.then_some(Reason::DependencyReplaced));
            let step = self.as_replacement(step, planned.delete_first, condemned, &subject, &before).await?;
            return Ok(Verdict::Replace {
                step,
                if_kept: (!certain).then(|| inputs.overlaid(&before.object.outputs)),
            });
        }
        let outputs = match planned.change {
            Change::Create => {
                return Err(self.client.broke_contract("`diff` would create an object that exists").into());
            }
            Change::Same if existing.seen.unfinished => {
                step.reason = Some(Reason::Unfinished);
                self.client.schema(&subject.address).await?.outputs.unknown()
            }
            Change::Same if !inputs.contains_unknown() => {
                let record = existing
                    .seen
                    .record
                    .as_deref()
                    .filter(|_| step.previous_address.is_none() && !reinstated);
                let saved = record.is_some_and(|record| self.is_saved(record))
                    && identical(&inputs, &before.inputs)
                    && inputs.secret_paths() == existing.state.inputs.secret_paths();
                step.action = match (sealed.is_empty(), saved) {
                    (false, _) => Action::NotCompared,
                    (true, true) => Action::Same,
                    (true, false) => Action::Save,
                };
                before.object.outputs
            }
            _ => planned.outputs,
        };
        if step.action == Action::Update {
            self.pass.planner.require_grants(self.client, &subject, &planned.writes)?;
        }
        Ok(Verdict::Keep(Step { after: Some(Foretold { inputs, outputs }), ..step }))
    }

    /// Whether the record needs no change, given that its object needs none.
    fn is_saved(&self, record: &Record) -> bool {
        let id = record.header.id;
        let settings = &self.client.spec.settings;
        let state = &self.pass.planner.survey.state;
        record.status == Status::Complete
            && record.header == instance::header(self.declaration, id, self.client)
            && record.contents.open().is_some_and(|contents| identical(&contents.settings, settings))
            && !(state.intents.contains_key(&id) && state.records.contains_key(&id))
    }

    fn forced_replacement(&self, existing: &Existing) -> Option<Reason> {
        let is_taken_over = matches!(existing.tie, Tie::TakenOver(_));
        self.pass.forced(self.declaration).filter(|reason| *reason == Reason::Requested || !is_taken_over)
    }

    async fn as_replacement(
        &self,
        step: Step,
        delete_first: bool,
        condemned: bool,
        old: &Subject,
        before: &ObjectState,
    ) -> Outcome<Step> {
        let options = &self.declaration.options;
        let refuse = |message: &str, help: &str| {
            let failure = Failure::rejected(message).with_help(help.to_owned());
            Err(Failure { path: step.replace_paths.first().cloned(), ..failure }.into())
        };
        let delete_first =
            condemned || options.create_before_destroy.map_or(delete_first, |create_first| !create_first);
        if options.prevent_destroy {
            return refuse(
                "it would have to be replaced, but `prevent_destroy` protects it",
                "Undo the change that forces the replacement, or remove `prevent_destroy`.",
            );
        } else if delete_first && options.retain {
            return refuse(
                "it must be deleted before it can be replaced, but `retain` keeps it",
                "Remove `retain`, or change the stack so that the old and the new object can both exist.",
            );
        } else if condemned && options.create_before_destroy == Some(true) {
            return refuse(
                "it has `create_before_destroy`, but is built on something that is deleted before it is replaced",
                "Set `create_before_destroy` on what it depends on too, or remove it here.",
            );
        }
        if !options.retain {
            let writes = self.client.provider.foresee_delete(old, before).await?;
            self.pass.planner.require_grants(self.client, old, &writes)?;
        }
        let order = if delete_first { ReplaceOrder::DeleteFirst } else { ReplaceOrder::CreateFirst };
        let reason = if options.retain { Some(Reason::Retained) } else { step.reason };
        Ok(Step { action: Action::Replace(order), reason, ..step })
    }

    async fn successor(&self, awaited: &[InstanceId], is_first: bool) -> Outcome<Successor> {
        let planner = &self.pass.planner;
        let (subject, inputs) = self.new_generation(awaited).await?;
        let in_the_way = if inputs.contains_unknown() && is_first && self.declaration.options.adopt {
            return Err(Failure::new(FailureKind::UnknownInput, "an object is adopted by its inputs").into());
        } else if inputs.contains_unknown() || planner.request.offline {
            None
        } else {
            self.client.read(&subject, Locator::Inputs(&inputs)).await?.found()
        };
        Ok(Successor { subject, inputs, in_the_way })
    }

    /// Sent again under its own id, a create that lands late is the same create.
    async fn new_generation(&self, awaited: &[InstanceId]) -> Outcome<(Subject, Value)> {
        let planner = &self.pass.planner;
        for id in awaited {
            let subject = self.subject(*id);
            let inputs = self.client.check(&subject, &self.declaration.inputs).await?;
            if planner.survey.state.intents[id]
                .contents
                .open()
                .is_some_and(|intended| intended.inputs == inputs)
            {
                return Ok((subject, inputs));
            }
        }
        let subject = self.subject(planner.engine.context.ambient.new_id());
        let inputs = self.client.check(&subject, &self.declaration.inputs).await?;
        Ok((subject, inputs))
    }

    /// Goes on with the object that has the wanted name, if it is an old generation or may be adopted.
    async fn take_over(
        &self,
        found: Found,
        id: InstanceId,
        may_adopt: bool,
        may_switch: bool,
    ) -> Outcome<Existing> {
        let planner = &self.pass.planner;
        let identity = &found.state.object.identity;
        for &own in self.generations().iter().filter(|_| may_switch) {
            let seen = planner.see(own, self.client).await?;
            if let Some(state) = seen.now.clone().filter(|now| now.object.identity == *identity) {
                return Ok(Existing { id: own, state, seen, tie: Tie::Reinstated });
            }
        }
        if may_switch && may_adopt {
            return Ok(Existing {
                id,
                state: found.state,
                seen: Arc::default(),
                tie: Tie::TakenOver(Takeover::Adopt),
            });
        }
        let address = &self.declaration.address;
        let holder =
            planner.survey.holder(&self.client.spec.source, identity).map(|holder| &holder.header.address);
        Err(instance::name_taken(
            address,
            &found,
            holder.filter(|holder| *holder != address),
            planner.deployment.state,
        )
        .into())
    }

    async fn create(&self, step: Step, successor: Successor, if_kept: Option<Value>) -> Outcome<Decided> {
        let Successor { subject, inputs, .. } = successor;
        let planned = self.client.diff(&subject, None, &inputs).await?;
        self.pass.planner.require_grants(self.client, &subject, &planned.writes)?;
        let after = Foretold { inputs, outputs: planned.outputs };
        let attributes =
            if_kept.map_or_else(|| after.attributes(), |if_kept| either(&after.attributes(), &if_kept));
        Ok(Decided { step: Step { new_id: Some(subject.id), after: Some(after), ..step }, attributes })
    }

    async fn import(&self) -> Outcome<Option<Existing>> {
        let planner = &self.pass.planner;
        let Some(import) = &self.declaration.import else { return Ok(None) };
        planner.engine.context.secrets.learn(import);
        let Some(import_id) = import.as_str().filter(|_| !planner.request.offline) else {
            return Err(
                Failure::new(FailureKind::UnknownInput, "the object to import cannot be read yet").into()
            );
        };
        let subject = self.subject(planner.engine.context.ambient.new_id());
        let Some(found) = self.client.read(&subject, Locator::ImportId(import_id)).await?.found() else {
            return Err(instance::nothing_to_import(import_id).into());
        };
        // The id may have turned out to be a secret, as a password's is.
        let id = planner.engine.context.secrets.conceal(&import.without_origins());
        let tie = Tie::TakenOver(Takeover::Import(id));
        Ok(Some(Existing { id: subject.id, state: found.state, seen: Arc::default(), tie }))
    }

    async fn not_compared(&self, id: InstanceId) -> Outcome<Decided> {
        let subject = self.subject(id);
        let inputs = self.client.check(&subject, &self.declaration.inputs).await?;
        let outputs = self.client.schema(&subject.address).await?.outputs.unknown();
        let outputs =
            outputs.map_parts(|_, output| output.clone().with_origins(&Origins::fated(Fate::SEALED)));
        Ok(Step { after: Some(Foretold { inputs, outputs }), ..self.step(Action::NotCompared, Some(id)) }
            .into())
    }

    fn step(&self, action: Action, id: Option<InstanceId>) -> Step {
        let (survey, address) = (&self.pass.planner.survey, &self.declaration.address);
        let previous_address =
            self.generations().first().and_then(|any| survey.previous_address(*any, address));
        Step { id, previous_address, ..Step::new(address.clone(), self.client.spec.clone(), action) }
    }

    fn subject(&self, id: InstanceId) -> Subject {
        self.pass.planner.subject(&self.declaration.address, id)
    }
}

/// Whether neither the part at `path` nor anything around or in it is unknown.
fn is_known_at(value: &Value, path: &Path) -> bool {
    let mut value = value;
    for step in &path.0 {
        let Some(part) = value.part(step) else { return !value.is_unknown() };
        value = part;
    }
    !value.contains_unknown()
}

/// What is true of both values, and unknown where they differ.
fn either(left: &Value, right: &Value) -> Value {
    match (left.as_map(), right.as_map()) {
        _ if left == right => left.clone(),
        (Some(_), Some(_)) => {
            left.map_parts(|step, part| either(part, right.part(&step).unwrap_or(&Value::unknown())))
        }
        _ => Value::unknown().secret_if(left.contains_secret() || right.contains_secret()),
    }
}
