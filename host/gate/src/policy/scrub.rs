//! Hides credentials that a server echoes. Each byte is masked, so that lengths stay true.

use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue};

/// Not `*`, which APIs use for a value that they withhold and providers therefore do not compare.
const MASK: u8 = b'x';

/// Anything shorter occurs by chance inside other words, so it is hidden only where it stands alone.
const SHORTEST_DISTINCT: usize = 6;
/// Past this many bytes of patterns, a DFA takes milliseconds to build and megabytes to keep.
const LARGEST_DFA: usize = 2048;

/// Finds credentials in their usual encodings. Not `Debug`, since it holds them.
pub(crate) struct Scrubber {
    finder: AhoCorasick,
}

impl Scrubber {
    /// The secrets have no control characters, and are not empty.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self, BuildError> {
        let mut patterns: Vec<String> = secrets.into_iter().flat_map(spellings).collect();
        patterns.sort_unstable();
        patterns.dedup();
        let small = patterns.iter().map(String::len).sum::<usize>() <= LARGEST_DFA;
        let kind = if small { AhoCorasickKind::DFA } else { AhoCorasickKind::ContiguousNFA };
        let finder = AhoCorasick::builder().ascii_case_insensitive(true).kind(Some(kind)).build(patterns)?;
        Ok(Self { finder })
    }

    /// What to hide of a header's value. A value that brings its own scheme, such as `token abc`,
    /// may be echoed without it. A very short one is distinct only together with its prefix.
    pub fn telling_parts(prefix: &str, secret: &str) -> Vec<String> {
        let bare = secret.split_once(' ').map(|(_, bare)| bare.trim_start().to_owned());
        let whole = (secret.len() < SHORTEST_DISTINCT).then(|| format!("{prefix}{secret}"));
        [secret.to_owned()].into_iter().chain(bare).chain(whole).collect()
    }

    /// `before` is the byte that came before `text`.
    fn find<'a>(&'a self, before: Option<u8>, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        self.finder.find_overlapping_iter(text).map(|found| found.range()).filter(move |range| {
            let neighbours = [text[..range.start].last().copied().or(before), text.get(range.end).copied()];
            range.len() >= SHORTEST_DISTINCT || !neighbours.iter().flatten().any(u8::is_ascii_alphanumeric)
        })
    }

    /// None if there is nothing to hide.
    pub fn masked(&self, text: &[u8]) -> Option<Vec<u8>> {
        let mut masked = None;
        for range in self.find(None, text) {
            masked.get_or_insert_with(|| text.to_vec())[range].fill(MASK);
        }
        masked
    }

    pub fn whole(&self, body: Bytes) -> Bytes {
        self.masked(&body).map_or(body, Bytes::from)
    }

    pub fn headers(&self, headers: &mut HeaderMap) {
        let telling = headers.keys().filter(|name| self.masked(name.as_ref()).is_some());
        for name in telling.cloned().collect::<Vec<_>>() {
            headers.remove(name);
        }
        for value in headers.values_mut() {
            if let Some(masked) = self.masked(value.as_bytes()) {
                *value = HeaderValue::from_bytes(&masked).unwrap_or(HeaderValue::from_static("*"));
            }
        }
    }
}

fn json_escape(c: char) -> String {
    c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
}

fn spellings(secret: &str) -> Vec<String> {
    let escaped = |escape: &dyn Fn(char) -> Option<String>| -> String {
        secret.chars().map(|c| escape(c).unwrap_or_else(|| c.into())).collect()
    };
    let mut all = vec![secret.to_owned(), escaped(&|c| Some(json_escape(c)))];
    // Encoders differ in which punctuation they leave alone.
    for kept in ["", "-._", "-._*", "-._~", "-._~/", "-._~!*'()"] {
        let percent = |c: char| {
            (!c.is_ascii_alphanumeric() && !kept.contains(c))
                .then(|| c.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect())
        };
        let encoded = escaped(&percent);
        all.extend([encoded.replace("%20", "+"), encoded.replace('%', "%25"), encoded]);
    }
    // JSON, as written by most libraries, and by PHP, Go, Gson and .NET.
    for (slashed, coded) in
        [("\"\\", ""), ("\"\\/", ""), ("\"\\", "<>&"), ("\"\\", "<>&='"), ("\\", "<>&'+`\"")]
    {
        for only_ascii in [false, true] {
            all.push(escaped(&|c| match c {
                _ if slashed.contains(c) => Some(format!("\\{c}")),
                _ => (coded.contains(c) || (only_ascii && !c.is_ascii())).then(|| json_escape(c)),
            }));
        }
    }
    let markup = secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    for (double, single) in
        [("\"", "'"), ("&quot;", "&#39;"), ("&quot;", "&#x27;"), ("&quot;", "&apos;"), ("&#34;", "&#39;")]
    {
        all.push(markup.replace('"', double).replace('\'', single));
    }
    let mut opaque = vec![hex::encode(secret)];
    // UTF-16 of either byte order.
    opaque.push(escaped(&|c| Some(format!("\0{c}"))).split_off(1));
    // Inside longer base64 the secret starts at any of three offsets, and shares its edge digits.
    for offset in 0..3_usize {
        let shifted = [&[0; 2][..offset], secret.as_bytes()].concat();
        let own_digits = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
        for engine in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
            let digits = &engine.encode(&shifted)[own_digits.clone()];
            let in_url = digits.replace('+', "%2b").replace('/', "%2f");
            opaque.extend([digits.to_owned(), digits.replace('/', "\\/"), in_url]);
        }
    }
    all.extend(opaque.into_iter().filter(|spelling| spelling.len() >= SHORTEST_DISTINCT));
    all
}

