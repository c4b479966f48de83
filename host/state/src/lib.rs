//! State as a durable journal with snapshots, its lock, and the sealing of its secrets.
//!
//! `format` turns entries into frames of bytes and back, `journal` shares commits among callers, and
//! `local` keeps frames in SQLite. Only `local` knows where state lives.

mod data_key;
mod disk;
mod format;
mod journal;
mod keyring;
mod local;
mod run;

pub use journal::Journal;
pub use keyring::{KeySource, Keyring, Unseal};
pub use local::{LocalState, Lock};
pub use run::{Actor, Counts, Run};
