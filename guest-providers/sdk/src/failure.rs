use crate::{Failure, FailureKind, path};

/// What a provider's call gives.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    /// A failure that points at no input.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Failure { kind, message: message.into(), path: None }
    }

    /// Nothing was changed remotely.
    pub fn rejected(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Rejected, message)
    }

    /// Nothing was changed, and the same call may work later.
    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Transient, message)
    }

    /// A write may have happened.
    pub fn uncertain(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Uncertain, message)
    }

    /// Names the input at fault, so that the user sees its place in the file.
    pub fn at(self, keys: &[&str]) -> Self {
        Failure { path: Some(path(keys)), ..self }
    }

    /// For a failure that follows a write: it can no longer claim that nothing was changed.
    pub fn after_write(self) -> Self {
        Failure { kind: FailureKind::Uncertain, ..self }
    }
}
