//! Runs provider components. This is the only crate that knows WIT and wasmtime.
//!
//! A [`Sandbox`] loads each component once. Connecting a provider block gives it a pool of
//! instances. Each call in flight has an instance to itself, is watched for time, and reaches the
//! outside only through a lease from the gate.

mod bindings;
mod cache;
mod compiler;
mod component;
mod connection;
mod contract;
mod convert;
mod finder;
mod imports;
mod instance;
mod ledger;
mod limits;
mod memory;
mod pool;
mod runtime;
mod sandbox;
mod verdict;
mod watch;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use compiler::{COMPILE_COMMAND, serve_compilation};
pub use sandbox::*;

/// No lock here guards an invariant that a panic could leave half kept.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
