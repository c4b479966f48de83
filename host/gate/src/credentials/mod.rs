//! Fetches a provider's credentials at first use, and again when they expire.

mod command;
mod known;
mod oauth2;
mod proof;
mod source;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cofferdam_model::{Failure, FailureKind, ProviderAddr};
use tokio::sync::watch;

pub(crate) use self::known::KnownSecrets;
use self::known::View;
use self::proof::Fetch;
pub(crate) use self::proof::Proof;
use crate::grants::{Credential, HttpGrant};
use crate::policy::scrub::Scrubber;
use crate::{Call, Permit};

/// More than servers accept in a header, and room for a chain of certificates.
const LONGEST_VALUE: usize = 64 << 10;
/// How long a passing failure stands, so that waiting calls do not each try in turn.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// A guest can provoke a 401, so renewals for that reason are spaced out, up to 2^8 seconds apart.
const MOST_DOUBLINGS: u32 = 8;

pub(crate) struct Credentials {
    /// For each `http` block, its `credential` and its `read_credential`.
    slots: Vec<[Option<Slot>; 2]>,
    view: View,
}

struct Slot {
    credential: Credential,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Holds `None` while the one fetch that all requests share is under way.
    latest: Option<watch::Receiver<Option<Fetched>>>,
    renewals: u32,
}

struct Fetched {
    proof: Result<Proof, Failure>,
    at: Instant,
    lifetime: Option<Duration>,
}

impl Slot {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Credentials {
    pub fn new(provider: &ProviderAddr, grants: &[HttpGrant], known: Arc<KnownSecrets>) -> Self {
        let slot = |credential: &Option<Credential>| {
            credential.clone().map(|credential| Slot { credential, state: Mutex::default() })
        };
        let slots =
            grants.iter().map(|grant| [slot(&grant.credential), slot(&grant.read_credential)]).collect();
        Self { slots, view: View::new(provider.clone(), known) }
    }

    /// Knows every credential of the run that can be known, whichever origin it is for.
    pub fn scrubber(&self) -> Option<Arc<Scrubber>> {
        self.view.scrubber()
    }

    fn slot(&self, grant: usize, is_read: bool) -> Option<&Slot> {
        let [general, for_reads] = &self.slots[grant];
        for_reads.as_ref().filter(|_| is_read).or(general.as_ref())
    }

    /// Notes that a server did not accept `used`, so that the next request may fetch it anew.
    pub fn turned_down(&self, grant: usize, is_read: bool, used: &Proof) {
        let Some(slot) = self.slot(grant, is_read).filter(|slot| slot.credential.can_change()) else {
            return;
        };
        let mut state = slot.state();
        let pause = Duration::from_secs((1 << state.renewals.min(MOST_DOUBLINGS)) - 1);
        let is_due = |fetched: &Fetched| {
            fetched.proof.as_ref().is_ok_and(|proof| proof.is(used)) && fetched.at.elapsed() >= pause
        };
        if state.latest.as_ref().is_some_and(|latest| latest.borrow().as_ref().is_some_and(is_due)) {
            *state = State { latest: None, renewals: state.renewals + 1 };
        }
    }
}

/// The credential for a request under the `http` block at `grant`.
pub(crate) async fn proof(
    permit: &Arc<Permit>,
    call: &Call,
    grant: usize,
    is_read: bool,
) -> Result<Option<Proof>, Failure> {
    let Some(slot) = permit.credentials.slot(grant, is_read) else { return Ok(None) };
    let mut awaited = {
        let mut state = slot.state();
        let under_way = match &state.latest {
            None => None,
            Some(latest) => match &*latest.borrow() {
                None => Some(latest.clone()),
                Some(Fetched { at, lifetime: Some(lifetime), .. }) if at.elapsed() >= *lifetime => None,
                Some(fetched) => return fetched.proof.clone().map(Some),
            },
        };
        under_way.unwrap_or_else(|| {
            let fetch = Fetch { permit: permit.clone(), call: call.clone(), grant };
            state.latest.insert(start(fetch, slot.credential.clone())).clone()
        })
    };
    let fetched = awaited.wait_for(Option::is_some).await;
    let proof = fetched.ok().and_then(|fetched| Some(fetched.as_ref()?.proof.clone()));
    proof
        .unwrap_or_else(|| Err(Failure::rejected("the run ended while a credential was being fetched")))
        .map(Some)
}

/// In a task of its own: a guest that could cancel it could have a token issued that the host never saw.
fn start(fetch: Fetch, credential: Credential) -> watch::Receiver<Option<Fetched>> {
    let (sender, receiver) = watch::channel(None);
    tokio::spawn(async move {
        let at = Instant::now();
        sender.send_replace(Some(match fetch.proof(&credential).await {
            Ok((proof, lifetime)) => Fetched { proof: Ok(proof), at, lifetime },
            Err(failure) => {
                let lifetime = (failure.kind == FailureKind::Transient).then_some(PAUSE_AFTER_FAILURE);
                Fetched { proof: Err(failure), at: Instant::now(), lifetime }
            }
        }));
    });
    receiver
}
