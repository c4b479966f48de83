//! The decisions of the gate, as functions without I/O.

pub(crate) mod address;
pub(crate) mod authorise;
pub(crate) mod form;
pub(crate) mod headers;
pub(crate) mod origin;
pub(crate) mod path;
pub(crate) mod refusal;
pub(crate) mod scrub;
