//! Matches providers with their grants.

use std::ffi::OsString;
use std::sync::Arc;

use cofferdam_model::{Diagnostic, Failure, ProviderAddr, ProviderSource};

use crate::files::Folders;
use crate::net::Network;
use crate::permit::{Holder, Standing};
use crate::{Files, Grants, Permit, Resolver};

/// Looks up an environment variable.
pub type Environment = Arc<dyn Fn(&str) -> Option<OsString> + Send + Sync>;

/// What a gate takes from its surroundings.
#[derive(Clone)]
pub struct GateOptions {
    /// Where `env(..)` looks. By default, the process's environment.
    pub environment: Environment,
}

impl Default for GateOptions {
    fn default() -> Self {
        Self { environment: Arc::new(|name| std::env::var_os(name)) }
    }
}

/// The grants in force for one run.
pub struct Gate {
    grants: Grants,
    files: Arc<Files>,
    options: GateOptions,
    network: Network,
}

impl Gate {
    /// Reads no credential and opens no connection. Every grant holds for every stage.
    pub fn new(
        grants: Grants,
        _stage: &str,
        files: Arc<Files>,
        options: GateOptions,
    ) -> Result<Gate, Diagnostic> {
        Ok(Gate { grants, files, options, network: Network::default() })
    }

    /// Looks names up with `resolver` instead of the system's. Its answers are vetted all the same.
    pub fn resolving_with(mut self, resolver: Resolver) -> Gate {
        self.network.resolver = Some(resolver);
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
        let named = self.grants.grants.iter().find(|grant| grant.provider == *provider);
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
        let folders = Folders::new(&self.files, provider, dirs, &self.grants.own_files)?;
        Ok(Arc::new(Permit::new(holder, http, folders, &self.options.environment, &self.network)))
    }
}
