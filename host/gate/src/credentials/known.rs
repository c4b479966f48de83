//! Every credential that a run knows of, so that no provider is shown one.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use cofferdam_model::ProviderAddr;
use secrecy::{ExposeSecret, SecretString};

use super::source;
use crate::grants::{Credential, SecretSource};
use crate::policy::scrub::Scrubber;
use crate::{Environment, Files, Grants};

/// A shorter one, such as `admin`, may be an ordinary word. Masking it for another provider would
/// spoil that provider's data, and let it test guesses.
const SHORTEST_SHARED: usize = 12;
/// Hundreds of even the longest tokens. Each is searched for in a dozen spellings or more, which takes memory.
const MOST_BYTES: usize = 512 << 10;

pub(crate) struct KnownSecrets {
    /// The values that can be looked at without side effects, even if no request needs them.
    declared: Vec<(ProviderAddr, SecretSource, Form)>,
    looked: Once,
    environment: Environment,
    files: Arc<Files>,
    secrets: Mutex<Vec<(ProviderAddr, SecretString)>>,
    count: AtomicUsize,
}

/// How a secret is used, which decides what parts of it a server may echo.
#[derive(Clone)]
pub(super) enum Form {
    Whole,
    /// A header's value, after this prefix.
    Header(String),
}

impl KnownSecrets {
    /// Reads nothing yet.
    pub fn new(grants: &Grants, environment: Environment, files: Arc<Files>) -> Self {
        let declared = grants.credentials().filter_map(|(provider, credential)| {
            let form = match credential {
                Credential::Header { prefix, .. } => Form::Header(prefix.clone()),
                _ => Form::Whole,
            };
            Some((provider.clone(), credential.sent_secret()?.clone(), form))
        });
        let (looked, secrets, count) = (Once::new(), Mutex::default(), AtomicUsize::new(0));
        Self { declared: declared.collect(), looked, environment, files, secrets, count }
    }

    fn secrets(&self) -> MutexGuard<'_, Vec<(ProviderAddr, SecretString)>> {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// False if there is no room to remember it, and then it must not be used.
    #[must_use]
    pub(super) fn learn(&self, owner: &ProviderAddr, secret: &str, form: &Form) -> bool {
        let mut parts = match form {
            Form::Whole => vec![secret.to_owned()],
            Form::Header(prefix) => Scrubber::telling_parts(prefix, secret),
        };
        let mut secrets = self.secrets();
        parts.retain(|part| {
            !secrets.iter().any(|(known_owner, known)| known_owner == owner && known.expose_secret() == part)
        });
        let bytes: usize = secrets.iter().map(|(_, known)| known.expose_secret().len()).sum();
        if bytes > MOST_BYTES && !parts.is_empty() {
            return false;
        }
        secrets.extend(parts.into_iter().map(|part| (owner.clone(), part.into())));
        self.count.store(secrets.len(), Ordering::Release);
        true
    }

    fn look_at_declared(&self) {
        for (owner, source, form) in &self.declared {
            // What is missing or unusable is reported if a request needs it.
            if let Ok(value) = source::stored(source, &self.environment, &self.files)
                && source::is_one_line(value.expose_secret())
                && !self.learn(owner, value.expose_secret(), form)
            {
                return;
            }
        }
    }
}

/// What is hidden from one provider.
pub(super) struct View {
    provider: ProviderAddr,
    known: Arc<KnownSecrets>,
    /// With the number of secrets that were known when it was built.
    built: Mutex<(usize, Option<Arc<Scrubber>>)>,
}

impl View {
    pub fn new(provider: ProviderAddr, known: Arc<KnownSecrets>) -> Self {
        Self { provider, known, built: Mutex::default() }
    }

    pub fn scrubber(&self) -> Option<Arc<Scrubber>> {
        self.known.looked.call_once(|| self.known.look_at_declared());
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        if built.0 != self.known.count.load(Ordering::Acquire) {
            let secrets = self.known.secrets().clone();
            let hidden: HashSet<&str> =
                (secrets.iter().map(|(owner, secret)| (owner, secret.expose_secret())))
                    .filter(|(owner, secret)| **owner == self.provider || secret.len() >= SHORTEST_SHARED)
                    .map(|(_, secret)| secret)
                    .collect();
            let build = || {
                Scrubber::new(hidden.iter().copied()).expect("MOST_BYTES is far below an automaton's limits")
            };
            *built = (secrets.len(), (!hidden.is_empty()).then(|| Arc::new(build())));
        }
        built.1.clone()
    }
}
