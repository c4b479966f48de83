//! Rust types for `wit/provider.wit`.

mod generated {
    wasmtime::component::bindgen!({
        path: "../../wit/provider.wit",
        world: "full-provider",
        imports: { "cofferdam:provider/host.checkpoint": async | trappable, default: trappable },
        exports: { default: async },
        with: { "cofferdam:provider/host.asset-reader": crate::imports::AssetReader },
    });
}

pub(crate) use generated::cofferdam::provider::{host, types};
pub(crate) use generated::exports::cofferdam::provider::{functions, inventory, lifecycle, migration};
