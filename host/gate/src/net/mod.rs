//! Carries authorised requests over pooled HTTP/1.1 connections.
//!
//! A connection has no task of its own. Whoever waits on it polls it, so a request never changes
//! threads, and cancelling one closes its socket there and then.

mod connect;
mod download;
mod exchange;
mod pool;
mod proxy;
mod round_trip;
mod send;
mod upload;

use cofferdam_model::{Failure, FailureKind};

pub use self::connect::Resolver;
pub(crate) use self::connect::{Network, Route};
pub(crate) use self::exchange::Exchange;
pub(crate) use self::round_trip::round_trip;
pub(crate) use self::send::send;
pub(crate) use self::upload::declared_length;
use crate::policy::refusal::Refusal;

/// A body up to this size is handled in one piece; a larger one streams.
const SMALL_BODY: usize = 64 << 10;

/// A streaming body, in either direction.
pub type Body = http_body_util::combinators::UnsyncBoxBody<bytes::Bytes, BodyError>;

/// Why a body ended early.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct BodyError(pub String);

/// Why a request got no response, as far as a guest may know. The user's wording is in
/// [`Outcome::problem`](crate::Outcome::problem).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// The grants do not allow it.
    #[error("the request was refused")]
    Refused,
    /// Its credential could not be fetched.
    #[error("the credential is not available")]
    Credential,
    /// The name has no address.
    #[error("the host was not found")]
    Dns,
    /// No connection could be made.
    #[error("the server could not be reached")]
    Connect,
    /// The handshake or the certificate failed.
    #[error("no secure connection could be made")]
    Tls,
    /// The connection, the request's body or the response failed part way.
    #[error("the exchange broke off")]
    Broken,
    /// The lease ended first.
    #[error("the call has ended")]
    Cancelled,
}

/// All that is known about why a request failed.
pub(crate) enum Fault {
    Refused(Refusal),
    Credential(Failure),
    Transport { error: SendError, kind: FailureKind, detail: String, help: Option<&'static str> },
    Cancelled,
}

impl Fault {
    fn broken(kind: FailureKind, cause: &dyn std::error::Error) -> Self {
        let mut root = cause;
        while let Some(source) = root.source() {
            root = source;
        }
        let help = (kind == FailureKind::Uncertain).then_some("The server may have carried it out.");
        Fault::Transport { error: SendError::Broken, kind, detail: root.to_string(), help }
    }
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Fault::Refused(refusal)
    }
}
