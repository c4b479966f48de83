//! A loopback server that notes every connection and byte, and answers with whatever bytes a test likes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// Long enough that the pieces of an answer are read one by one.
const PAUSE: Duration = Duration::from_millis(15);

type Pieces = Box<dyn Iterator<Item = Vec<u8>>>;
type Answer = Arc<dyn Fn(&Arrival) -> Pieces + Send + Sync>;

/// A request, or as much of one as came.
#[derive(Clone, Debug, Default)]
pub struct Arrival {
    /// `METHOD TARGET`.
    pub line: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub is_complete: bool,
}

impl Arrival {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(found, _)| found == name).map(|(_, value)| value.as_str())
    }
}

pub struct Witness {
    address: SocketAddr,
    shared: Arc<Mutex<Shared>>,
}

struct Shared {
    /// Never blocks, so that a look at the record can first accept whatever is waiting.
    listener: TcpListener,
    tls: Option<Arc<ServerConfig>>,
    answer: Answer,
    connections: Vec<JoinHandle<Vec<Arrival>>>,
}

impl Witness {
    /// Answers `welcome` until told otherwise.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap();
        let answer: Answer = Arc::new(|_| Box::new([response("200 OK", "", "welcome")].into_iter()));
        let shared = Arc::new(Mutex::new(Shared { listener, tls: None, answer, connections: Vec::new() }));
        let weak = Arc::downgrade(&shared);
        thread::spawn(move || {
            while let Some(shared) = weak.upgrade() {
                shared.lock().unwrap().accept();
                thread::sleep(Duration::from_millis(3));
            }
        });
        Self { address, shared }
    }

    pub fn with_tls(config: ServerConfig) -> Self {
        let witness = Self::start();
        witness.shared.lock().unwrap().tls = Some(config.into());
        witness
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    pub fn url(&self, path: &str) -> String {
        let scheme = if self.shared.lock().unwrap().tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}{path}", self.address)
    }

    /// Answers with these pieces, pausing between small ones.
    pub fn answer<P>(&self, answer: impl Fn(&Arrival) -> P + Send + Sync + 'static)
    where
        P: IntoIterator<Item = Vec<u8>> + 'static,
    {
        self.shared.lock().unwrap().answer = Arc::new(move |arrival| Box::new(answer(arrival).into_iter()));
    }

    /// What came since the last look. Call it once the client has ended: it waits for connections to close.
    pub fn take(&self) -> Vec<Arrival> {
        self.take_connections().into_iter().flatten().collect()
    }

    /// The same, as `METHOD TARGET`.
    pub fn lines(&self) -> Vec<String> {
        self.take().into_iter().map(|arrival| arrival.line).collect()
    }

    /// Not so much as a connection since the last look.
    #[track_caller]
    pub fn assert_untouched(&self) {
        let connections = self.take_connections();
        assert!(connections.is_empty(), "the server was reached: {connections:?}");
    }

    fn take_connections(&self) -> Vec<Vec<Arrival>> {
        let mut shared = self.shared.lock().unwrap();
        shared.accept();
        shared.connections.drain(..).map(|connection| connection.join().unwrap()).collect()
    }
}

impl Shared {
    fn accept(&mut self) {
        while let Ok((stream, _)) = self.listener.accept() {
            let (answer, tls) = (self.answer.clone(), self.tls.clone());
            self.connections.push(thread::spawn(move || {
                let mut arrivals = Vec::new();
                // A client that hangs up is one of the things to witness.
                let _ =
                    stream.set_nonblocking(false).and(stream.set_nodelay(true)).and_then(|()| match tls {
                        Some(tls) => serve(
                            StreamOwned::new(ServerConnection::new(tls).unwrap(), stream),
                            &answer,
                            &mut arrivals,
                        ),
                        None => serve(stream, &answer, &mut arrivals),
                    });
                arrivals
            }));
        }
    }
}

/// A whole response. Each of `headers` ends with CRLF.
pub fn response(status: &str, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    [format!("HTTP/1.1 {status}\r\n{headers}content-length: {}\r\n\r\n", body.len()).as_bytes(), body]
        .concat()
}

fn serve(stream: impl Read + Write, answer: &Answer, arrivals: &mut Vec<Arrival>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let line = read_line(&mut reader)?;
        arrivals.push(Arrival { line: line.trim_end_matches(" HTTP/1.1").into(), ..Arrival::default() });
        let arrival = arrivals.last_mut().unwrap();
        while let Some((name, value)) = read_line(&mut reader)?.split_once(':') {
            arrival.headers.push((name.to_lowercase(), value.trim().into()));
        }
        read_body(&mut reader, arrival)?;
        arrival.is_complete = true;
        for piece in answer(arrival) {
            reader.get_mut().write_all(&piece)?;
            reader.get_mut().flush()?;
            if piece.len() < 1024 {
                thread::sleep(PAUSE);
            }
        }
    }
}

fn read_body(reader: &mut impl BufRead, arrival: &mut Arrival) -> io::Result<()> {
    let is_chunked = arrival.header("transfer-encoding").is_some();
    loop {
        let length = match is_chunked {
            true => u64::from_str_radix(&read_line(reader)?, 16).unwrap(),
            false => arrival.header("content-length").map_or(0, |length| length.parse().unwrap()),
        };
        if reader.take(length).read_to_end(&mut arrival.body)? as u64 != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if is_chunked {
            read_line(reader)?;
        }
        if !is_chunked || length == 0 {
            return Ok(());
        }
    }
}

fn read_line(reader: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    reader.read_line(&mut line)?;
    line.strip_suffix("\r\n").map(Into::into).ok_or(io::ErrorKind::UnexpectedEof.into())
}
