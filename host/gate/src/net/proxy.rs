//! When a request goes through the grants' proxy, and the tunnel that TLS takes through it.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::policy::origin::Origin;

/// Far more than a proxy says about a tunnel.
const LONGEST_REPLY: usize = 16 << 10;

/// Whether `proxy` carries requests to `origin`. One that bears a credential without TLS goes
/// straight to loopback or nowhere, and a proxy on another machine has another `localhost`.
pub(super) fn carries(proxy: &Origin, origin: &Origin, has_clear_credential: bool) -> bool {
    !has_clear_credential && (proxy.is_loopback() || !origin.is_loopback())
}

pub(super) async fn tunnel(stream: &mut TcpStream, origin: &Origin) -> io::Result<()> {
    let target = format!("{}:{}", origin.host, origin.port);
    stream.write_all(format!("CONNECT {target} HTTP/1.1\r\nhost: {target}\r\n\r\n").as_bytes()).await?;
    // In TLS the client speaks first, so nothing can follow the reply yet.
    let mut reply = Vec::new();
    while !reply.array_windows().any(|end| end == b"\r\n\r\n") {
        if reply.len() > LONGEST_REPLY || stream.read_buf(&mut reply).await? == 0 {
            return Err(io::Error::other("it gave no answer to CONNECT"));
        }
    }
    let status =
        reply.strip_prefix(b"HTTP/1.").and_then(|rest| http::StatusCode::from_bytes(rest.get(2..5)?).ok());
    match status {
        Some(status) if status.is_success() => Ok(()),
        Some(status) => Err(io::Error::other(format!("it answered {status}"))),
        None => Err(io::Error::other("its answer is not HTTP")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_gets_no_clear_credential_and_no_other_machines_loopback() {
        for (proxy, origin, has_clear_credential, expected) in [
            ("proxy.test", "a.test", false, true),
            ("proxy.test", "a.test", true, false),
            ("proxy.test", "localhost", false, false),
            ("proxy.test", "[::1]", false, false),
            ("127.0.0.1", "localhost", false, true),
            ("127.0.0.1", "localhost", true, false),
        ] {
            let [proxy, origin] = [proxy, origin].map(|host| Origin::parse("http", host).unwrap());
            assert_eq!(carries(&proxy, &origin, has_clear_credential), expected, "{proxy} {origin}");
        }
    }
}
