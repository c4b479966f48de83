//! URL paths that every server reads the same way, and the patterns that match them.

use std::borrow::Cow;
use std::fmt;

use percent_encoding::percent_decode_str;

/// Proxies may each decode a path once. No honest name is encoded more often than this.
const MOST_LAYERS: usize = 3;

/// A path without dot segments, backslashes or control bytes, under any number of decodings.
#[derive(Debug)]
pub(crate) struct CheckedPath<'a> {
    /// Decoded once. Only the last may be empty.
    segments: Vec<Cow<'a, str>>,
    pub has_encoded_slash: bool,
}

impl<'a> CheckedPath<'a> {
    pub fn parse(path: &'a str) -> Result<Self, &'static str> {
        let rest = path.strip_prefix('/').ok_or("the path does not start with `/`")?;
        if path.contains("//") {
            return Err("the path has an empty segment");
        }
        if !path.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'?' | b'#')) {
            return Err("the path has a character that must be percent-encoded");
        }
        let starts_with_hex = |text: &str| text.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
        if !path.split('%').skip(1).all(starts_with_hex) {
            return Err("the path has a `%` without two hex digits");
        }
        let mut checked = CheckedPath { segments: Vec::new(), has_encoded_slash: false };
        for raw in rest.split('/') {
            // Some servers read overlong UTF-8, such as `%c0%ae`, as a dot.
            let segment = percent_decode_str(raw).decode_utf8().map_err(|_| "the path is not UTF-8")?;
            checked.has_encoded_slash |= inspect(&segment, 1)?;
            checked.segments.push(segment);
        }
        Ok(checked)
    }
}

/// Checks a decoded segment and its further decodings. Tells whether any of them has a slash.
fn inspect(segment: &str, layer: usize) -> Result<bool, &'static str> {
    if segment.contains(|c: char| c == '\\' || c.is_ascii_control()) {
        return Err("the path has a backslash or a control character");
    }
    // Servlet containers drop `;parameters`, and Windows trailing spaces, before resolving dots.
    let is_dots = |part: &str| matches!(part.split([';', '?', '#']).next().map(str::trim), Some("." | ".."));
    if segment.split('/').any(is_dots) {
        return Err("the path has a `.` or `..` segment");
    }
    // Without its parameters it is empty, and then merged away, so `*` would have matched nothing.
    if segment.split('/').any(|part| part.starts_with(';')) {
        return Err("the path has a segment that starts with `;`");
    }
    match percent_decode_str(segment).decode_utf8_lossy() {
        Cow::Borrowed(_) => Ok(segment.contains('/')),
        Cow::Owned(_) if layer == MOST_LAYERS => Err("the path is percent-encoded too many times"),
        Cow::Owned(decoded) => inspect(&decoded, layer + 1),
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Step {
    Literal(String),
    One,
    Any,
}

/// An entry of `paths`: `*` is one segment, and `**` is zero or more.
#[derive(Clone, Debug)]
pub(crate) struct PathPattern {
    text: String,
    steps: Vec<Step>,
}

impl PathPattern {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        if text.contains('?') {
            return Err("a pattern matches only the path, not the query");
        }
        let decoded = CheckedPath::parse(text)?.segments;
        let steps = text.split('/').skip(1).zip(decoded).map(|(raw, decoded)| match raw {
            "*" => Ok(Step::One),
            "**" => Ok(Step::Any),
            _ if raw.contains('*') => Err("`*` and `**` stand only for whole segments"),
            _ => Ok(Step::Literal(decoded.into_owned())),
        });
        Ok(Self { text: text.into(), steps: steps.collect::<Result<_, _>>()? })
    }

    pub fn matches(&self, path: &CheckedPath<'_>) -> bool {
        let (mut step, mut at) = (0, 0);
        // Widening only the latest `**` is enough, and keeps the cost at steps times segments.
        let mut latest_any = None;
        while let Some(segment) = path.segments.get(at) {
            (step, at) = match (self.steps.get(step), latest_any) {
                (Some(Step::Any), _) => {
                    latest_any = Some((step + 1, at));
                    (step + 1, at)
                }
                (Some(Step::One), _) if !segment.is_empty() => (step + 1, at + 1),
                (Some(Step::Literal(literal)), _) if literal == segment => (step + 1, at + 1),
                (_, Some((after, from))) => {
                    latest_any = Some((after, from + 1));
                    (after, from + 1)
                }
                (_, None) => return false,
            };
        }
        self.steps[step..].iter().all(|step| *step == Step::Any)
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn matches(pattern: &str, path: &str) -> bool {
        PathPattern::parse(pattern).unwrap().matches(&CheckedPath::parse(path).unwrap())
    }

    #[test]
    fn paths_that_servers_disagree_on_are_refused() {
        let odd = "a * /a/../b /a/. /%2e%2E/b /.%2e /%252e%252e/b /%2525252e /..;x/b /..%20/b /a%2f..%2fb /a\\b \
                   /a%5cb /a%00 /a%0d%0a /a%250a /a//b /a/;x/b /a/%3b/b /%c0%ae /% /%2 /%u002e /é";
        for path in odd.split(' ') {
            assert!(CheckedPath::parse(path).is_err(), "{path}");
        }
        for (path, slash) in
            [("/", false), ("/.a/b../...", false), ("/5%25", false), ("/a%2Fb", true), ("/a%252fb", true)]
        {
            assert_eq!(CheckedPath::parse(path).unwrap().has_encoded_slash, slash, "{path}");
        }
    }

    #[test]
    fn patterns_match_whole_segments() {
        for (pattern, accepted, refused) in [
            ("/teams/**", "/teams /teams/ /teams/1/a /%74eams", "/ /teams2 /Teams /a/teams /teams%2f1"),
            ("/teams/*", "/teams/1 /teams/a%20b", "/teams /teams/ /teams/1/ /teams/1/a"),
            ("/version", "/version", "/version/ /version;a /version/1"),
            ("/**/a/*", "/a/1 /a/a/1 /b/a/b/a/1", "/a /a/1/2"),
            ("/%2A", "/* /%2a", "/a"),
            ("/", "/", "/a"),
        ] {
            accepted.split(' ').for_each(|path| assert!(matches(pattern, path), "{pattern} {path}"));
            refused.split(' ').for_each(|path| assert!(!matches(pattern, path), "{pattern} {path}"));
        }
    }

    fn by_definition(pattern: &[&str], path: &[&str]) -> bool {
        match pattern {
            [] => path.is_empty(),
            ["**", rest @ ..] => (0..=path.len()).any(|skip| by_definition(rest, &path[skip..])),
            [step, rest @ ..] => {
                path.first().is_some_and(|first| *step == "*" || step == first)
                    && by_definition(rest, &path[1..])
            }
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
        #[test]
        fn the_matcher_agrees_with_the_definition(
            pattern in prop::collection::vec(prop::sample::select(vec!["a", "b", "*", "**"]), 1..6),
            path in prop::collection::vec(prop::sample::select(vec!["a", "b"]), 1..7),
        ) {
            let found = matches(&format!("/{}", pattern.join("/")), &format!("/{}", path.join("/")));
            prop_assert_eq!(found, by_definition(&pattern, &path));
        }
    }
}
