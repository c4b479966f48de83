//! Everything that a guest can call, and the state behind it.
//!
//! WASI is wasmtime's own, with nothing inherited, except where a module here replaces a part.

mod denials;
mod disk;
mod files;
mod http;
mod output;
mod provider;
mod scope;
mod sockets;
mod traffic;
mod trespass;
mod upload;

use std::sync::Arc;

use cofferdam_gate::Permit;
use cofferdam_model::{ProviderAddr, ProviderSource};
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
use crate::component::Component;
use crate::ledger::Ledger;
use crate::memory::Meter;
use crate::runtime::Runtime;

/// The version under which wasmtime defines WASI. Guests may use any 0.2.
const WASI_VERSION: &str = "0.2.12";
/// Handles are handed out this many at a time. The first lot, which most guests never pass, is free.
const HANDLE_LOT: usize = 32;
/// What a handle can pin in the host, beside headers: a body's buffers, or a request's address.
const HANDLE_BYTES: usize = 128 << 10;
/// More than any one function makes.
const SPARE_HANDLES: usize = 4;
/// Guests keep their standard streams for life. One that keeps more than this is leaking.
const MOST_IDLE_HANDLES: usize = 16;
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
    pub ledger: Arc<Ledger>,
    source: ProviderSource,
    digest: String,
    denials: denials::Denials,
    traffic: Arc<Traffic>,
    tether: Tether,
    table: ResourceTable,
    wasi: WasiCtx,
    http: WasiHttpCtx,
    hooks: http::Hooks,
}

impl Host {
    pub fn new(component: &Component, provider: ProviderAddr, ledger: Arc<Ledger>) -> Host {
        let runtime = component.runtime.clone();
        let mut table = ResourceTable::new();
        table.set_max_capacity(HANDLE_LOT.min(runtime.limits.handles));
        let mut http = WasiHttpCtx::new();
        http.set_field_size_limit(runtime.limits.headers);
        let mut wasi = WasiCtx::builder();
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).max_random_size(MOST_RANDOM_BYTES);
        Host {
            permit: None,
            scope: Scope::idle(),
            output: Output::new(runtime.limits.log),
            meter: Meter::new(runtime.memory.clone(), ledger.clone()),
            ledger,
            source: component.source.clone(),
            digest: component.digest.clone(),
            denials: denials::Denials::default(),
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

    /// Charges the instance's memory for what its handles may pin, before it can make them.
    fn make_room_for_handles(&mut self) {
        let (limits, room) = (&self.runtime.limits, self.table.max_capacity());
        if room < limits.handles
            && self.table.iter_mut().count() + SPARE_HANDLES > room
            && self.meter.try_grow(HANDLE_LOT * (HANDLE_BYTES + limits.headers)).unwrap_or(false)
        {
            self.table.set_max_capacity((room + HANDLE_LOT).min(limits.handles));
        }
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
        self.make_room_for_handles();
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for Host {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        self.make_room_for_handles();
        WasiHttpCtxView { hooks: &mut self.hooks, table: &mut self.table, ctx: &mut self.http }
    }
}

pub(crate) fn linker(engine: &Engine) -> wasmtime::Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    host::add_to_linker::<_, HasSelf<Host>>(&mut linker, |host| host)?;
    linker.allow_shadowing(true);
    cli::stdout::add_to_linker::<_, HasSelf<Host>>(&mut linker, |host| host)?;
    cli::stderr::add_to_linker::<_, HasSelf<Host>>(&mut linker, |host| host)?;
    filesystem::preopens::add_to_linker::<_, HasSelf<Host>>(&mut linker, |host| host)?;
    disk::add_to_linker(&mut linker)?;
    http::add_to_linker(&mut linker)?;
    sockets::add_to_linker(&mut linker)?;
    Ok(linker)
}
