//! State as a durable journal with snapshots, its lock, and the sealing of its secrets.
//!
//! `format` turns entries into frames of bytes and back, `journal` shares commits among callers, and
//! `local` keeps frames in SQLite. Only `local` knows where state lives.

mod bytes;
mod data_key;
mod disk;
mod export;
mod format;
mod journal;
mod keyring;
mod local;
mod public_key;
mod run;

pub use export::{Export, history_json};
pub use journal::Journal;
pub use keyring::{KeySource, Keyring, Unseal};
pub use local::{Imported, LocalState, Lock};
pub use public_key::PublicKey;
pub use run::{Actor, Counts, Run};
