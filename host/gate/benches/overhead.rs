//! Times loopback GETs through the gate, beside the same requests on a bare hyper connection.
//!
//! Client and server share one thread, so the difference is CPU time and not scheduling.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use cofferdam_gate::{Body, Call, Capability, Files, Gate, GateOptions, Grants};
use cofferdam_model::{SourceFile, Value};
use http::{Request, Uri};
use http_body_util::{BodyExt, Empty};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

/// Many short rounds, so that the fastest of them was not interrupted by another process.
const ROUNDS: usize = 300;
const REQUESTS: u32 = 50;
/// What the gate may add to a request, in microseconds.
const BUDGET: f64 = 20.0;
const TOKEN: &str = "3f786850e387550fdab836ed7e6dc881de23001b";

type Failed = Box<dyn std::error::Error>;

async fn serve(listener: TcpListener) {
    let body = r#"{"id":12,"name":"platform","description":"Runs the things","members":[1,2,3]}"#.repeat(4);
    let reply = format!(
        "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    while let Ok((mut stream, _)) = listener.accept().await {
        let reply = reply.clone();
        tokio::spawn(async move {
            let mut request = [0; 4096];
            while stream.read(&mut request).await? > 0 {
                stream.write_all(reply.as_bytes()).await?;
            }
            std::io::Result::Ok(())
        });
    }
}

async fn microseconds(mut request: impl AsyncFnMut() -> Result<Bytes, Failed>) -> Result<f64, Failed> {
    let start = Instant::now();
    for _ in 0..REQUESTS {
        std::hint::black_box(request().await?);
    }
    Ok(start.elapsed().as_secs_f64() * 1e6 / f64::from(REQUESTS))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Failed> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(serve(listener));

    let text = format!(
        r#"grant "rest" {{
          source = "builtin:rest"
          http "http://{address}" {{
            paths = ["/version", "/users/**", "/teams/**"]
            credential {{ bearer = env("TOKEN") }}
          }}
        }}"#
    );
    let folder = tempfile::tempdir()?;
    let grants = Grants::read(&text.parse()?, &SourceFile::new("grants.hcl", text.as_str()), folder.path())
        .map_err(|errors| format!("{errors:?}"))?;
    let permit = |audit| -> Result<_, Failed> {
        let options =
            GateOptions { environment: Arc::new(|_| Some(TOKEN.into())), audit, ..GateOptions::default() };
        options.secrets.learn(&Value::from("a sensitive input").secret());
        let gate =
            Gate::new(grants.clone(), "default", Arc::new(Files::open(folder.path(), Vec::new())?), options)?;
        Ok(gate.permit(&"rest".parse()?, &"builtin:rest".parse()?, "")?)
    };
    let log = std::fs::File::options().create(true).append(true).open(folder.path().join("audit.jsonl"))?;
    let mut cases = [
        ("with a credential and scrubbing", permit(None)?, f64::MAX),
        ("and with the audit log in a file", permit(Some(Box::new(log)))?, f64::MAX),
    ];
    let call = Call { name: "read", address: Some("rest_object.team".parse()?) };
    let url: Uri = format!("http://{address}/teams/12").parse()?;

    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let (host, bearer) = (address.to_string(), format!("Bearer {TOKEN}"));

    let mut bare = f64::MAX;
    for _ in 0..ROUNDS {
        let direct = async || {
            let request = Request::get("/teams/12").header("accept", "application/json");
            let request = request.header("host", &host).header("authorization", &bearer);
            sender.ready().await?;
            Ok(sender.send_request(request.body(Empty::<Bytes>::new())?).await?.collect().await?.to_bytes())
        };
        bare = bare.min(microseconds(direct).await?);
        for (_, permit, fastest) in &mut cases {
            let through_gate = async || {
                let lease = permit.lease(Capability::Read, call.clone());
                let request = Request::get(url.clone()).header("accept", "application/json");
                Ok(lease.send(request.body(Body::default())?).await?.collect().await?.to_bytes())
            };
            *fastest = fastest.min(microseconds(through_gate).await?);
        }
    }
    println!("A loopback request takes {bare:.1} us without the gate. The gate adds:");
    for (name, _, gated) in &cases {
        println!("  {:>5.1} us {name}", gated - bare);
    }
    if cases.iter().any(|(_, _, gated)| gated - bare >= BUDGET) {
        return Err(format!("the gate must add under {BUDGET} us").into());
    }
    Ok(())
}
