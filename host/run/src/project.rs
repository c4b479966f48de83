//! One stage of a stack in a folder, and the wiring of the parts that work on it.

use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cofferdam_engine::{Cancel, Engine, EngineOptions, System};
use cofferdam_gate::{Files, Gate, GateOptions, Grants};
use cofferdam_lang::{BoundStack, Inputs, Stack};
use cofferdam_model::{
    Deployment, Diagnostic, Diagnostics, Evaluator, Event, Events, Loader, Outline, Secrets, State, StateId,
};
use cofferdam_sandbox::{Sandbox, SandboxOptions};
use cofferdam_state::{KeySource, Keyring, LocalState, Unseal};

use crate::builtins::BUILTINS;
use crate::checkout::Checkout;
use crate::operator::Discreet;
use crate::{Home, Job, Operator};

/// Where a run takes place.
pub struct ProjectOptions {
    pub folder: PathBuf,
    pub stage: String,
    /// A grants file that the operator named, and so trusts.
    pub grants: Option<PathBuf>,
    pub home: Home,
    /// Age identities, to use in place of the key file.
    pub key: Option<String>,
    /// Whether the machine is thrown away afterwards, so that a key made on it would be lost.
    pub is_ephemeral: bool,
    pub cancel: Cancel,
}

pub struct Project {
    pub(crate) options: ProjectOptions,
    /// Absolute, and without links.
    pub(crate) folder: PathBuf,
    pub(crate) operator: Arc<dyn Operator>,
    pub(crate) events: Arc<dyn Events>,
    pub(crate) keyring: Arc<Keyring>,
    pub(crate) checkout: Checkout,
    local: LocalState,
    pub(crate) secrets: Arc<Secrets>,
}

impl Project {
    /// Reads and creates nothing yet.
    pub fn open(options: ProjectOptions, operator: Arc<dyn Operator>) -> Result<Self, Diagnostic> {
        let folder = (options.folder.canonicalize()).map_err(|error| {
            Diagnostic::error(format!("cannot open the folder {}: {error}", options.folder.display()))
        })?;
        let secrets = Arc::new(Secrets::default());
        let events: Arc<dyn Events> =
            Arc::new(Discreet { operator: operator.clone(), secrets: secrets.clone() });
        let source = KeySource {
            from_environment: options.key.clone(),
            key_file: options.home.key_file(),
            may_create: !options.is_ephemeral,
        };
        let keyring = Keyring::new(source, events.clone());
        let local = LocalState::new(&folder, &options.stage)?;
        let checkout = Checkout::open(&folder, &options.home)?;
        Ok(Project { options, folder, operator, events, keyring, checkout, local, secrets })
    }

    /// Finds mistakes without state, grants or a server.
    pub async fn validate(&self) -> Result<(), Diagnostics> {
        let files = self.ungranted_files()?;
        let stack = self.bound(Stack::load(files.clone(), &self.options.stage)?.bind_unknown())?;
        let errors =
            self.engine(Grants::default(), files.clone(), files, &Job::default())?.validate(&stack).await;
        if errors.is_empty() { Ok(()) } else { Err(self.discreetly(errors)) }
    }

    /// Which blocks depend on which.
    pub async fn outline(&self, job: &Job) -> Result<Outline, Diagnostics> {
        let (stack, engine) = self.ungranted_session(job)?;
        engine.outline(&stack).await.map_err(|errors| self.discreetly(errors))
    }

    /// For looking at a stack with no grants. Variables that lack a value make all of them unknown.
    pub(crate) fn ungranted_session(&self, job: &Job) -> Result<(BoundStack, Engine), Diagnostics> {
        let files = self.ungranted_files()?;
        let load = || Stack::load(files.clone(), &self.options.stage);
        let stack = self.bound(load()?.bind(&self.inputs(job)?).or_else(|_| load()?.bind_unknown()))?;
        Ok((stack, self.engine(Grants::default(), files.clone(), files, job)?))
    }

    /// State as of its last commit, without waiting for a run that is under way. Values stay sealed
    /// if the key is not at hand, unless they are `needed`.
    pub fn state(&self, needed: bool) -> Result<State, Diagnostic> {
        let unseal = if needed { Unseal::Required } else { Unseal::IfPossible };
        Ok(or_empty(self.local(false)?.read(unseal(self.keyring.clone()))?))
    }

    pub(crate) fn local(&self, untrusted: bool) -> Result<&LocalState, Diagnostic> {
        self.checkout.refuse_tracked_state(&self.folder, untrusted).map(|()| &self.local)
    }

