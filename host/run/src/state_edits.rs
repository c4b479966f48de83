//! Edits of state that touch no object: moving, forgetting and relocating records.

use std::collections::{BTreeMap, BTreeSet};

use cofferdam_engine::{check_invariants, rename, renames};
use cofferdam_model::{
    Diagnostic, Diagnostics, Entry, Header, InstanceAddr, Mode, Move, Operation, ProviderAddr, ProviderRef,
    Scope, State, Store,
};
use cofferdam_state::{Lock, Unseal};

use crate::project::or_empty;
use crate::{Job, Project};

/// What `state rm` is asked to forget.
pub struct Forget {
    pub scopes: Vec<Scope>,
    /// Only open creates, whose objects the user has found not to exist.
    pub unfinished: bool,
    /// Every output too.
    pub outputs: bool,
}

/// What `state rm` forgot.
pub struct Forgotten {
    pub addresses: BTreeSet<InstanceAddr>,
    pub outputs: Vec<String>,
}

/// What `state relocate` changes.
pub struct Relocation {
    /// Each place that objects are recorded at, with how many.
    pub from: Vec<(ProviderRef, usize)>,
    pub to: ProviderRef,
}

impl Project {
    /// Does what a `moved` block would, and gives each old address with its new one. Needs no key.
    pub async fn move_records(
        &self,
        job: &Job,
        from: Scope,
        to: Scope,
        dry_run: bool,
    ) -> Result<BTreeMap<InstanceAddr, InstanceAddr>, Diagnostic> {
        refuse_unlike(&from, &to)?;
        let (lock, state) = self.lock_for_edit(job).await?;
        let rule = Move { within: Vec::new(), from, to, place: None };
        let moves = renames(&state, std::slice::from_ref(&rule))?;
        if moves.is_empty() {
            return Err(match headers(&state).find(|header| rule.from.contains(&header.address)) {
                None => nothing_at(&rule.from, &state),
                Some(header) => Diagnostic::error(format!(
                    "{} has instances with keys, and {} is one instance",
                    rule.from, rule.to
                ))
                .with_help(format!("Name the one to move, as in '{}'.", header.address)),
            });
        }
        let entries = rename(&state, &moves);
        self.commit(&lock, state, entries, dry_run).await.map(|()| moves)
    }

    /// Drops records and leaves their objects. Needs no key.
    pub async fn forget(&self, job: &Job, forget: &Forget, dry_run: bool) -> Result<Forgotten, Diagnostic> {
        let (lock, state) = self.lock_for_edit(job).await?;
        let candidates: Vec<&Header> = match forget.unfinished {
            true => (state.intents.values())
                .filter(|intent| matches!(intent.operation, Operation::Create { .. }))
                .map(|intent| &intent.header)
                .collect(),
            false => headers(&state).collect(),
        };
        let wanted: BTreeSet<&Scope> = forget.scopes.iter().collect();
        let (mut unmatched, mut chosen) = (wanted.clone(), BTreeMap::new());
        for header in candidates {
            for scope in Scope::around(&header.address).iter().filter(|scope| wanted.contains(scope)) {
                unmatched.remove(scope);
                chosen.insert(header.id, header.address.clone());
            }
        }
        match unmatched.first() {
            Some(scope) if forget.unfinished => {
                return Err(Diagnostic::error(format!("state has no unfinished create at {scope}"))
                    .with_help("`cofferdam state list --unfinished` shows the open writes."));
            }
            Some(scope) => return Err(nothing_at(scope, &state)),
            None => {}
        }
        let resolved = chosen.keys().filter(|id| state.intents.contains_key(id)).copied().map(Entry::Resolve);
        let released = chosen.keys().filter(|_| !forget.unfinished).copied().map(Entry::Release);
        let mut entries: Vec<Entry> = resolved.chain(released).collect();
        // Outputs that a lost key sealed would go on barring every plan, and the next apply works them out.
        let unopened = (state.records.values().filter(|record| record.contents.open().is_none()))
            .map(|record| record.header.id)
            .chain(
                state
                    .intents
                    .values()
                    .filter(|intent| intent.contents.open().is_none())
                    .map(|intent| intent.header.id),
            )
            .collect::<Vec<_>>();
        let frees_state = !unopened.is_empty() && unopened.iter().all(|id| chosen.contains_key(id));
        let outputs: Vec<_> = (state.outputs.iter())
            .filter(|(_, value)| forget.outputs || (frees_state && value.open().is_none()))
            .map(|(name, _)| name.to_string())
            .collect();
        entries.extend(outputs.iter().map(|name| Entry::Output(name.as_str().into(), None)));
        self.commit(&lock, state, entries, dry_run).await?;
        Ok(Forgotten { addresses: chosen.into_values().collect(), outputs })
    }

