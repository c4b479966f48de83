//! Someone for whom secrets are sealed.

use std::fmt;
use std::io::Write;

use age::{Encryptor, Recipient};
use cofferdam_model::Diagnostic;

/// An age recipient, post-quantum or X25519, in its one spelling.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PublicKey(String);

impl PublicKey {
    /// `place` says where `text` came from. The error does not quote it, since it may be a private key.
    pub fn parse(text: &str, place: &str) -> Result<Self, Diagnostic> {
        let text = text.trim();
        recipient(text).map(|_| PublicKey(text.to_ascii_lowercase())).ok_or_else(|| {
            Diagnostic::error(format!("{place} is not an age public key")).with_help(
                "A public key starts with `age1`. Its owner prints it with `cofferdam state recipients --mine`.",
            )
        })
    }

    /// One key a line, besides blank lines and comments.
    pub fn parse_lines(text: &str, file: &str) -> Result<Vec<Self>, Diagnostic> {
        (text.lines().map(str::trim).zip(1..))
            .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
            .map(|(line, number)| Self::parse(line, &format!("line {number} of {file}")))
            .collect()
    }

    pub(crate) fn encrypt(&self, plain: &[u8]) -> Result<Vec<u8>, Diagnostic> {
        let recipient = recipient(&self.0).expect("it was parsed before");
        let attempt = || -> Result<_, Box<dyn std::error::Error>> {
            let mut writer = Encryptor::with_recipients([&*recipient].into_iter())?.wrap_output(Vec::new())?;
            writer.write_all(plain)?;
            Ok(writer.finish()?)
        };
        attempt().map_err(|error| Diagnostic::error(format!("cannot seal a secret: {error}")))
    }
}

#[expect(deprecated, reason = "`age-keygen` still makes X25519 keys")]
fn recipient(text: &str) -> Option<Box<dyn Recipient>> {
    let post_quantum = text.parse::<age::pq::Recipient>().map(|key| Box::new(key) as _);
    post_quantum.or_else(|_| text.parse::<age::x25519::Recipient>().map(|key| Box::new(key) as _)).ok()
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
