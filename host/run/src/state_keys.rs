//! Who can open a state's secrets.

use std::collections::HashSet;
use std::path::PathBuf;

use cofferdam_model::Diagnostic;
use cofferdam_state::PublicKey;

use crate::state_edits::require_sound;
use crate::{Job, Project};

/// For whom to seal a state. It may name nobody only if every recipient is a key of the caller's.
pub struct Rekey {
    pub recipients: Vec<String>,
    pub files: Vec<PathBuf>,
    /// Whether the caller's own keys may all be left out.
    pub lock_me_out: bool,
}

/// How the list of recipients changed.
pub struct Rekeyed {
    pub recipients: usize,
    pub added: usize,
    pub removed: usize,
}

impl Project {
    /// The public keys that can open the state's secrets.
    pub fn recipients(&self) -> Result<Vec<String>, Diagnostic> {
        self.local(false)?.recipients()
    }

    /// The user's own public keys. Makes a key if there is none.
    pub fn public_keys(&self) -> Result<Vec<String>, Diagnostic> {
        Ok(self.keyring.public_keys()?.iter().map(PublicKey::to_string).collect())
    }

    /// Seals every secret again, under a fresh data key.
    pub async fn rekey(&self, job: &Job, rekey: &Rekey) -> Result<Rekeyed, Diagnostic> {
        let mut after = self.named_recipients(rekey)?;
        let (lock, state) = self.lock(job).await?;
        let before = (self.recipients()?.iter())
            .map(|text| PublicKey::parse(text, "a stored recipient"))
            .collect::<Result<Vec<_>, _>>()?;
        if after.is_empty() {
            after = self.only_own_keys(&before)?;
        }
        let mut distinct = HashSet::new();
        after.retain(|key| distinct.insert(key.clone()));
        if !rekey.lock_me_out && !self.keyring.is_among(&after)? {
            return Err(Diagnostic::error(
                "your key is not among the recipients, so you would be locked out",
            )
            .with_help(
                "Add the key that `cofferdam state recipients --mine` prints, or pass --lock-me-out.",
            ));
        }
        require_sound(&state)?;
        lock.rekey(&state, &after, self.keyring.clone())?;
        let kept = distinct.intersection(&before.iter().cloned().collect()).count();
        Ok(Rekeyed { recipients: after.len(), added: after.len() - kept, removed: before.len() - kept })
    }

    /// Whoever can write the state or an export can add to its list, so no secret is sealed on its word.
    fn only_own_keys(&self, stored: &[PublicKey]) -> Result<Vec<PublicKey>, Diagnostic> {
        let own = self.keyring.public_keys()?;
        if stored.iter().any(|key| !own.contains(key)) {
            return Err(Diagnostic::error("the state lists recipients other than you, and none was named")
                .with_help(
                    "Name each one that should stay, with --recipient or --recipients-file. \
                     `cofferdam state recipients` prints the list, which anyone who can write the state can alter.",
                ));
        }
        Ok(if stored.is_empty() { own } else { stored.to_vec() })
    }

    fn named_recipients(&self, rekey: &Rekey) -> Result<Vec<PublicKey>, Diagnostic> {
        let mut keys = (rekey.recipients.iter().zip(1..))
            .map(|(text, number)| PublicKey::parse(text, &format!("--recipient number {number}")))
            .collect::<Result<Vec<_>, _>>()?;
        for path in &rekey.files {
            let file = self.checkout.read_text(path)?;
            let listed = PublicKey::parse_lines(&file.text, &file.name)?;
            if listed.is_empty() {
                return Err(Diagnostic::error(format!("{} lists no recipient", file.name))
                    .with_help("Write one age public key on each line."));
            }
            keys.extend(listed);
        }
        Ok(keys)
    }
}
