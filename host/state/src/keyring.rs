//! The user's age keys: found, or made, when the first secret needs them.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use age::secrecy::ExposeSecret;
use age::{DecryptError, Decryptor, Identity, IdentityFile};
use cofferdam_model::{Diagnostic, Event, Events, SourceFile};

use crate::PublicKey;
use crate::disk::{self, cannot};

const VARIABLE: &str = "COFFERDAM_KEY";

/// Where keys come from.
#[derive(Clone)]
pub struct KeySource {
    /// The text of `COFFERDAM_KEY`: age identities, one a line. Unless blank, it is used instead of the file.
    pub from_environment: Option<String>,
    pub key_file: PathBuf,
    /// Whether a missing key file is made. False in CI, where it would be lost with the machine.
    pub may_create: bool,
}

/// What loading a state does about sealed values.
#[derive(Clone)]
pub enum Unseal {
    /// Opens them, or fails. A state with none needs no key.
    Required(Arc<Keyring>),
    /// Opens them if the right key is at hand, and else leaves them sealed.
    IfPossible(Arc<Keyring>),
    Never,
}

/// The user's keys. Nothing is read until a secret is sealed or opened.
pub struct Keyring {
    source: KeySource,
    events: Arc<dyn Events>,
    keys: Mutex<Option<Arc<Keys>>>,
}

/// Never empty.
struct Keys {
    file: String,
    /// The variable or the file, for messages.
    origin: String,
    identities: Vec<Box<dyn Identity + Send + Sync>>,
}

impl Keyring {
    pub fn new(mut source: KeySource, events: Arc<dyn Events>) -> Arc<Keyring> {
        // CI systems pass a secret that was never set as an empty variable.
        source.from_environment.take_if(|text| text.trim().is_empty());
        if let Ok(absolute) = std::path::absolute(&source.key_file) {
            source.key_file = absolute;
        }
        Arc::new(Keyring { source, events, keys: Mutex::default() })
    }

    /// Encrypts to the first key, as a plain age file.
    pub fn seal_file(&self, plain: &[u8]) -> Result<Vec<u8>, Diagnostic> {
        self.public_keys()?[0].encrypt(plain)
    }

    /// Decrypts an age file with any of the keys.
    pub fn open_file(&self, sealed: &[u8]) -> Result<Vec<u8>, Diagnostic> {
        self.open_any([sealed], "the file")
    }

