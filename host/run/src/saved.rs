//! Plans in files: a header line and JSON, or all of that sealed with age.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use cofferdam_lang::Stack;
use cofferdam_model::{Diagnostic, Diagnostics, Loader, Plan, ProviderSource, State};
use serde::{Deserialize, Serialize};

use crate::builtins::BUILTINS;
use crate::rounds::{Outcome, Session};
use crate::snapshot::{Pinned, Recorder, Snapshot};
use crate::{Job, Project};

const HEADER: &str = "cofferdam plan ";
const VERSION: &str = "1";
const SEALED_HEADER: &[u8] = b"age-encryption.org/";

/// Room for a million ordinary steps.
const LARGEST_PLAN: u64 = 2 << 30;

#[derive(Serialize, Deserialize)]
struct Saved {
    plan: Plan,
    snapshot: Snapshot,
    /// The digest of each bundled provider that it uses.
    builtins: BTreeMap<String, String>,
}

fn builtin_digests(plan: &Plan) -> BTreeMap<String, String> {
    let is_used = |name: &str| {
        plan.steps
            .iter()
            .any(|step| matches!(&step.provider.source, ProviderSource::Builtin(used) if **used == *name))
    };
    let used = BUILTINS.iter().filter(|builtin| is_used(builtin.name));
    used.map(|builtin| (builtin.name.into(), builtin.digest.into())).collect()
}

impl Project {
    pub(crate) fn save(&self, path: &Path, plan: Plan, snapshot: Snapshot) -> Result<Plan, Diagnostic> {
        let saved = Saved { builtins: builtin_digests(&plan), plan, snapshot };
        let failed = |error: &dyn std::fmt::Display| {
            Diagnostic::error(format!("cannot write {}: {error}", path.display()))
        };
        let mut bytes = format!("{HEADER}{VERSION}\n").into_bytes();
        serde_json::to_writer(&mut bytes, &saved).map_err(|error| failed(&error))?;
        // Not only the steps count: a secret may have come from a file that the snapshot holds.
        if self.secrets.any_met() {
            bytes = self.keyring.seal_file(&bytes)?;
        }
        let mut file = self.create(path, OpenOptions::new().write(true).truncate(true))?;
        file.write_all(&bytes).map_err(|error| failed(&error))?;
        Ok(saved.plan)
    }

    pub fn saved_plan(&self, path: &Path) -> Result<Plan, Diagnostic> {
        Ok(self.load_saved(path)?.plan)
    }

    fn load_saved(&self, path: &Path) -> Result<Saved, Diagnostic> {
        let mut bytes = self.checkout.read(path, LARGEST_PLAN)?;
        if bytes.starts_with(SEALED_HEADER) {
            bytes = self.keyring.open_file(&bytes)?;
        }
        let refuse = |how: String| {
            Diagnostic::error(format!("{} {how}", path.display()))
                .with_help("Make one with `cofferdam plan --out FILE`.")
        };
        let Some(rest) = bytes.strip_prefix(HEADER.as_bytes()) else {
            return Err(refuse("is not a saved plan".into()));
        };
        let json = rest
            .strip_prefix(VERSION.as_bytes())
            .filter(|json| json.first().is_some_and(u8::is_ascii_whitespace));
        let json = json.ok_or_else(|| refuse("was saved by another version of Cofferdam".into()))?;
        // The parser's own message could quote a secret.
        serde_json::from_slice(json).map_err(|error| refuse(format!("is damaged at byte {}", error.column())))
    }

    /// Applies exactly the one round that was saved, with the files that it was made from and today's
    /// grants. The flag says whether work is still deferred.
    pub async fn apply_saved(&self, path: &Path, job: &Job) -> Result<(Outcome, bool), Diagnostics> {
        let Saved { plan, snapshot, builtins } = self.load_saved(path)?;
        let stale = |how: String| Diagnostics::from(Diagnostic::error(how).with_help("Make a new plan."));
        if plan.deployment.stage != self.options.stage {
            let (planned, asked) = (&plan.deployment.stage, &self.options.stage);
            let error = Diagnostic::error(format!("this plan is for stage `{planned}`, not `{asked}`"));
            return Err(error.with_help(format!("To apply it there, pass --stage {planned}.")).into());
        }
        if builtins != builtin_digests(&plan) {
            return Err(stale("this plan was made with other versions of the bundled providers".into()));
        }
        let (grants, files) = self.granted(job)?;
        if let Some((asset, _)) =
            snapshot.assets.iter().find(|(path, hash)| files.sha256(path).ok() != **hash)
        {
            return Err(stale(format!("the asset {} has changed since the plan was made", asset.display())));
        }
        let (limits, components) = (grants.limits(), snapshot.components.keys().cloned().collect::<Vec<_>>());
        let recorder = Recorder::new(files.clone(), snapshot);
        let pinned = Pinned(recorder.clone());
        for component in components {
            let read = pinned.read(&component, limits.component);
            read.map_err(|error| stale(format!("cannot use the provider {}: {error}", component.display())))?;
        }
        let stack = self
            .bound(Stack::load_within(recorder, &self.options.stage, limits)?.bind_values(&plan.variables))?;
        let session = Session { stack, engine: self.engine(grants, files, Arc::new(pinned), job)? };
        let (lock, mut state) = self.lock(job).await?;
        // A state gets its id from the first plan that is applied to it.
        if state.serial == 0 && plan.serial == 0 && self.deployment(&state).stack == plan.deployment.stack {
            state = State::empty(plan.deployment.state);
        }
        let (is_complete, mode) = (plan.is_complete(), plan.request.mode);
        let applied = self.apply_round(&session, &lock, plan, state).await?;
        Ok((
            Outcome {
                mode,
                summary: applied.summary,
                state: applied.state,
                errors: self.discreetly(applied.errors),
            },
            !is_complete,
        ))
    }
}
