//! Finds a moment inside a run by what the server has seen, so that it does not depend on the machine's speed.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use example_api::{Action, Latch, Method, Moment};

use crate::harness::{Project, sorted};

/// Counts the moments of writes: one before each takes effect, and one after.
#[derive(Clone, Default)]
pub struct Tripwire {
    moments: Arc<AtomicUsize>,
    created: Arc<Mutex<Vec<String>>>,
}

impl Tripwire {
    /// A write at the moment `hold_at` waits for ever, so either it or its reply is lost.
    pub fn set(project: &Project, hold_at: Option<usize>) -> Self {
        let tripwire = Self::default();
        let Self { moments, created } = tripwire.clone();
        project.api.set_hook(move |moment, request| {
            if request.method == Method::GET {
                return Action::Continue;
            }
            if moment == Moment::After && request.method == Method::POST {
                created.lock().unwrap().push(request.json()["name"].as_str().unwrap().to_owned());
            }
            if Some(moments.fetch_add(1, Ordering::SeqCst)) == hold_at {
                Action::Hold(Latch::default())
            } else {
                Action::Continue
            }
        });
        tripwire
    }

    pub fn moments(&self) -> usize {
        self.moments.load(Ordering::SeqCst)
    }

    /// The `name` in each create that the server carried out or refused, sorted.
    pub fn created(&self) -> Vec<String> {
        sorted(self.created.lock().unwrap().clone())
    }
}
