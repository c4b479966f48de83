//! The stack language: HCL with Terraform's meaning.
//!
//! `syntax` parses a file, `lower` resolves it into the `module` and `ir` types, and `inputs` sets
//! its variables. Then `graph` answers the engine node by node, with `eval` and `functions` working
//! out the values.

mod convert;
mod eval;
mod functions;
mod graph;
mod inputs;
mod ir;
mod limits;
mod lower;
mod module;
mod stack;
mod syntax;
mod types;

pub use graph::UndeclaredImport;
pub use inputs::Inputs;
pub use stack::{BoundStack, Stack};
pub use syntax::parse;