    /// Records that the objects made through `from` are now where the stack's provider `to` points, if
    /// `approve` agrees. Gives how many there were, which is none if state says so already.
    pub async fn relocate(
        &self,
        job: &Job,
        from: &ProviderAddr,
        to: &ProviderAddr,
        approve: impl FnOnce(&Relocation) -> Result<(), Diagnostic>,
    ) -> Result<usize, Diagnostics> {
        let (session, _) = self.session(job, false)?;
        let (lock, state) = self.lock(job).await?;
        if !headers(&state).any(|header| header.provider.address == *from) {
            let known: BTreeSet<_> =
                headers(&state).map(|header| header.provider.address.to_string()).collect();
            return Err(Diagnostic::error(format!(
                "state has nothing that was made through a provider `{from}`"
            ))
            .with_help("`cofferdam state show ADDRESS` names a record's provider.")
            .suggesting(&from.to_string(), known.iter().map(String::as_str))
            .into());
        }
        let entries =
            (session.engine.relocate(&session.stack, &state, self.deployment(&state), from, to).await)
                .map_err(|errors| self.discreetly(errors))?;
        let moved: BTreeMap<_, _> = (entries.iter())
            .filter_map(|entry| match entry {
                Entry::Put(record) => Some((record.header.id, &record.header.provider)),
                Entry::Intend(intent) => Some((intent.header.id, &intent.header.provider)),
                _ => None,
            })
            .collect();
        let Some(destination) = moved.values().next() else { return Ok(0) };
        let mut places = BTreeMap::new();
        let before: BTreeMap<_, _> = headers(&state).map(|header| (header.id, &header.provider)).collect();
        for place in moved.keys().map(|id| before[id]) {
            let key = (&place.source, &place.location);
            places.entry(key).or_insert_with(|| (ProviderRef::clone(place), 0)).1 += 1;
        }
        approve(&Relocation { from: places.into_values().collect(), to: ProviderRef::clone(destination) })?;
        let count = moved.len();
        self.commit(&lock, state, entries, false).await?;
        Ok(count)
    }

    async fn lock_for_edit(&self, job: &Job) -> Result<(Lock, State), Diagnostic> {
        let lock = self.local(false)?.lock(job.command, job.lock_timeout).await?;
        let state = or_empty(lock.load(Unseal::IfPossible(self.keyring.clone()))?);
        Ok((lock, state))
    }

    /// Writes all of the entries or none.
    async fn commit(
        &self,
        lock: &Lock,
        mut state: State,
        entries: Vec<Entry>,
        dry_run: bool,
    ) -> Result<(), Diagnostic> {
        entries.iter().for_each(|entry| state.apply(entry.clone()));
        require_sound(&state)?;
        if dry_run {
            return Ok(());
        }
        let journal = lock.journal(state.id, self.keyring.clone())?;
        let appended = journal.append(entries).await;
        appended.and(journal.close().await)
    }
}

pub(crate) fn require_sound(state: &State) -> Result<(), Diagnostic> {
    check_invariants(state).map_err(|broken| {
        Diagnostic::error(format!("the state would be inconsistent: {broken}"))
            .with_help("Nothing was changed.")
    })
}

fn headers(state: &State) -> impl Iterator<Item = &Header> {
    let records = state.records.values().map(|record| &record.header);
    records.chain(state.intents.values().map(|intent| &intent.header))
}

fn nothing_at(scope: &Scope, state: &State) -> Diagnostic {
    let known: Vec<String> = headers(state).map(|header| header.address.to_string()).collect();
    Diagnostic::error(format!("state has no record of {scope}"))
        .with_help("`cofferdam state list` shows the addresses.")
        .suggesting(&scope.to_string(), known.iter().map(String::as_str))
}

fn refuse_unlike(from: &Scope, to: &Scope) -> Result<(), Diagnostic> {
    let kind = |scope: &Scope| match scope {
        Scope::Module(_) => None,
        Scope::Block(block) => Some((block.mode, block.type_name.clone())),
        Scope::Instance(instance) => Some((instance.block.mode, instance.block.type_name.clone())),
    };
    let why = match (kind(from), kind(to)) {
        _ if from == to => "they are the same address",
        (Some(_), None) | (None, Some(_)) => "one is a module and the other a resource",
        (Some((Mode::Data, _)), _) | (_, Some((Mode::Data, _))) => "state holds no data sources",
        (old, new) if old != new => "they are of different types",
        _ => return Ok(()),
    };
    Err(Diagnostic::error(format!("{from} cannot move to {to}: {why}"))
        .with_help("Name two modules, or two resources of one type."))
}
