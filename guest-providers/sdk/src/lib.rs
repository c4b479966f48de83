//! Write Cofferdam providers in Rust.
//!
//! Implement [`Provider`] once and [`Resource`] for each type, name the provider in [`export!`], and
//! build a `cdylib` for `wasm32-wasip2`. Schemas and diffs come from the input and output types and
//! their [annotations](schema). The `testing` module runs the same code natively against a fake host.
//! `examples/notes.rs` is a whole provider.

mod adapter;
mod backoff;
#[doc(hidden)]
pub mod bindings;
mod content;
mod context;
mod diff;
mod document;
#[cfg(target_family = "wasm")]
#[doc(hidden)]
pub mod export;
mod failure;
mod host;
pub mod http;
mod plan;
mod provider;
mod resource;
mod runtime;
pub mod schema;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
#[cfg(test)]
mod tests;
#[cfg(target_family = "wasm")]
mod wasi_host;

pub use backoff::Backoff;
pub use bindings::cofferdam::provider::host::Level;
pub use bindings::cofferdam::provider::types::{Asset, Failure, FailureKind, Step, Subject};
pub use bindings::exports::cofferdam::provider::lifecycle::Change;
pub use content::Content;
pub use context::Context;
pub use diff::same_value;
pub use document::{Document, Field, Path, path};
pub use failure::Result;
pub use host::Host;
pub use plan::{Plan, Write};
pub use provider::{Catalog, DataSource, Need, NoSettings, Provider};
pub use resource::{Found, Object, Page, Presence, Resource, State};

/// Makes this crate a component that serves the given [`Provider`].
#[macro_export]
macro_rules! export {
    ($provider:ty) => {
        #[cfg(target_family = "wasm")]
        #[allow(unsafe_code, reason = "the component ABI")]
        const _: () = {
            struct Component;
            impl $crate::export::Exported for Component {
                type Provider = $provider;
                fn with<T>(call: impl FnOnce(&mut $crate::export::Runtime<$provider>) -> T) -> T {
                    ::std::thread_local! {
                        static RUNTIME: ::std::cell::RefCell<$crate::export::Runtime<$provider>> =
                            ::std::cell::RefCell::new($crate::export::runtime());
                    }
                    RUNTIME.with_borrow_mut(call)
                }
            }
    $crate::bindings::export_component!(Component with_types_in $crate::bindings);
        };
    };
}
