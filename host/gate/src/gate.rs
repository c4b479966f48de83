//! Matches providers with their grants.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use cofferdam_model::{Diagnostic, Failure, ProviderAddr, ProviderSource, Secrets};

use crate::audit::Audit;
use crate::credentials::KnownSecrets;
use crate::files::Folders;
use crate::grants::Grant;
use crate::net::Network;
use crate::permit::{Holder, Standing};
use crate::{Call, Files, Grants, Permit, Resolver};

/// Looks up an environment variable.
pub type Environment = Arc<dyn Fn(&str) -> Option<OsString> + Send + Sync>;

/// What a gate takes from its surroundings.
pub struct GateOptions {
    /// Where `env(..)` looks. By default, the process's environment.
    pub environment: Environment,
    /// Refuses every request, and fetches no credential.
    pub offline: bool,
    /// Takes the audit log, one whole line at a time, each flushed. If that fails, requests are refused.
    pub audit: Option<Box<dyn std::io::Write + Send>>,
    /// What the audit log must not show.
    pub secrets: Arc<Secrets>,
}

impl Default for GateOptions {
    fn default() -> Self {
        Self {
            environment: Arc::new(|name| std::env::var_os(name)),
            offline: false,
            audit: None,
            secrets: Arc::default(),
        }
    }
}

/// The grants in force for one run.
pub struct Gate {
    grants: Vec<Grant>,
    /// What no `dir` may contain.
    own_files: Vec<PathBuf>,
    pub(crate) shared: Shared,
}

/// What all of a gate's permits have in common.
#[derive(Clone)]
pub(crate) struct Shared {
    pub files: Arc<Files>,
    pub environment: Environment,
    pub known: Arc<KnownSecrets>,
    pub offline: bool,
    pub audit: Option<Arc<Audit>>,
    pub network: Network,
}

impl Gate {
    /// Reads no credential and opens no connection. Fails if the grants declare stages, and not this one.
    pub fn new(
        grants: Grants,
        stage: &str,
        files: Arc<Files>,
        options: GateOptions,
    ) -> Result<Gate, Diagnostic> {
        let GateOptions { environment, offline, audit, secrets } = options;
        let audit = audit.map(|sink| Arc::new(Audit::new(sink, secrets)));
        let known = Arc::new(KnownSecrets::new(&grants, environment.clone(), files.clone()));
        let shared =
            Shared { files, environment, known, offline, audit, network: Network::new(&grants.network) };
        Ok(Gate { grants: grants.of_stage(stage)?, own_files: grants.own_files, shared })
    }

    /// Looks names up with `resolver` instead of the system's. Its answers are vetted all the same.
    pub fn resolving_with(mut self, resolver: Resolver) -> Gate {
        self.shared.network.resolver = Some(resolver);
        self
    }

    /// What one provider may do. `digest` is `sha256:HEX`, or empty for a built-in provider.
    ///
    /// Without a grant for this name and source, the permit allows nothing. It is a failure if the
    /// grant pins another digest, or names a folder that cannot be granted.
    pub fn permit(
        &self,
        provider: &ProviderAddr,
        source: &ProviderSource,
        digest: &str,
    ) -> Result<Arc<Permit>, Failure> {
        let named = self.grants.iter().find(|grant| grant.provider == *provider);
        let grant = named.filter(|grant| grant.source == *source);
        if let Some(pinned) = grant.and_then(|grant| grant.digest.as_ref()).filter(|pinned| *pinned != digest)
        {
            let message = format!(
                "provider `{provider}` is not the component that its grant pins: {source} is {digest}, not {pinned}"
            );
            let help =
                format!("If you trust the new component, change its grant to:\n\ndigest = \"{digest}\"");
            return Err(Failure::rejected(message).with_help(help));
        }
        let standing = match (named, grant) {
            (_, Some(_)) => Standing::Granted,
            (Some(other), None) => Standing::OtherSource(other.source.clone()),
            (None, None) => Standing::Ungranted,
        };
        let holder =
            Holder { provider: provider.clone(), source: source.clone(), digest: digest.into(), standing };
        let (http, dirs) = grant.map(|grant| (grant.http.clone(), &grant.dirs[..])).unwrap_or_default();
        let folders = Folders::new(&self.shared.files, provider, dirs, &self.own_files);
        let folders = folders.map_err(|(dir, failure)| {
            if let Some(audit) = &self.shared.audit {
                let call = Call { name: "configure", address: None };
                audit.mount(&holder, &call, &dir.path, dir.write).refused(&failure.message);
            }
            failure
        })?;
        Ok(Arc::new(Permit::new(holder, http, folders, self.shared.clone())))
    }

    /// Whether a path leads into the checkout. It need not exist.
    pub fn is_in_project(&self, path: &std::path::Path) -> bool {
        self.shared.files.encloses(path)
    }
}