/// Scrubs a body that arrives in chunks.
pub(crate) struct ScrubStream {
    scrubber: Arc<Scrubber>,
    /// As received.
    held: Vec<u8>,
    /// How many of the held bytes belong to a match that began in bytes already released.
    owed: usize,
    before: Option<u8>,
}

impl ScrubStream {
    pub fn new(scrubber: Arc<Scrubber>) -> Self {
        Self { scrubber, held: Vec::new(), owed: 0, before: None }
    }

    /// Goes on with a scrubber that knows more.
    pub fn update(&mut self, scrubber: Arc<Scrubber>) {
        self.scrubber = scrubber;
    }

    /// Takes a chunk and gives what is safe to pass on.
    ///
    /// How much is held back must not depend on the secret, or a guest could guess it byte by byte
    /// through an echo. No secret spans a line end, so event streams pass without delay.
    pub fn push(&mut self, chunk: &[u8]) -> Bytes {
        self.held.extend_from_slice(chunk);
        let safe = self.held.len().saturating_sub(self.scrubber.finder.max_pattern_len());
        let line_end = self.held[safe..].iter().rposition(|byte| *byte == b'\n');
        self.release(line_end.map_or(safe, |at| safe + at + 1))
    }

    /// The rest, once the body has ended whole.
    pub fn finish(&mut self) -> Bytes {
        self.release(self.held.len())
    }

    fn release(&mut self, count: usize) -> Bytes {
        let mut released = self.held[..count].to_vec();
        let mut masked_to = self.owed;
        released[..masked_to.min(count)].fill(MASK);
        for range in self.scrubber.find(self.before, &self.held).filter(|range| range.start < count) {
            released[range.start..range.end.min(count)].fill(MASK);
            masked_to = masked_to.max(range.end);
        }
        self.owed = masked_to.saturating_sub(count);
        self.before = self.held.drain(..count).next_back().or(self.before);
        released.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrubbed(secret: &str, text: &str) -> String {
        String::from_utf8(Scrubber::new([secret]).unwrap().whole(text.to_owned().into()).into()).unwrap()
    }

    #[test]
    fn the_usual_encodings_are_hidden() {
        let secret = "k3y/Tok+en=&1";
        for spelling in [
            secret,
            "K3Y/TOK+EN=&1",
            "k3y%2FTok%2Ben%3D%261",
            "k3y/Tok%2ben%3d%261",
            r"k3y\/Tok+en=&1",
            r"k3y/Tok+en\u003d\u00261",
            r"k3y/Tok\u002Ben=\u00261",
            "k3y/Tok+en=&amp;1",
            "6b33792f546f6b2b656e3d2631",
            "k\x003\0y\0/\0T\0o\0k\0+\0e\0n\0=\0&\x001",
        ] {
            assert_eq!(
                scrubbed(secret, &format!("a{spelling}z")),
                format!("a{}z", "x".repeat(spelling.len()))
            );
        }
        for prefix in ["", "a", "ab", "Bearer "] {
            let encoded = STANDARD_NO_PAD.encode(format!("{prefix}{secret}, and more"));
            assert!(scrubbed(secret, &encoded).contains(&"x".repeat(16)), "{prefix}");
        }
    }

    #[test]
    fn a_password_beyond_ascii_is_hidden() {
        for spelling in ["pässwörd", "p%C3%A4ssw%C3%B6rd", r"p\u00e4ssw\u00f6rd"] {
            assert_eq!(scrubbed("pässwörd", spelling), "x".repeat(spelling.len()));
        }
    }

    #[test]
    fn a_very_short_credential_does_not_spoil_other_words() {
        assert_eq!(scrubbed("t", r#"{"team":"cat","token":"t"}"#), r#"{"team":"cat","token":"x"}"#);
    }

    #[test]
    fn chunk_borders_make_no_difference() {
        let scrubber = Arc::new(Scrubber::new(["abcabcab", "cab-secret", "xy"]).unwrap());
        let text = format!("abcabcabcab-secret\n{}axy xy xyz cab-secret", "xy abcabcab.axy".repeat(9));
        let expected = scrubber.whole(text.clone().into());
        assert!(expected.starts_with(b"xxxxxxxxxxxxxxxxxx\nxx xxxxxxxx.axy"));
        for size in 1..=text.len() {
            let mut stream = ScrubStream::new(scrubber.clone());
            let mut seen: Vec<u8> =
                text.as_bytes().chunks(size).flat_map(|chunk| stream.push(chunk)).collect();
            seen.extend(stream.finish());
            assert_eq!(seen, expected, "{size}");
        }
    }

    #[test]
    fn lines_pass_at_once_and_a_near_guess_is_held_like_any_text() {
        let mut stream = ScrubStream::new(Arc::new(Scrubber::new(["secret-token"]).unwrap()));
        assert_eq!(stream.push(b"event\nsecret-"), "event\n");
        assert_eq!(stream.push(b"\nunlike-"), "secret-\n");
    }
}