    pub(crate) fn files(&self, hidden: impl IntoIterator<Item = PathBuf>) -> Result<Arc<Files>, Diagnostic> {
        let off_limits = self
            .options
            .home
            .off_limits()
            .into_iter()
            .chain(hidden)
            .chain(self.accepted_secret_files())
            .collect();
        Files::open(&self.folder, off_limits).map(Arc::new)
    }

    /// Opens a file that the operator named for writing. A slip must not overwrite state.
    pub(crate) fn create(&self, path: &Path, options: &mut OpenOptions) -> Result<File, Diagnostic> {
        if self.local.owns(path) {
            return Err(Diagnostic::error(format!("{} is one of the state's own files", path.display()))
                .with_help("Name a file outside .cofferdam."));
        }
        self.checkout.create(path, options)
    }

    pub(crate) fn inputs(&self, job: &Job) -> Result<Inputs, Diagnostics> {
        let files =
            job.variable_files.iter().map(|path| self.read_variables(path)).collect::<Result<_, _>>()?;
        Ok(Inputs { environment: job.environment.clone(), files, assignments: job.assignments.clone() })
    }

    /// Passes on a stack's warnings.
    pub(crate) fn bound(&self, stack: Result<BoundStack, Diagnostics>) -> Result<BoundStack, Diagnostics> {
        let stack = stack?;
        self.secrets.learn(&stack.variables());
        stack.warnings().iter().for_each(|warning| self.events.emit(Event::Notice(warning.clone())));
        Ok(stack)
    }

    /// `components` is where providers that are files are read from.
    pub(crate) fn sandbox(
        &self,
        grants: Grants,
        files: Arc<Files>,
        components: Arc<dyn Loader>,
        job: &Job,
    ) -> Result<Sandbox, Diagnostic> {
        let ProjectOptions { stage, home, .. } = &self.options;
        let audit = job.audit.as_ref().map(|path| self.create(path, OpenOptions::new().append(true)));
        let options = GateOptions {
            offline: job.request.offline,
            audit: audit.transpose()?.map(|file| Box::new(file) as _),
            secrets: self.secrets.clone(),
            ..GateOptions::default()
        };
        Sandbox::new(SandboxOptions {
            cache_folder: home.cache.clone(),
            cache_key_file: home.cache_key_file(),
            limits: grants.limits(),
            builtins: BUILTINS,
            gate: Arc::new(Gate::new(grants, stage, files, options)?),
            loader: components,
            events: self.events.clone(),
        })
    }

    pub(crate) fn engine(
        &self,
        grants: Grants,
        files: Arc<Files>,
        components: Arc<dyn Loader>,
        job: &Job,
    ) -> Result<Engine, Diagnostic> {
        Ok(Engine::new(EngineOptions {
            providers: Arc::new(self.sandbox(grants, files, components, job)?),
            events: self.events.clone(),
            secrets: self.secrets.clone(),
            ambient: Arc::new(System),
            parallelism: job.parallelism.max(1),
            cancel: self.options.cancel.clone(),
        }))
    }

    pub(crate) fn deployment(&self, state: &State) -> Arc<Deployment> {
        let stack =
            self.folder.file_name().map_or("stack".into(), |name| name.to_string_lossy().into_owned());
        Arc::new(Deployment { stack, stage: self.options.stage.clone(), state: state.id })
    }

    /// The same messages without the text of any secret, and with those that differ only in their
    /// resource told once.
    pub(crate) fn discreetly(&self, mut diagnostics: Diagnostics) -> Diagnostics {
        diagnostics.sort_by(|a, b| a.address.cmp(&b.address));
        let mut firsts: HashMap<String, usize> = HashMap::new();
        let mut distinct: Vec<(Diagnostic, usize)> = Vec::new();
        for diagnostic in diagnostics {
            let first = diagnostic
                .address
                .as_ref()
                .map(|_| *firsts.entry(diagnostic.summary.clone()).or_insert(distinct.len()));
            match first.and_then(|first| distinct.get_mut(first)) {
                Some((_, repeats)) => *repeats += 1,
                None => distinct.push((diagnostic, 0)),
            }
        }
        let told = |(mut diagnostic, repeats): (Diagnostic, usize)| {
            if repeats > 0 {
                diagnostic.summary += &format!(" (and likewise for {repeats} more)");
            }
            self.secrets.hide_in(diagnostic)
        };
        distinct.into_iter().map(told).collect()
    }
}

pub(crate) fn or_empty(state: Option<State>) -> State {
    state.unwrap_or_else(|| State::empty(StateId::random()))
}