    /// Decrypts the first of `files` that a key fits. Never makes a key: a new one would fit nothing.
    pub(crate) fn open_any<'a>(
        &self,
        files: impl IntoIterator<Item = &'a [u8]>,
        what: &str,
    ) -> Result<Vec<u8>, Diagnostic> {
        let restore = format!(
            "Set {VARIABLE} to the key that sealed it, or restore that key to {} and leave {VARIABLE} unset.",
            self.source.key_file.display()
        );
        let keys = self.keys(false)?.ok_or_else(|| {
            Diagnostic::error(format!("{what} holds sealed secrets, and there is no key")).with_help(&restore)
        })?;
        for file in files {
            match keys.decrypt(file) {
                Ok(plain) => return Ok(plain),
                Err(DecryptError::NoMatchingKeys) => {}
                Err(_) => {
                    return Err(Diagnostic::error(format!("{what} is damaged: it cannot be decrypted")));
                }
            }
        }
        Err(Diagnostic::error(format!(
            "{what} was sealed with a different key from the one in {}",
            keys.origin
        ))
        .with_help(restore))
    }

    /// The public halves of the keys, of which there is at least one. Makes a key if there is none.
    pub fn public_keys(&self) -> Result<Vec<PublicKey>, Diagnostic> {
        let keys = self.keys(self.source.may_create)?.ok_or_else(|| {
            Diagnostic::error("a secret has to be sealed, and there is no key").with_help(format!(
                "Set {VARIABLE} to an age key, such as one from `age-keygen`, and keep it for later runs."
            ))
        })?;
        keys.public()
    }

    /// Whether any of the keys is among `recipients`. Never makes a key.
    pub fn is_among(&self, recipients: &[PublicKey]) -> Result<bool, Diagnostic> {
        let own = self.keys(false)?.map(|keys| keys.public()).transpose()?;
        Ok(own.iter().flatten().any(|key| recipients.contains(key)))
    }

    fn keys(&self, create: bool) -> Result<Option<Arc<Keys>>, Diagnostic> {
        let mut keys = self.keys.lock().expect("no holder panics");
        if keys.is_none() {
            *keys = self.find()?;
        }
        if keys.is_none() && create {
            self.create().map_err(|error| cannot("create the key", &self.source.key_file, error))?;
            *keys = self.find()?;
        }
        Ok(keys.clone())
    }

    fn find(&self) -> Result<Option<Arc<Keys>>, Diagnostic> {
        let path = &self.source.key_file;
        let keys = match &self.source.from_environment {
            Some(text) => Keys::parse(text.as_bytes(), VARIABLE)?,
            None => match std::fs::read(path) {
                Ok(bytes) => Keys::parse(&bytes, &path.display().to_string())?,
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                Err(error) => return Err(cannot("read the key", path, error)),
            },
        };
        Ok(Some(Arc::new(keys)))
    }

    /// The file appears whole or not at all, and of two racing processes both use the winner's key.
    fn create(&self) -> io::Result<()> {
        let path = &self.source.key_file;
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        disk::create_private_folder(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        let key = age::pq::Identity::generate().to_string();
        writeln!(draft, "# Opens the secrets in Cofferdam's state. Keep a copy.\n{}", key.expose_secret())?;
        draft.as_file().sync_all()?;
        match draft.persist_noclobber(path) {
            Ok(_) => self.events.emit(Event::Notice(
                Diagnostic::note(format!("created a key to seal secrets: {}", path.display())).with_help(
                    format!(
                        "Back it up: without it, the secrets in state cannot be read. \
                     On another machine, set {VARIABLE} to its text."
                    ),
                ),
            )),
            Err(lost) if lost.error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(failed) => return Err(failed.error),
        }
        disk::sync_name(path)
    }
}

impl Keys {
    /// The parsers' own errors are dropped, since they may quote the key.
    fn parse(bytes: &[u8], origin: &str) -> Result<Keys, Diagnostic> {
        let source = SourceFile::decode(origin, bytes).map_err(|_| not_a_key(origin))?;
        let file = source.text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
        let identities = (IdentityFile::from_buffer(file.as_bytes()).ok())
            .and_then(|parsed| parsed.into_identities().ok())
            .filter(|identities| !identities.is_empty())
            .ok_or_else(|| not_a_key(origin))?;
        Ok(Keys { file, origin: origin.into(), identities })
    }

    fn public(&self) -> Result<Vec<PublicKey>, Diagnostic> {
        let mut lines = Vec::new();
        (IdentityFile::from_buffer(self.file.as_bytes()).ok())
            .and_then(|file| file.write_recipients_file(&mut lines).ok())
            .ok_or_else(|| not_a_key(&self.origin))?;
        PublicKey::parse_lines(&String::from_utf8_lossy(&lines), &self.origin)
    }

    fn decrypt(&self, file: &[u8]) -> Result<Vec<u8>, DecryptError> {
        let identities = self.identities.iter().map(|identity| &**identity as &dyn Identity);
        let mut plain = Vec::new();
        Decryptor::new_buffered(file)?.decrypt(identities)?.read_to_end(&mut plain)?;
        Ok(plain)
    }
}

fn not_a_key(origin: &str) -> Diagnostic {
    Diagnostic::error(format!("{origin} does not hold an age key"))
        .with_help("It needs one or more lines that start with AGE-SECRET-KEY-, and otherwise only comments.")
}
