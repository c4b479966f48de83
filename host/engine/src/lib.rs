//! Plans and applies. Knows no HCL, no WebAssembly and no database: only the traits of the model.

mod apply;
mod client;
mod engine;
mod graph;
mod instance;
mod invariants;
mod needs;
mod outline;
mod plan;
mod rename;
mod validate;
mod walk;

pub use apply::Applied;
pub use engine::{Ambient, Cancel, Engine, EngineOptions, System};
pub use invariants::check_invariants;
pub use needs::Needs;
pub use plan::Planned;
pub use rename::{rename, renames};
