//! What one call may do. It is taken from the instance when the call ends.

use std::sync::Arc;
use std::time::Duration;

use cofferdam_gate::{Capability, Lease};
use cofferdam_model::{Checkpoint, Failure, InstanceAddr};

use super::Mount;
use crate::convert::Assets;

pub(crate) struct Scope {
    /// The function called.
    pub name: &'static str,
    pub address: Option<InstanceAddr>,
    pub capability: Capability,
    /// Taken out at the first request, since most calls make none.
    pub lease: Option<Lease>,
    pub mounts: Vec<Mount>,
    pub assets: Assets,
    pub timeout: Option<Duration>,
    /// Present only in `reconcile`.
    pub checkpoint: Option<Arc<dyn Checkpoint>>,
    pub checkpoints: usize,
    /// Something that the host failed to do for the guest, in the host's own words.
    pub problem: Option<Failure>,
}

impl Scope {
    /// A call with no capabilities.
    pub fn pure(name: &'static str, address: Option<&InstanceAddr>) -> Scope {
        Scope {
            name,
            address: address.cloned(),
            capability: Capability::None,
            lease: None,
            mounts: Vec::new(),
            assets: Assets::new(),
            timeout: None,
            checkpoint: None,
            checkpoints: 0,
            problem: None,
        }
    }

    /// Outside any call. A guest runs in it only while it starts.
    pub fn idle() -> Scope {
        Scope::pure("start", None)
    }
}
