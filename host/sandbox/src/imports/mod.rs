//! Everything that a guest can call, and the state behind it.
//!
//! WASI is wasmtime's own, with nothing inherited, except where a module here replaces a part.

mod files;
mod http;
mod output;
mod provider;
mod scope;
mod traffic;
mod upload;

use std::sync::Arc;

use cofferdam_gate::Permit;
use cofferdam_model::ProviderAddr;
use wasmtime::Engine;
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime_wasi::p2::bindings::{cli, filesystem};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

pub(crate) use self::files::Mount;
pub use self::provider::AssetReader;
pub(crate) use self::scope::Scope;
pub(crate) use self::traffic::Traffic;
use self::{output::Output, upload::Tether};
use crate::bindings::host;
use crate::memory::Meter;
use crate::runtime::Runtime;

/// Each handle can pin a buffer, a set of headers or a file descriptor in the host.
pub(crate) const MOST_HANDLES: usize = 512;
/// Guests keep their standard streams for life. One that keeps more than this is leaking.
const MOST_IDLE_HANDLES: usize = 16;
/// Twice what common servers accept in a request's headers.
const MOST_HEADER_BYTES: usize = 64 << 10;
/// Random bytes at one asking. Keys and seeds need a few hundred.
const MOST_RANDOM_BYTES: u64 = 1 << 20;

/// The host's side of one instance.
pub(crate) struct Host {
    pub runtime: Arc<Runtime>,
    pub provider: ProviderAddr,
    /// Absent until a provider block claims the instance.
    pub permit: Option<Arc<Permit>>,
    pub scope: Scope,
    pub output: Output,
    pub meter: Meter,
    traffic: Arc<Traffic>,
    tether: Tether,
    table: ResourceTable,
    wasi: WasiCtx,
    http: WasiHttpCtx,
    hooks: http::Hooks,
}

impl Host {
    pub fn new(runtime: Arc<Runtime>, provider: ProviderAddr) -> Host {
        let mut table = ResourceTable::new();
        table.set_max_capacity(MOST_HANDLES);
        let mut http = WasiHttpCtx::new();
        http.set_field_size_limit(MOST_HEADER_BYTES);
        let mut wasi = WasiCtx::builder();
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).max_random_size(MOST_RANDOM_BYTES);
        Host {
            permit: None,
            scope: Scope::idle(),
            output: Output::new(runtime.limits.log),
            meter: Meter::new(runtime.memory.clone()),
            traffic: Arc::default(),
            tether: Tether::default(),
            wasi: wasi.build(),
            hooks: http::Hooks,
            runtime,
            provider,
            table,
            http,
        }
    }

    pub fn traffic(&self) -> Arc<Traffic> {
        self.traffic.clone()
    }

    /// Whether the guest has let go of every request, response and asset that it opened.
    pub fn holds_nothing(&mut self) -> bool {
        self.tether.is_alone() && self.table.iter_mut().nth(MOST_IDLE_HANDLES).is_none()
    }
}

impl Drop for Host {
    /// Runs before the table is dropped, and so before an unfinished upload seems to end.
    fn drop(&mut self) {
        self.tether.cut();
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for Host {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { hooks: &mut self.hooks, table: &mut self.table, ctx: &mut self.http }
    }
}

/// Sockets are linked because some languages' runtimes always import them. Every use is denied.
pub(crate) fn linker(engine: &Engine) -> wasmtime::Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    host::add_to_linker::<_, HasSelf<Host>>(&mut linker, |host| host)?;
    linker.allow_shadowing(true);
    cli::stdout::add_to_linker::<_, HasSelf<Host>>(&mut linker, |host| host)?;
    cli::stderr::add_to_linker::<_, HasSelf<Host>>(&mut linker, |host| host)?;
    filesystem::preopens::add_to_linker::<_, HasSelf<Host>>(&mut linker, |host| host)?;
    http::add_to_linker(&mut linker)?;
    Ok(linker)
}
