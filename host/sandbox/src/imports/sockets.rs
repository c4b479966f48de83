//! `wasi:sockets`, linked because some languages' runtimes always import it. The three functions
//! that every use must begin with are refused.

use cofferdam_gate::Denial;
use wasmtime::component::{Linker, Resource};
use wasmtime::{Result, StoreContextMut};
use wasmtime_wasi::p2::bindings::sockets::ip_name_lookup::ResolveAddressStream;
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddressFamily, Network};
use wasmtime_wasi::p2::bindings::sockets::{tcp::TcpSocket, udp::UdpSocket};

use super::{Host, WASI_VERSION};

type Store<'a> = StoreContextMut<'a, Host>;

pub(super) fn add_to_linker(linker: &mut Linker<Host>) -> Result<()> {
    refuse_sockets::<TcpSocket>(linker, "tcp", "TCP")?;
    refuse_sockets::<UdpSocket>(linker, "udp", "UDP")?;
    linker.instance(&format!("wasi:sockets/ip-name-lookup@{WASI_VERSION}"))?.func_wrap(
        "resolve-addresses",
        |mut store: Store, (_, name): (Resource<Network>, String)| {
            let reason = "only the host looks up names, for granted requests";
            let denial = Denial { kind: "lookup", method: "RESOLVE", origin: Some(&name), path: "", reason };
            store.data_mut().deny(&format!("look up `{name}`"), denial)?;
            Ok((Err::<Resource<ResolveAddressStream>, _>(ErrorCode::PermanentResolverFailure),))
        },
    )
}

fn refuse_sockets<Socket: 'static>(
    linker: &mut Linker<Host>,
    name: &str,
    method: &'static str,
) -> Result<()> {
    linker.instance(&format!("wasi:sockets/{name}-create-socket@{WASI_VERSION}"))?.func_wrap(
        &format!("create-{name}-socket"),
        move |mut store: Store, (_,): (IpAddressFamily,)| {
            let reason = "providers have no network but granted HTTP requests";
            let denial = Denial { kind: "socket", method, reason, ..Denial::default() };
            store.data_mut().deny(&format!("open a {method} socket"), denial)?;
            Ok((Err::<Resource<Socket>, _>(ErrorCode::AccessDenied),))
        },
    )
}
