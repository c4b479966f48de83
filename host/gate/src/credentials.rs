//! Fetches a provider's credentials at first use, and remembers them so that they can be scrubbed.

use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use cofferdam_model::{Failure, ProviderAddr};
use http::{HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};

use crate::Environment;
use crate::grants::{Credential, HttpGrant, SecretSource};
use crate::policy::scrub::Scrubber;

/// More than servers accept in a header.
const LONGEST_VALUE: usize = 64 << 10;

pub(crate) struct Credentials {
    environment: Environment,
    /// For each `http` block, its `credential` and its `read_credential`.
    slots: Vec<[Option<Slot>; 2]>,
    fetched: RwLock<Fetched>,
}

struct Slot {
    credential: Credential,
    value: OnceLock<Result<HeaderValue, Failure>>,
}

#[derive(Default)]
struct Fetched {
    secrets: Vec<SecretString>,
    scrubber: Option<Arc<Scrubber>>,
}

impl Credentials {
    pub fn new(grants: &[HttpGrant], environment: Environment) -> Self {
        let slot = |credential: &Option<Credential>| {
            credential.clone().map(|credential| Slot { credential, value: OnceLock::new() })
        };
        let slots =
            grants.iter().map(|grant| [slot(&grant.credential), slot(&grant.read_credential)]).collect();
        Self { environment, slots, fetched: RwLock::default() }
    }

    /// Whether the provider has any credential, and so whether its responses need scrubbing.
    pub fn any(&self) -> bool {
        self.slots.iter().flatten().any(Option::is_some)
    }

    /// Knows every credential handed out so far, whichever origin it went to.
    pub fn scrubber(&self) -> Option<Arc<Scrubber>> {
        self.fetched.read().unwrap_or_else(PoisonError::into_inner).scrubber.clone()
    }

    /// The header for a request under the `http` block at `grant`.
    pub fn header(
        &self,
        provider: &ProviderAddr,
        grant: usize,
        is_read: bool,
    ) -> Result<Option<(HeaderName, HeaderValue)>, Failure> {
        let [general, for_reads] = &self.slots[grant];
        let Some(slot) = for_reads.as_ref().filter(|_| is_read).or(general.as_ref()) else { return Ok(None) };
        let value = slot.value.get_or_init(|| self.fetch(provider, &slot.credential)).clone()?;
        Ok(Some((slot.credential.header().clone(), value)))
    }

    fn fetch(&self, provider: &ProviderAddr, credential: &Credential) -> Result<HeaderValue, Failure> {
        let Credential::Header { prefix, value: SecretSource::Env { name, place }, .. } = credential;
        let unusable = |state: &str| {
            let named =
                place.as_ref().map(|place| format!(" The grants name it at {place}.")).unwrap_or_default();
            Failure::rejected(format!(
                "provider `{provider}` needs the environment variable {name}, which {state}"
            ))
            .with_help(format!("Set {name} to the credential, and run again.{named}"))
        };
        let raw = (self.environment)(name).ok_or_else(|| unusable("is not set"))?;
        // Secret stores and `$(cat ...)` often leave a line end behind.
        let secret =
            raw.to_str().map(str::trim_ascii).filter(|text| text.bytes().all(|b| matches!(b, b' '..=b'~')));
        let secret = match secret {
            None => return Err(unusable("holds characters that a header cannot carry")),
            Some("") => return Err(unusable("is empty")),
            Some(secret) if secret.len() > LONGEST_VALUE => return Err(unusable("is longer than 64 KiB")),
            Some(secret) => secret,
        };
        let whole = format!("{prefix}{secret}");
        let mut value = HeaderValue::from_str(&whole).map_err(|_| unusable("does not fit in a header"))?;
        value.set_sensitive(true);

        let mut fetched = self.fetched.write().unwrap_or_else(PoisonError::into_inner);
        fetched.secrets.extend(Scrubber::telling_parts(prefix, secret).into_iter().map(SecretString::from));
        let scrubber = Scrubber::new(fetched.secrets.iter().map(ExposeSecret::expose_secret));
        fetched.scrubber = Some(Arc::new(scrubber.map_err(|_| unusable("is too long to hide"))?));
        Ok(value)
    }
}
