//! The bundled providers, which the build script compiles and hashes.

use cofferdam_sandbox::Builtin;

pub(crate) const BUILTINS: &[Builtin] = include!(concat!(env!("OUT_DIR"), "/builtins.rs"));
