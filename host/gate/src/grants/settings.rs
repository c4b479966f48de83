//! Turns the strings of a grants file into checked values, or says what is wrong with them.

use std::path::Path;

use http::{HeaderName, Method};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::Authorities;
use crate::policy::address::{Reach, reach};
use crate::policy::authorise::is_forbidden;
use crate::policy::headers::{self, HeaderKind};
use crate::policy::origin::{Host, Origin, OriginPattern};
use crate::policy::path::PathPattern;

/// Several times the bundle of every public authority.
const LARGEST_CA_FILE: u64 = 1 << 20;

pub(super) fn proxy(text: &str) -> Result<Origin, String> {
    match origin(text)? {
        OriginPattern { base, wildcard: false } if !base.tls => Ok(base),
        _ => Err("expected http://, one host and a port".into()),
    }
}

pub(super) fn origin(text: &str) -> Result<OriginPattern, String> {
    let origin = OriginPattern::parse(text)?;
    match origin.base.host {
        Host::Address(address) if reach(address) == Reach::Never => {
            Err("link-local, metadata and reserved addresses cannot be granted".into())
        }
        _ => Ok(origin),
    }
}

pub(super) fn path(text: &str) -> Result<PathPattern, String> {
    Ok(PathPattern::parse(text)?)
}

pub(super) fn method(text: &str) -> Result<Method, String> {
    match text.parse::<Method>() {
        Ok(method) if is_forbidden(&method) => Err(format!("{method} is never allowed")),
        Ok(method) if !text.contains(|c: char| c.is_ascii_lowercase() || c == '*') => Ok(method),
        _ => Err("expected a method in capitals".into()),
    }
}

pub(super) fn header(text: &str) -> Result<HeaderName, String> {
    let name: HeaderName = text.parse().map_err(|_| "expected a header's name")?;
    match headers::kind(name.as_str()) {
        HeaderKind::Forbidden | HeaderKind::HostOwned => {
            Err(format!("the header `{name}` cannot be granted"))
        }
        HeaderKind::Ordinary | HeaderKind::Other => Ok(name),
    }
}

pub(super) fn digest(text: &str) -> Result<String, String> {
    match text.strip_prefix("sha256:").map(hex::decode) {
        Some(Ok(bytes)) if bytes.len() == 32 => Ok(text.to_ascii_lowercase()),
        _ => Err("expected sha256: and 64 hex digits".into()),
    }
}

pub(super) fn authorities(folder: &Path, name: &str) -> Result<Authorities, String> {
    let path = folder.join(name);
    let unreadable = |error| format!("cannot read {}: {error}", path.display());
    let metadata = std::fs::metadata(&path).map_err(unreadable)?;
    // An empty size also marks the kernel's endless files.
    if !metadata.is_file() || !(1..=LARGEST_CA_FILE).contains(&metadata.len()) {
        return Err(format!("{name} is empty, larger than 1 MiB or not a regular file"));
    }
    let pem = std::fs::read(&path).map_err(unreadable)?;
    let certificates =
        CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>().unwrap_or_default();
    let (usable, unusable) = rustls::RootCertStore::empty().add_parsable_certificates(certificates.clone());
    if usable == 0 || unusable > 0 {
        return Err(format!("{name} is not a file of PEM certificates"));
    }
    Ok(Authorities { name: name.into(), certificates })
}
