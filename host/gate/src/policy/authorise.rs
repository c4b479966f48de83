//! Decides on a request. [`Authorised`] can only be made here, and the sender takes nothing else.

use http::{HeaderMap, Method, Uri};
use percent_encoding::percent_decode_str;

use super::headers;
use super::origin::Origin;
use super::path::CheckedPath;
use super::refusal::Refusal;
use crate::Capability;
use crate::grants::HttpGrant;

/// Twice what common servers accept, and a bound on the work of matching.
const LONGEST_TARGET: usize = 16 << 10;

/// Query keys, without leading punctuation, by which frameworks let a request change its method.
const OVERRIDE_KEYS: [&str; 5] =
    ["httpmethod", "xhttpmethod", "xhttpmethodoverride", "xmethodoverride", "methodoverride"];

/// A request that the grants allow, made only of the parts that were checked.
#[derive(Debug)]
pub(crate) struct Authorised(Checked);

#[derive(Debug)]
pub(crate) struct Checked {
    /// The index of the `http` block that allows it.
    pub grant: usize,
    pub origin: Origin,
    pub method: Method,
    /// Path and query only.
    pub target: Uri,
    pub headers: HeaderMap,
    pub is_read: bool,
    /// False if it was judged as having no body.
    pub may_have_body: bool,
}

impl Authorised {
    pub fn into_checked(self) -> Checked {
        self.0
    }
}

pub(crate) fn authorise(
    grants: &[HttpGrant],
    capability: Capability,
    method: &Method,
    url: &Uri,
    mut headers: HeaderMap,
    declares_body: bool,
) -> Result<Authorised, Refusal> {
    if capability == Capability::None {
        return Err(Refusal::NoCapability);
    }
    if is_forbidden(method) {
        return Err(Refusal::Malformed("this method is never allowed"));
    }
    let (Some(scheme), Some(authority), Some(target)) =
        (url.scheme_str(), url.authority(), url.path_and_query())
    else {
        return Err(Refusal::Malformed("the URL is not absolute"));
    };
    if target.as_str().len() > LONGEST_TARGET {
        return Err(Refusal::Malformed("the URL is longer than 16 KiB"));
    }
    let origin = Origin::parse(scheme, authority.as_str()).map_err(Refusal::Malformed)?;
    let path = CheckedPath::parse(target.path()).map_err(Refusal::Malformed)?;
    check_query(target.query().unwrap_or_default()).map_err(Refusal::Malformed)?;

    let plain_read = matches!(*method, Method::GET | Method::HEAD) && !declares_body;
    let mut nearest = Refusal::Origin;
    for (index, grant) in grants.iter().enumerate().filter(|(_, grant)| grant.origin.matches(&origin)) {
        match judge(grant, capability, method, &path, plain_read) {
            Ok(is_read) => {
                headers::clean_request(&mut headers, grant)?;
                return Ok(Authorised(Checked {
                    grant: index,
                    origin,
                    method: method.clone(),
                    target: origin_form(target)?,
                    headers,
                    is_read,
                    may_have_body: !plain_read,
                }));
            }
            Err(refusal) if matches!(nearest, Refusal::Origin | Refusal::Path) => nearest = refusal,
            Err(_) => {}
        }
    }
    // No grant would help a write in a read call, so none is suggested.
    let hopeless =
        capability == Capability::Read && matches!(*method, Method::PUT | Method::PATCH | Method::DELETE);
    Err(if hopeless { Refusal::WriteInRead } else { nearest })
}

/// Tunnels, and methods that echo the request with its credential.
pub(crate) fn is_forbidden(method: &Method) -> bool {
    ["CONNECT", "TRACE", "TRACK"].iter().any(|name| method.as_str().eq_ignore_ascii_case(name))
}

/// Tells whether an allowed request is a read.
fn judge(
    grant: &HttpGrant,
    capability: Capability,
    method: &Method,
    path: &CheckedPath<'_>,
    plain_read: bool,
) -> Result<bool, Refusal> {
    if !grant.paths.iter().any(|pattern| pattern.matches(path)) {
        return Err(Refusal::Path);
    }
    if path.has_encoded_slash && !grant.encoded_slashes {
        return Err(Refusal::EncodedSlash);
    }
    if !grant.methods.contains(method) {
        return Err(Refusal::Method);
    }
    if plain_read
        || grant.also_reads.iter().any(|(listed, pattern)| listed == method && pattern.matches(path))
    {
        Ok(true)
    } else if capability != Capability::Write {
        Err(Refusal::WriteInRead)
    } else if grant.read_only {
        Err(Refusal::ReadOnly)
    } else {
        Ok(false)
    }
}

