//! Runs the example API, or sends it one request.

use std::error::Error;
use std::io::Write;
use std::net::SocketAddr;
use std::process::ExitCode;

use example_api::{Api, Connection, Options};

const USAGE: &str = "usage: example-api serve [PORT]
       example-api send URL METHOD PATH [JSON]

`serve` listens on 127.0.0.1, on any free port unless one is given, and prints its URL.
`send` sends one request to that URL, prints the reply, and fails unless it is a success.
If API_TOKEN is set, `serve` requires it as a bearer token and `send` supplies it.";

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()).collect();
    let token = std::env::var("API_TOKEN").ok();
    let result = match *arguments.iter().map(String::as_str).collect::<Vec<_>>() {
        ["serve"] => serve("0", token),
        ["serve", port] => serve(port, token),
        ["send", url, method, path] => send(url, method, path, "", token),
        ["send", url, method, path, body] => send(url, method, path, body, token),
        _ => Err(USAGE.into()),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn serve(port: &str, token: Option<String>) -> Result<(), Box<dyn Error>> {
    let port = port.parse().map_err(|_| format!("{port:?} is not a port; give a number up to 65535"))?;
    let api = Api::start(Options { port, token, record: false })
        .map_err(|error| format!("cannot listen on port {port}: {error}"))?;
    writeln!(std::io::stdout(), "{}", api.url())?;
    loop {
        std::thread::park();
    }
}

#[tokio::main(flavor = "current_thread")]
async fn send(
    url: &str,
    method: &str,
    path: &str,
    body: &str,
    token: Option<String>,
) -> Result<(), Box<dyn Error>> {
    let address = url
        .strip_prefix("http://")
        .and_then(|address| address.parse::<SocketAddr>().ok())
        .filter(|address| address.ip().is_loopback())
        .ok_or_else(|| format!("{url:?} is not a URL like http://127.0.0.1:8080"))?;
    let mut connection = Connection::open(address, token.as_deref())
        .await
        .map_err(|error| format!("cannot connect to {url}: {error}"))?;
    let (status, reply) = connection.send(method.parse()?, path, body).await?;
    writeln!(std::io::stdout(), "{}", String::from_utf8_lossy(&reply))?;
    if status.is_success() { Ok(()) } else { Err(format!("{method} {path} got {status}").into()) }
}
