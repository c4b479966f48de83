//! Plans and applies. Knows no HCL, no WebAssembly and no database: only the traits of the model.

mod apply;
mod client;
mod engine;
mod graph;
mod instance;
mod plan;
mod rename;
mod validate;
mod walk;

pub use apply::Applied;
pub use engine::{Ambient, Engine, System};
pub use plan::Planned;
pub use rename::{rename, renames};
