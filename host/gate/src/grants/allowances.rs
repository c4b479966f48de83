//! Grants as lines to show and compare.

use std::collections::HashSet;
use std::path::Path;

use cofferdam_model::ProviderSource;
use sha2::{Digest, Sha256};

use super::settings::authorities;
use super::{Authorities, Credential, Grant, Grants, HttpGrant, SecretSource, quoted};

impl Grants {
    /// One line for each thing that is allowed, sorted. Layout and comments do not change them.
    /// They say where a credential comes from, and never its value.
    pub fn allowances(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.grants.iter().flat_map(grant_lines).collect();
        let general: HashSet<_> = self.grants.iter().map(|grant| &grant.provider).collect();
        for stage in &self.stages {
            let own = stage.grants.iter().flat_map(|grant| {
                let replaces = general.contains(&grant.provider);
                grant_lines(grant)
                    .into_iter()
                    .chain(replaces.then(|| format!("{} has only this stage's grant", grant.provider)))
            });
            lines.extend(own.map(|line| format!("in stage {}, {line}", stage.name)));
            lines.push(format!("the stage {} may be used, and none that is not listed", stage.name));
        }
        lines.extend(self.changed_limits.iter().map(|(name, value)| format!("the limit {name} is {value}")));
        lines.extend(self.network.proxy.iter().map(|proxy| format!("requests go through the proxy {proxy}")));
        lines.extend(self.network.authorities.iter().map(|ca| format!("all connections {}", trust(ca))));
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
    lines.extend(http.ca.iter().map(|ca| format!("{} for {origin}", trust(ca))));
    for (credential, requests) in [(&http.credential, "requests"), (&http.read_credential, "reads")] {
        lines.extend(
            credential
                .iter()
                .map(|credential| format!("authenticate {requests} to {origin} with {}", means(credential))),
        );
    }
    lines
}

fn means(credential: &Credential) -> String {
    match credential {
        Credential::Header { name, prefix, value } => format!("`{name}: {prefix}{value}`"),
        Credential::Basic { username, password } => {
            format!("the user name {username} and the password {password}")
        }
        // Only one key fits a certificate, so its digest pins both without the key being read.
        Credential::Certificate { certificate, key } => {
            let chain = match certificate {
                SecretSource::File { path, .. } => {
                    path.to_str().and_then(|path| authorities(Path::new(""), path).ok())
                }
                _ => None,
            };
            let pin = chain.map(|chain| format!(" ({})", digest(&chain))).unwrap_or_default();
            format!("the certificate {certificate}{pin} and the key {key}")
        }
        Credential::OAuth2(client) => format!(
            "a token from {} for the client {}, the secret {} and the scopes {}",
            client.token_url,
            client.client_id,
            client.client_secret,
            quoted(&client.scopes.join(" "))
        ),
    }
}

fn trust(ca: &Authorities) -> String {
    format!("trust the certificates in {} ({})", quoted(&ca.name), digest(ca))
}

fn digest(file: &Authorities) -> String {
    let hash = file.certificates.iter().fold(Sha256::new(), |hash, der| hash.chain_update(der));
    format!("sha256:{}", hex::encode(hash.finalize()))
}
