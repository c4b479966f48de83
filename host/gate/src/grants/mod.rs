//! What the operator allows each provider.

mod allowances;
mod credential;
mod read;
mod section;
mod settings;
#[cfg(test)]
pub(crate) mod tests;

use std::path::PathBuf;

use cofferdam_model::{Diagnostic, Limits, ProviderAddr, ProviderSource};
use http::{HeaderName, Method};
use rustls::pki_types::CertificateDer;

pub(crate) use self::credential::{Credential, OAuth2, SecretSource};
use crate::policy::origin::{Origin, OriginPattern};
use crate::policy::path::PathPattern;

/// A grants file, checked. The default grants nothing.
#[derive(Clone, Debug, Default)]
pub struct Grants {
    /// Those outside any `stage` block.
    pub(crate) grants: Vec<Grant>,
    stages: Vec<Stage>,
    limits: Limits,
    /// The `limits` block, as written.
    changed_limits: Vec<(&'static str, u64)>,
    pub(crate) network: NetworkGrant,
    /// The grants file and those that it names, which no `dir` may contain.
    pub(crate) own_files: Vec<PathBuf>,
}

impl Grants {
    /// Whether any stage has a grant with this label.
    pub fn mentions(&self, provider: &ProviderAddr) -> bool {
        self.of_all_stages().any(|grant| grant.provider == *provider)
    }

    /// The default limits, with the changes of the `limits` block.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Every file that a credential of any stage comes from. No stack may read one, so they belong in
    /// the `off_limits` of [`Files::open`](crate::Files::open).
    pub fn secret_files(&self) -> Vec<PathBuf> {
        let sources = self.credentials().flat_map(|(_, credential)| credential.sources());
        let files = sources.filter_map(|source| match source {
            SecretSource::File { path, .. } => Some(path.clone()),
            _ => None,
        });
        files.collect()
    }

    fn of_all_stages(&self) -> impl Iterator<Item = &Grant> {
        self.grants.iter().chain(self.stages.iter().flat_map(|stage| &stage.grants))
    }

    /// Of every provider and stage.
    pub(crate) fn credentials(&self) -> impl Iterator<Item = (&ProviderAddr, &Credential)> {
        self.of_all_stages().flat_map(|grant| {
            grant.http.iter().flat_map(HttpGrant::credentials).map(|credential| (&grant.provider, credential))
        })
    }

    /// The grants that hold in a stage. The first for a provider counts, so the stage's own come first.
    pub(crate) fn of_stage(&self, name: &str) -> Result<Vec<Grant>, Diagnostic> {
        let stage = self.stages.iter().find(|stage| stage.name == name);
        if stage.is_none() && !self.stages.is_empty() {
            let names: Vec<_> = self.stages.iter().map(|stage| stage.name.as_str()).collect();
            let help = format!(
                "They declare `{}`. Choose with --stage, or add this to the grants:\n\nstage {} {{}}",
                names.join("`, `"),
                quoted(name)
            );
            return Err(
                Diagnostic::error(format!("the grants do not allow the stage `{name}`")).with_help(help)
            );
        }
        Ok(stage.into_iter().flat_map(|stage| &stage.grants).chain(&self.grants).cloned().collect())
    }
}

#[derive(Clone, Debug)]
struct Stage {
    name: String,
    grants: Vec<Grant>,
}

/// The `network` block.
#[derive(Clone, Debug, Default)]
pub(crate) struct NetworkGrant {
    pub proxy: Option<Origin>,
    /// Trusted beside the system's.
    pub authorities: Vec<Authorities>,
}

#[derive(Clone, Debug)]
pub(crate) struct Grant {
    pub provider: ProviderAddr,
    pub source: ProviderSource,
    /// None for a built-in or unpinned source.
    pub digest: Option<String>,
    pub http: Vec<HttpGrant>,
    pub dirs: Vec<DirGrant>,
}

#[derive(Clone, Debug)]
pub(crate) struct HttpGrant {
    pub origin: OriginPattern,
    pub paths: Vec<PathPattern>,
    pub methods: Vec<Method>,
    pub headers: Vec<HeaderName>,
    pub read_only: bool,
    pub also_reads: Vec<(Method, PathPattern)>,
    pub encoded_slashes: bool,
    pub private: bool,
    pub ca: Option<Authorities>,
    pub credential: Option<Credential>,
    pub read_credential: Option<Credential>,
}

impl HttpGrant {
    pub fn credentials(&self) -> impl Iterator<Item = &Credential> {
        self.credential.iter().chain(&self.read_credential)
    }

    pub fn has_credential(&self) -> bool {
        self.credentials().next().is_some()
    }
}

/// The certificates of a `ca` file, read with the grants so that what is shown is what is used.
#[derive(Clone, Debug)]
pub(crate) struct Authorities {
    pub name: String,
    pub certificates: Vec<CertificateDer<'static>>,
}

#[derive(Clone, Debug)]
pub(crate) struct DirGrant {
    /// As mounted: without `.` segments or a trailing slash.
    pub path: String,
    pub write: bool,
}

/// An HCL string that means exactly `text`, on one line.
pub(crate) fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.replace("${", "$${").replace("%{", "%%{").chars() {
        match c {
            '"' | '\\' => literal.extend(['\\', c]),
            _ if c.is_control() => literal += &format!("\\u{:04x}", c as u32),
            _ => literal.push(c),
        }
    }
    literal + "\""
}
