use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::{Failure, Result};

const ESCAPED_IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const ESCAPED_IN_PATH: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'{').add(b'}').add(b'|').add(b'^');

/// Text as exactly one path segment. Text that would name the collection or its parent is an error,
/// even between slashes, since some servers decode a path before they resolve it.
pub fn segment(text: &str) -> Result<String> {
    if text.split(['/', '\\']).any(|part| matches!(part, "" | "." | "..")) {
        return Err(Failure::rejected(format!(
            "`{text}` cannot be an id in a URL, because it could name another object"
        )));
    }
    Ok(utf8_percent_encode(text, ESCAPED_IN_SEGMENT).to_string())
}

/// The text that a path segment stands for.
pub fn decode_segment(segment: &str) -> Result<String> {
    let text = percent_decode_str(segment).decode_utf8();
    text.map(String::from)
        .map_err(|_| Failure::rejected(format!("`{segment}` does not decode to UTF-8 text")))
}

/// An http or https URL's origin, and the rest of it.
pub fn split_origin(url: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = url.split_once("://")?;
    let authority = rest.find(['/', '?', '#']).unwrap_or(rest.len());
    let is_http = scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
    (is_http && authority > 0).then(|| url.split_at(url.len() - rest.len() + authority))
}

/// An origin and a path prefix, in one spelling: lower-case host, no default port, no final slash.
#[derive(Clone, Debug, PartialEq)]
pub struct BaseUrl(String);

impl BaseUrl {
    /// Reads a URL such as `https://api.example.com/v1`.
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = |rule: &str| Failure::rejected(format!("the base URL {rule}"));
        let (origin, prefix) = split_origin(text)
            .ok_or_else(|| invalid("must start with `http://` or `https://` and a host"))?;
        if origin.contains('@') {
            return Err(invalid("cannot hold a user or a password; put a `credential` in the grant"));
        }
        if !origin.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:/[]".contains(&byte)) {
            return Err(invalid("has a host name with a character that is not allowed"));
        }
        if prefix.contains(['?', '#']) {
            return Err(invalid("cannot have a query or a fragment"));
        }
        let origin = origin.to_ascii_lowercase();
        let default_port = if origin.starts_with("https") { ":443" } else { ":80" };
        let origin = BaseUrl(origin.strip_suffix(default_port).unwrap_or(&origin).into());
        Ok(BaseUrl(origin.join(prefix)?.trim_end_matches('/').into()))
    }

    /// The URL of a path under this one. The path may have a query and percent escapes.
    pub fn join(&self, path: &str) -> Result<String> {
        let route = path.split('?').next().unwrap_or_default();
        let climbs = route.split('/').any(|part| matches!(decode_segment(part).as_deref(), Ok("." | "..")));
        if climbs || path.contains(['#', '\\']) || split_origin(path).is_some() {
            return Err(Failure::rejected(format!(
                "`{path}` must be a path under the base URL, such as `/teams`, with no `.` or `..` segment, `#` or `\\`"
            )));
        }
        Ok(format!("{}/{}", self.0, utf8_percent_encode(path.trim_start_matches('/'), ESCAPED_IN_PATH)))
    }

    /// Where a link on the page at `from` leads. One that leaves this origin is an error, since
    /// following it would send the provider's headers elsewhere.
    pub fn follow(&self, from: &str, link: &str) -> Result<String> {
        let (origin, _) = split_origin(&self.0).unwrap_or_default();
        let page = from.split('?').next().unwrap_or_default();
        let link = link.split('#').next().unwrap_or_default();
        match split_origin(link) {
            Some((other, rest)) if BaseUrl::parse(other).is_ok_and(|other| other.0 == origin) => {
                Ok(format!("{origin}{rest}"))
            }
            None if link.starts_with('?') => Ok(format!("{page}{link}")),
            None if !link.starts_with('/') => {
                Ok(format!("{}/{link}", page.rsplit_once('/').unwrap_or_default().0))
            }
            None if !link.starts_with("//") => Ok(format!("{origin}{link}")),
            _ => Err(Failure::rejected(format!("{from} links to a page outside {origin}"))),
        }
    }

    /// The URL as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_one_segment_or_an_error() {
        assert_eq!(segment("a/b?c#d e%2e").unwrap(), "a%2Fb%3Fc%23d%20e%252e");
        for id in ["", ".", "..", "../x", "a/..", "a/", "..\\x"] {
            assert!(segment(id).is_err(), "{id}");
        }
    }

    #[test]
    fn a_base_url_has_one_spelling_and_holds_its_paths() {
        let base = BaseUrl::parse("HTTPS://API.test:443/v1/").unwrap();
        assert_eq!(base.join("a b?q=1").unwrap(), "https://api.test/v1/a%20b?q=1");
        for path in ["/a/../b", "/%2e%2E/b", "/a#b", "http://other.test/"] {
            assert!(base.join(path).is_err(), "{path}");
        }
        for url in ["api.test", "ftp://a", "http://", "http://u:p@a", "http://a?b", "http://a b"] {
            assert!(BaseUrl::parse(url).is_err(), "{url}");
        }
        let follow = |link| base.follow("https://api.test/v1/a?p=1", link).ok();
        for link in ["?p=2", "a?p=2", "/v1/a?p=2", "https://api.test:443/v1/a?p=2"] {
            assert_eq!(follow(link).as_deref(), Some("https://api.test/v1/a?p=2"));
        }
        assert_eq!((follow("https://other.test/a"), follow("//other.test/a")), (None, None));
    }
}
