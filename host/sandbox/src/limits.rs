//! The wording of limits.

use std::borrow::Cow;
use std::fmt;

use cofferdam_model::{Failure, Limits};

/// The longest text from a guest that a message quotes.
const LONGEST_QUOTE: usize = 8 << 10;
/// Enough of a longer one to tell what it is about.
const FIRST_WORDS: usize = 60;

/// A limit that was passed.
#[derive(Clone, Debug)]
pub(crate) struct Exceeded {
    /// Its name in the grants.
    pub setting: &'static str,
    what: String,
}

impl Exceeded {
    pub fn new(setting: &'static str, what: String) -> Self {
        Exceeded { setting, what }
    }

    /// `lead` names the provider.
    pub fn failure(&self, lead: impl fmt::Display) -> Failure {
        Failure::rejected(format!("{lead}: {self}")).with_help(Limits::how_to_raise(self.setting))
    }
}

impl fmt::Display for Exceeded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.what)
    }
}

impl std::error::Error for Exceeded {}

/// A size as a message gives it.
pub(crate) fn size(bytes: impl TryInto<u64>) -> String {
    let bytes = bytes.try_into().unwrap_or(u64::MAX);
    if bytes.is_multiple_of(1 << 20) { format!("{} MiB", bytes >> 20) } else { format!("{bytes} bytes") }
}

/// A guest's text, or only its first words: the part of a secret before a cut could not be hidden.
pub(crate) fn quoted(text: &str) -> Cow<'_, str> {
    if text.len() <= LONGEST_QUOTE {
        return text.into();
    }
    let start = &text[..text.floor_char_boundary(FIRST_WORDS)];
    let words = start.rsplit_once(' ').map_or("", |(words, _)| words);
    format!("{words}... ({} bytes in all, which is too long to show)", text.len()).into()
}
