//! Why a request is refused, and how to say so.

use std::net::IpAddr;

use cofferdam_model::Failure;
use http::{HeaderName, Method, Uri};

use super::origin::Origin;
use crate::grants::quoted;
use crate::permit::Holder;

/// A guest chooses the text, and must not fill the screen with it.
const LONGEST_SHOWN: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    NoCapability,
    Offline,
    /// With the reason why the audit log cannot be written.
    Unaudited(String),
    Malformed(&'static str),
    Origin,
    Path,
    EncodedSlash,
    Method,
    WriteInRead,
    ReadOnly,
    Header(HeaderName),
    ForbiddenHeader(HeaderName),
    ForbiddenAddress(IpAddr),
    PrivateAddress(IpAddr),
    ClearText(IpAddr),
}

/// A request as messages show it: without user name or query, which may hold secrets.
pub(crate) fn shown(method: &Method, url: &Uri) -> String {
    shortened(&format!("{method} {}{}", origin_shown(url), url.path()))
}

pub(crate) fn origin_shown(url: &Uri) -> String {
    let authority = url.authority().and_then(|authority| authority.as_str().rsplit('@').next());
    let scheme = url.scheme_str();
    [scheme.unwrap_or_default(), scheme.map_or("", |_| "://"), authority.unwrap_or_default()].concat()
}

pub(crate) fn shortened(text: &str) -> String {
    let end = text.floor_char_boundary(LONGEST_SHOWN);
    format!("{}{}", &text[..end], if end < text.len() { "..." } else { "" })
}

impl Refusal {
    /// `call` names the provider's function that made the request.
    pub fn explain(&self, holder: &Holder, call: &str, method: &Method, url: &Uri) -> Failure {
        let (reason, help) = self.reason_and_help(holder, call, method, url);
        let (provider, request) = (&holder.provider, shown(method, url));
        Failure::rejected(format!("provider `{provider}` may not send {request}: {reason}")).with_help(help)
    }

    pub fn reason_and_help(
        &self,
        holder: &Holder,
        call: &str,
        method: &Method,
        url: &Uri,
    ) -> (String, Option<String>) {
        // A `*` in the request must not become a wildcard in the suggestion.
        let path = shortened(&url.path().replace('*', "%2A"));
        let name = shortened(method.as_str());
        let origin =
            Origin::parse(url.scheme_str().unwrap_or_default(), url.authority().map_or("", |a| a.as_str()));
        let block = |lead: &str, setting: String| {
            let label = quoted(&origin.as_ref().ok()?.to_string());
            Some(holder.suggest(lead, &format!("http {label} {{\n    {setting}\n  }}")))
        };
        let add = |setting| block("To allow it, add this to the grants:", setting);
        let paths = || add(format!("paths = [{}]", quoted(&path)));
        match self {
            Self::Offline => ("this run is offline".into(), Some("Run it without --offline.".into())),
            Self::Unaudited(error) => (
                format!("the audit log cannot be written: {error}"),
                Some("Make room for the log, or name another file.".into()),
            ),
            Self::NoCapability => (format!("no request is allowed during `{call}`"), None),
            Self::Malformed(reason) => (reason.to_string(), None),
            Self::Origin => (holder.lacks("that origin"), paths()),
            Self::Path => (holder.lacks("that path"), paths()),
            Self::EncodedSlash => {
                ("the path has an encoded slash".into(), add("encoded_slashes = true".into()))
            }
            Self::Method => (holder.lacks("that method"), add(format!("methods = [{}]", quoted(&name)))),
            Self::WriteInRead => (
                format!("it counts as a write, and `{call}` may only read"),
                block(
                    "Only if you know that this request changes nothing, add this to the grants:",
                    format!("also_reads = [{}]", quoted(&format!("{name} {path}"))),
                ),
            ),
            Self::ReadOnly => (
                "its grant is read-only".into(),
                block("To allow it, change the grants:", "read_only = false".into()),
            ),
            Self::Header(header) => {
                let header = shortened(header.as_str());
                let help = add(format!("headers = [{}]", quoted(&header)));
                (format!("the header `{header}` is not granted beside a credential"), help)
            }
            Self::ForbiddenHeader(header) => {
                (format!("the header `{}` is never allowed", shortened(header.as_str())), None)
            }
            Self::ForbiddenAddress(address) => (
                format!("{address} is a link-local, metadata or reserved address, which no grant allows"),
                None,
            ),
            Self::PrivateAddress(address) => {
                (format!("the name leads to the private address {address}"), add("private = true".into()))
            }
            Self::ClearText(address) => (
                format!("its credential would travel to {address} unencrypted"),
                Some("Use an https:// origin, in the stack and in the grants.".into()),
            ),
        }
    }
}
