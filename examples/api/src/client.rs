//! The least that a client of the API needs.

use std::io;
use std::net::SocketAddr;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::{Method, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

/// A connection that stays open between requests.
pub struct Connection {
    sender: SendRequest<Full<Bytes>>,
    host: String,
    authorization: Option<String>,
}

impl Connection {
    /// Connects. Every request will carry `token`, if there is one.
    pub async fn open(address: SocketAddr, token: Option<&str>) -> io::Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let (sender, driver) = handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
        tokio::spawn(driver);
        let authorization = token.map(|token| format!("Bearer {token}"));
        Ok(Self { sender, host: address.to_string(), authorization })
    }

    /// Sends a request with a JSON or empty body, and reads the whole reply.
    pub async fn send(&mut self, method: Method, path: &str, body: &str) -> io::Result<(StatusCode, Bytes)> {
        let mut request = hyper::Request::builder().method(method).uri(path).header("host", &self.host);
        if let Some(authorization) = &self.authorization {
            request = request.header("authorization", authorization);
        }
        if !body.is_empty() {
            request = request.header("content-type", "application/json");
        }
        let request = request.body(Full::from(body.to_owned())).map_err(io::Error::other)?;
        self.sender.ready().await.map_err(io::Error::other)?;
        let (head, body) = self.sender.send_request(request).await.map_err(io::Error::other)?.into_parts();
        Ok((head.status, body.collect().await.map_err(io::Error::other)?.to_bytes()))
    }
}
