//! Grants as lines to show and compare.

use std::collections::HashSet;

use cofferdam_model::ProviderSource;
use sha2::{Digest, Sha256};

use super::{Credential, Grant, Grants, HttpGrant, SecretSource, quoted};

impl Grants {
    /// One line for each thing that is allowed, sorted. Layout and comments do not change them.
    /// They say where a credential comes from, and never its value.
    pub fn allowances(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.grants.iter().flat_map(grant_lines).collect();
        lines.sort_unstable();
        lines.dedup();
        lines
    }
}

fn grant_lines(grant: &Grant) -> Vec<String> {
    let holder = match (&grant.source, &grant.digest) {
        (ProviderSource::Builtin(_), _) => format!("{} ({})", grant.provider, grant.source),
        (source, digest) => {
            let pin = digest.as_deref().unwrap_or("unpinned");
            format!("{} ({}, {pin})", grant.provider, quoted(&source.to_string()))
        }
    };
    let mut allowed = Vec::new();
    let mut origins = HashSet::new();
    // Where blocks overlap, the first that allows a request decides its credential, so order matters.
    let ordered = grant.http.len() > 1
        && grant.http.iter().any(|http| http.origin.wildcard || !origins.insert(http.origin.to_string()));
    for (index, http) in grant.http.iter().enumerate() {
        let position = if ordered { format!(" (as block {})", index + 1) } else { String::new() };
        allowed.extend(http_lines(http).into_iter().map(|line| line + &position));
    }
    allowed.extend(grant.dirs.iter().map(|dir| {
        format!("{} the folder {}", if dir.write { "read and write" } else { "read" }, quoted(&dir.path))
    }));
    allowed.iter().map(|line| format!("{holder} may {line}")).collect()
}

fn http_lines(http: &HttpGrant) -> Vec<String> {
    let origin = &http.origin;
    let mut methods: Vec<&str> = http.methods.iter().map(|method| method.as_str()).collect();
    methods.sort_unstable();
    methods.dedup();
    let (methods, only) = (methods.join(", "), if http.read_only { ", reads only" } else { "" });
    let mut lines: Vec<_> =
        http.paths.iter().map(|path| format!("send {methods} to {origin}{path}{only}")).collect();
    lines.extend(
        http.also_reads.iter().map(|(method, path)| format!("send {method} to {origin}{path} during a plan")),
    );
    lines.extend(http.headers.iter().map(|name| format!("send the header {name} to {origin}")));
    lines.extend(http.encoded_slashes.then(|| format!("send encoded slashes to {origin}")));
    lines.extend(http.private.then(|| format!("reach {origin} at a private address")));
    lines.extend(http.ca.iter().map(|ca| {
        let digest =
            ca.certificates.iter().fold(Sha256::new(), |hash, der| hash.chain_update(der)).finalize();
        format!(
            "trust the certificates in {} (sha256:{}) for {origin}",
            quoted(&ca.name),
            hex::encode(digest)
        )
    }));
    for (credential, requests) in [(&http.credential, "requests"), (&http.read_credential, "reads")] {
        lines.extend(credential.iter().map(|Credential::Header { name, prefix, value }| {
            let SecretSource::Env { name: variable, .. } = value;
            format!("authenticate {requests} to {origin} with `{name}: {prefix}${variable}`")
        }));
    }
    lines
}
