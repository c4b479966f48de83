//! Which headers pass between a guest and a server.

use http::header::{self, HeaderMap, HeaderName};

use super::refusal::Refusal;
use crate::grants::HttpGrant;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HeaderKind {
    /// Changes what the request means, so no grant allows it.
    Forbidden,
    /// Framing, hop-by-hop or forwarding: a guest's value is dropped.
    HostOwned,
    /// Safe beside a credential.
    Ordinary,
    Other,
}

pub(crate) fn kind(name: &str) -> HeaderKind {
    // CGI servers read `_` and `.` in a name as `-`.
    if name.contains(['_', '.']) {
        let dashed = kind(&name.replace(['_', '.'], "-"));
        return if dashed == HeaderKind::Ordinary { HeaderKind::Other } else { dashed };
    }
    match name {
        "accept"
        | "accept-encoding"
        | "accept-language"
        | "cache-control"
        | "content-language"
        | "content-type"
        | "idempotency-key"
        | "if-match"
        | "if-modified-since"
        | "if-none-match"
        | "if-unmodified-since"
        | "user-agent"
        | "x-request-id" => HeaderKind::Ordinary,
        "upgrade" | "http2-settings" | "x-http-method" | "x-method" => HeaderKind::Forbidden,
        "host"
        | "content-length"
        | "transfer-encoding"
        | "connection"
        | "keep-alive"
        | "te"
        | "trailer"
        | "expect"
        | "proxy"
        | "forwarded"
        | "via"
        | "x-forwarded"
        | "x-host"
        | "x-real-ip"
        | "x-client-ip"
        | "true-client-ip"
        | "cf-connecting-ip"
        | "x-rewrite-url"
        | "x-http-host-override" => HeaderKind::HostOwned,
        _ if name.ends_with("method-override") => HeaderKind::Forbidden,
        _ if ["proxy-", "x-forwarded-", "x-original-"].iter().any(|prefix| name.starts_with(prefix)) => {
            HeaderKind::HostOwned
        }
        _ => HeaderKind::Other,
    }
}

/// Leaves only the headers that a guest may send under a grant.
pub(crate) fn clean_request(headers: &mut HeaderMap, grant: &HttpGrant) -> Result<(), Refusal> {
    let mut dropped = Vec::new();
    for name in headers.keys() {
        match kind(name.as_str()) {
            HeaderKind::Forbidden => return Err(Refusal::ForbiddenHeader(name.clone())),
            HeaderKind::HostOwned => dropped.push(name.clone()),
            _ if grant.credentials().any(|credential| credential.header() == Some(name)) => {
                dropped.push(name.clone())
            }
            HeaderKind::Other if grant.has_credential() && !grant.headers.contains(name) => {
                return Err(Refusal::Header(name.clone()));
            }
            HeaderKind::Ordinary | HeaderKind::Other => {}
        }
    }
    for name in dropped {
        headers.remove(name);
    }
    Ok(())
}

/// Removes what concerns only the connection, and sessions that stand in for a credential.
pub(crate) fn clean_response(headers: &mut HeaderMap, grant: &HttpGrant) {
    for name in [header::CONNECTION, header::TRANSFER_ENCODING, HeaderName::from_static("keep-alive")] {
        headers.remove(name);
    }
    if grant.has_credential() && !grant.headers.contains(&header::COOKIE) {
        headers.remove(header::SET_COOKIE);
    }
}

/// Whether a response's body is compressed, and so cannot be searched for credentials.
pub(crate) fn is_compressed(headers: &HeaderMap) -> bool {
    let any_but = |name, plain: &[u8]| {
        headers
            .get_all(name)
            .iter()
            .any(|value| !value.is_empty() && !value.as_bytes().eq_ignore_ascii_case(plain))
    };
    any_but(header::CONTENT_ENCODING, b"identity") || any_but(header::TRANSFER_ENCODING, b"chunked")
}
