//! The provider contract, as generated from `wit/`.
#![allow(unsafe_code, reason = "the component ABI")]

wit_bindgen::generate!({
    path: "../../wit",
    world: "cofferdam:provider/full-provider",
    pub_export_macro: true,
    export_macro_name: "export_component",
    additional_derives: [PartialEq, Eq, PartialOrd, Ord],
});

/// The contract's types under one short name.
pub(crate) mod wire {
    pub use super::cofferdam::provider::types::{Document, Found, Object, State};
    pub use super::exports::cofferdam::provider::inventory::Page;
    pub use super::exports::cofferdam::provider::lifecycle::{
        Locator, Planned, Presence, Request, SchemaOf, Write,
    };
}