fn check_query(query: &str) -> Result<(), &'static str> {
    if !query.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\') {
        return Err("the query has a character that must be percent-encoded");
    }
    let overrides = |pair: &str| {
        let key = percent_decode_str(pair.split('=').next().unwrap_or_default()).decode_utf8_lossy();
        // PHP reads `.method` and `[method` as `_method`, and ends a name at a NUL.
        let name = key.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let marked = name.len() < key.len();
        let name = name.split(['[', '\0']).next().unwrap_or_default();
        let letters = || name.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
        (marked && letters().eq("method".bytes()))
            || OVERRIDE_KEYS.iter().any(|key| letters().eq(key.bytes()))
    };
    if query.split(['&', ';']).any(overrides) { Err("the query overrides the method") } else { Ok(()) }
}

fn origin_form(target: &http::uri::PathAndQuery) -> Result<Uri, Refusal> {
    if target.as_str().starts_with('/') {
        return Ok(target.clone().into());
    }
    format!("/{}", target.as_str()).parse().map_err(|_| Refusal::Malformed("the URL is not valid"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grants::tests::read;

    const GRANTS: &str = r#"grant "p" {
      source = "builtin:p"
      http "https://a.test" {
        paths      = ["/teams/**", "/search"]
        also_reads = ["POST /search"]
        headers    = ["X-Listed"]
        credential { bearer = env("T") }
      }
      http "https://a.test" {
        paths           = ["/files/*", "/"]
        read_only       = true
        encoded_slashes = true
      }
    }"#;

    fn decide(capability: Capability, request: &str, names: &[&'static str]) -> Result<Checked, Refusal> {
        let (method, url) = request.split_once(' ').unwrap();
        let url = if url.contains("://") { url.into() } else { format!("https://a.test{url}") };
        let headers = names.iter().map(|name| (name.parse().unwrap(), "1".parse().unwrap())).collect();
        let (method, url) = (method.parse().unwrap(), url.parse().unwrap());
        let grants = read(GRANTS).unwrap();
        authorise(
            &grants.grants[0].http,
            capability,
            &method,
            &url,
            headers,
            names.contains(&"content-length"),
        )
        .map(Authorised::into_checked)
    }

    #[test]
    fn requests_are_judged_by_grant_and_call() {
        use Capability::{None, Read, Write};
        for (capability, request, expected) in [
            (None, "GET /teams", Err(Refusal::NoCapability)),
            (Read, "GET /teams?method=a&payment_method=b", Ok(true)),
            (Read, "HEAD /teams/1", Ok(true)),
            (Read, "POST /search", Ok(true)),
            (Read, "PUT /search", Err(Refusal::WriteInRead)),
            (Read, "POST /teams", Err(Refusal::WriteInRead)),
            (Write, "POST /teams", Ok(false)),
            (Write, "OPTIONS /teams", Err(Refusal::Method)),
            (Write, "get /teams", Err(Refusal::Method)),
            (Write, "GET /admin", Err(Refusal::Path)),
            (Write, "GET https://b.test/teams", Err(Refusal::Origin)),
            (Write, "GET /teams/a%2Fb", Err(Refusal::EncodedSlash)),
            (Write, "GET /files/a%2Fb", Ok(true)),
            (Write, "PUT /files/a", Err(Refusal::ReadOnly)),
        ] {
            assert_eq!(
                decide(capability, request, &[]).map(|checked| checked.is_read),
                expected,
                "{request}"
            );
        }
        assert_eq!(decide(Read, "GET /teams", &["content-length"]).unwrap_err(), Refusal::WriteInRead);
        assert_eq!(decide(Read, "GET ?a=1", &[]).unwrap().target.to_string(), "/?a=1");
    }

    #[test]
    fn the_method_cannot_be_changed_on_the_way() {
        let queries =
            ["_method=PUT", "a=1;%5FMETHOD=PUT", ".method=PUT", "$httpMethod=PUT", "X-HTTP-Method=PUT"];
        for request in
            queries.map(|query| format!("GET /teams?{query}")).iter().chain([&"TRACE /teams".into()])
        {
            assert!(
                matches!(decide(Capability::Write, request, &[]), Err(Refusal::Malformed(_))),
                "{request}"
            );
        }
        for name in ["x-http-method-override", "x_http_method_override", "x-method-override", "upgrade"] {
            let refusal = decide(Capability::Write, "GET /files/a", &[name]).unwrap_err();
            assert_eq!(refusal, Refusal::ForbiddenHeader(name.parse().unwrap()));
        }
    }

    #[test]
    fn a_credential_narrows_the_headers() {
        let sent = |request, names| {
            let headers = decide(Capability::Read, request, names)?.headers;
            let mut names: Vec<_> = headers.keys().map(|name| name.as_str()).collect();
            names.sort_unstable();
            Ok::<_, Refusal>(names.join(" "))
        };
        let names =
            ["accept", "authorization", "host", "x-forwarded-for", "x_original_url", "te", "x-listed"];
        assert_eq!(sent("GET /teams", &names).unwrap(), "accept x-listed");
        assert_eq!(sent("GET /files/a", &names).unwrap(), "accept authorization x-listed");
        assert_eq!(sent("GET /teams", &["range"]), Err(Refusal::Header(http::header::RANGE)));
        assert_eq!(sent("GET /files/a", &["range"]).unwrap(), "range");
    }
}
