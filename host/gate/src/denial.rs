//! What the sandbox refuses by itself, and tells the gate only for the audit log.

use cofferdam_model::{ProviderAddr, ProviderSource};

use crate::permit::{Holder, Standing};
use crate::{Call, Gate, Permit};

/// An attempt that was refused before it could reach a [`Lease`](crate::Lease).
#[derive(Clone, Copy, Debug, Default)]
pub struct Denial<'a> {
    /// `request`, `socket`, `lookup` or `file`.
    pub kind: &'static str,
    /// A request's method, or what was to be done.
    pub method: &'a str,
    /// A request's origin without any user name, or the name looked up.
    pub origin: Option<&'a str>,
    /// A request's path without its query, or a file's.
    pub path: &'a str,
    /// Why, in the host's words.
    pub reason: &'static str,
}

impl Permit {
    /// Adds a line to the audit log, if there is one.
    pub fn audit_denial(&self, call: &Call, denial: Denial) {
        if let Some(audit) = &self.shared.audit {
            let origin = denial.origin.map(|origin| audit.masked(self, origin));
            let path = audit.masked(self, denial.path);
            audit.denial(&self.holder, call, Denial { origin: origin.as_deref(), path: &path, ..denial });
        }
    }
}

impl Gate {
    /// Like [`Permit::audit_denial`], for a component that has no permit and has seen nothing of a stack.
    pub fn audit_denial(&self, source: &ProviderSource, digest: &str, call: &Call, denial: Denial) {
        if let Some(audit) = &self.shared.audit {
            let provider = ProviderAddr { name: source.to_string().into(), alias: None };
            let holder = Holder {
                provider,
                source: source.clone(),
                digest: digest.into(),
                standing: Standing::Ungranted,
            };
            audit.denial(&holder, call, denial);
        }
    }
}
