//! The stack language: HCL with Terraform's meaning.
//!
//! `folders` finds the files, `syntax` parses them, `lower` resolves them into the `module` and `ir`
//! types, and `inputs` sets the root's variables.
//! Then `graph` answers the engine node by node, with `eval` and `functions` working
//! out the values.

mod assets;
mod convert;
mod eval;
mod folders;
mod format;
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

pub use format::format;
pub use functions::names as function_names;
pub use graph::UndeclaredImport;
pub use inputs::Inputs;
pub use stack::{BoundStack, Stack};
pub use syntax::parse;
