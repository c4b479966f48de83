//! The only way out of the sandbox: grants, request checks, credentials and file confinement.
//!
//! [`Grants`] say what is allowed. A [`Gate`] turns them into a [`Permit`] for each provider, and a
//! permit gives a [`Lease`] for each call. Every request takes the one path of [`Lease::send`]:
//! parse, authorise, clean headers, resolve, attach the credential, send, scrub.

mod audit;
mod credentials;
mod denial;
mod files;
mod gate;
mod grants;
mod lease;
mod net;
mod permit;
mod policy;

pub use denial::Denial;
pub use files::{Files, Mount, is_reserved};
pub use gate::{Environment, Gate, GateOptions};
pub use grants::Grants;
pub use lease::{Call, Capability, Lease, Outcome};
pub use net::{Body, BodyError, Resolver, SendError};
pub use permit::Permit;
