//! A server whose every byte the test scripts, and bodies that the test feeds by hand.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use cofferdam_gate::{Body, BodyError};
use http_body::Frame;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;

pub const OK: &str = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";

/// A reply after which the connection is not used again.
pub fn closing(status: u16, body: &str) -> String {
    format!("HTTP/1.1 {status} Reply\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

/// Turns a hang into a failure.
pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(10), work).await.expect("it hung")
}

pub struct Server {
    listener: TcpListener,
    pub port: u16,
    pub origin: String,
}

impl Server {
    pub async fn start() -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        Server { listener, port, origin: format!("http://127.0.0.1:{port}") }
    }

    pub fn teams(&self) -> String {
        format!("{}/teams", self.origin)
    }

    pub async fn accept(&self) -> Peer {
        Peer(soon(self.listener.accept()).await.unwrap().0)
    }

    /// Takes a connection and one request without a body, and gives the request.
    pub async fn answer(&self, reply: &str) -> String {
        self.accept().await.answer("\r\n\r\n", reply).await
    }

    /// Connections are accepted in order, so the test's own comes first only if no other was made.
    pub async fn assert_no_new_connection(&self) {
        let own = TcpStream::connect(("127.0.0.1", self.port)).await.unwrap();
        assert_eq!(self.accept().await.0.peer_addr().unwrap(), own.local_addr().unwrap());
    }
}

pub struct Peer<S = TcpStream>(pub S);

impl<S: AsyncRead + AsyncWrite + Unpin> Peer<S> {
    /// Reads until what has come ends with `end`, or the connection does.
    pub async fn read_to(&mut self, end: &str) -> String {
        let mut seen = Vec::new();
        while !seen.ends_with(end.as_bytes()) && soon(self.0.read_buf(&mut seen)).await.unwrap_or(0) > 0 {}
        String::from_utf8(seen).unwrap()
    }

    pub async fn read_to_close(&mut self) -> String {
        self.read_to("\0").await
    }

    pub async fn write(&mut self, text: &str) {
        self.0.write_all(text.as_bytes()).await.unwrap();
        self.0.flush().await.unwrap();
    }

    pub async fn answer(&mut self, end: &str, reply: &str) -> String {
        let request = self.read_to(end).await;
        self.write(reply).await;
        request
    }
}

type Chunk = Result<Bytes, BodyError>;

struct Fed(mpsc::Receiver<Chunk>);

impl http_body::Body for Fed {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        self.0.poll_recv(cx).map(|chunk| chunk.map(|chunk| chunk.map(Frame::data)))
    }
}

/// A request whose body, of unknown length, ends when the sender is dropped.
pub fn streamed(method: &str, url: String) -> (mpsc::Sender<Chunk>, http::Request<Body>) {
    let (sender, receiver) = mpsc::channel(2);
    (sender, http::Request::builder().method(method).uri(url).body(Body::new(Fed(receiver))).unwrap())
}
