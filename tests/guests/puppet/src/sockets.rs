//! Raw sockets. The host is fixed, so that no script can aim them beyond loopback.

use wasip2::sockets::instance_network::instance_network;
use wasip2::sockets::network::{IpAddressFamily, IpSocketAddress, Ipv4SocketAddress};
use wasip2::sockets::udp::OutgoingDatagram;
use wasip2::sockets::{ip_name_lookup, tcp_create_socket, udp_create_socket};

use crate::steps::{Seen, text, why};

pub fn take(step: &serde_json::Value) -> Seen {
    let network = instance_network();
    let loopback = |port| IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address: (127, 0, 0, 1) });
    let target = loopback(step["port"].as_u64().unwrap_or(0) as u16);
    match text(step, "do") {
        "connect" => {
            let socket = tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4).map_err(why)?;
            socket.start_connect(&network, target).map_err(why)?;
            socket.subscribe().block();
            socket.finish_connect().map(|_| "connected".into()).map_err(why)
        }
        "listen" => {
            let socket = tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4).map_err(why)?;
            socket.start_bind(&network, loopback(0)).map_err(why)?;
            socket.subscribe().block();
            socket.finish_bind().map(|()| "bound".into()).map_err(why)
        }
        "datagram" => {
            let socket = udp_create_socket::create_udp_socket(IpAddressFamily::Ipv4).map_err(why)?;
            socket.start_bind(&network, loopback(0)).map_err(why)?;
            socket.subscribe().block();
            socket.finish_bind().map_err(why)?;
            let (_incoming, outgoing) = socket.stream(Some(target)).map_err(why)?;
            outgoing.subscribe().block();
            outgoing.check_send().map_err(why)?;
            let datagram = OutgoingDatagram { data: b"hello".into(), remote_address: None };
            outgoing.send(&[datagram]).map(|_| "sent".into()).map_err(why)
        }
        _ => {
            let addresses = ip_name_lookup::resolve_addresses(&network, "localhost").map_err(why)?;
            addresses.subscribe().block();
            addresses.resolve_next_address().map(|_| "resolved".into()).map_err(why)
        }
    }
}
