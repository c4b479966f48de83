//! An in-memory JSON API on loopback, for the demo, the tests and the benchmarks.
//!
//! | Request | Answer |
//! | --- | --- |
//! | `GET /version` | `{"version": ...}` |
//! | `GET /COLLECTION` | every object in it |
//! | `POST /COLLECTION` | 201; the body's `id` names the object (409 if taken), or else the server picks a number |
//! | `GET`, `PUT`, `DELETE /COLLECTION/ID` | the object (204 for a delete), or 404 |
//!
//! Like a real API, it adds a field that nobody asked for: `created_at`.

mod client;
mod hook;
mod message;
mod objects;
mod server;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::Ordering;
use std::sync::{Arc, MutexGuard};

use serde_json::Value;
use tokio::net::TcpSocket;
use tokio::runtime::Runtime;

pub use client::Connection;
pub use hook::{Action, Latch, Moment};
pub use hyper::{Method, StatusCode};
pub use message::{Reply, Request};
pub use objects::{Objects, VERSION};
use server::{Server, lock};

/// Wide enough that no benchmark waits for a connection to be retried.
const BACKLOG: u32 = 1024;

/// How to start an [`Api`].
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The loopback port, or 0 for any free one.
    pub port: u16,
    /// A bearer token without which every request gets 401.
    pub token: Option<String>,
    /// Whether to keep requests for [`Api::take_requests`].
    pub record: bool,
}

/// The API, served by a thread of its own until this is dropped.
pub struct Api {
    address: SocketAddr,
    server: Arc<Server>,
    runtime: Option<Runtime>,
    reserved_port: Option<TcpSocket>,
}

impl Api {
    /// Starts the API, which accepts connections by the time this returns.
    pub fn start(options: Options) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = {
            let _context = runtime.enter();
            bind((Ipv4Addr::LOCALHOST, options.port).into())?.listen(BACKLOG)?
        };
        let address = listener.local_addr()?;
        let server = Arc::new(Server::new(options));
        runtime.spawn(server.clone().accept(listener));
        Ok(Self { address, server, runtime: Some(runtime), reserved_port: None })
    }

    /// Where the API listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The API's origin, with no trailing slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The stored objects, to read or to change behind a client's back. Requests wait while this is held.
    pub fn objects(&self) -> MutexGuard<'_, Objects> {
        lock(&self.server.objects)
    }

    /// A copy of one object.
    pub fn object(&self, collection: &str, id: &str) -> Option<Value> {
        self.objects().get(collection, id).cloned()
    }

    /// The requests recorded since the last call, in order of arrival, refused ones included.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut lock(&self.server.recorded))
    }

    /// How many requests have arrived, recorded or not.
    pub fn request_count(&self) -> usize {
        self.server.arrived.load(Ordering::Relaxed)
    }

    /// Lets `hook` interfere with each request, before and after it takes effect.
    pub fn set_hook(&self, hook: impl Fn(Moment, &Request) -> Action + Send + Sync + 'static) {
        *lock(&self.server.hook) = Some(Arc::new(hook));
    }

    /// Goes back to answering every request normally.
    pub fn clear_hook(&self) {
        *lock(&self.server.hook) = None;
    }

    /// Refuses connections from now on. The port stays reserved, so no other server can answer on it.
    pub fn go_down(&mut self) -> io::Result<()> {
        if self.runtime.take().is_some() {
            self.reserved_port = Some(bind(self.address)?);
        }
        Ok(())
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    Ok(socket)
}

#[cfg(test)]
mod tests;
