//! What the operator allows each provider.

mod allowances;
mod read;
mod section;
#[cfg(test)]
pub(crate) mod tests;

use std::path::PathBuf;

use cofferdam_model::{Place, ProviderAddr, ProviderSource};
use http::{HeaderName, Method};
use rustls::pki_types::CertificateDer;

use crate::policy::origin::OriginPattern;
use crate::policy::path::PathPattern;

/// A grants file, checked. The default grants nothing.
#[derive(Clone, Debug, Default)]
pub struct Grants {
    pub(crate) grants: Vec<Grant>,
    /// The grants file and those that it names, which no `dir` may contain.
    pub(crate) own_files: Vec<PathBuf>,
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

/// How a request proves who sends it.
#[derive(Clone, Debug)]
pub(crate) enum Credential {
    /// A bearer token is the header `Authorization`, with the prefix `Bearer `.
    Header { name: HeaderName, prefix: String, value: SecretSource },
}

impl Credential {
    pub fn header(&self) -> &HeaderName {
        let Self::Header { name, .. } = self;
        name
    }
}

/// Where a credential's value comes from.
#[derive(Clone, Debug)]
pub(crate) enum SecretSource {
    Env { name: String, place: Option<Place> },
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
