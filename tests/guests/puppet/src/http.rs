//! Requests, each part of which reaches the host exactly as the script wrote it.

use std::cell::RefCell;

use serde_json::Value;
use wasip2::clocks::monotonic_clock;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, FutureIncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme};
use wasip2::io::poll::poll;
use wasip2::io::streams::StreamError;

use crate::steps::{Seen, text, why};

/// Long enough for the start of an upload to reach a loopback server.
const LINGER_NANOSECONDS: u64 = 200_000_000;

thread_local! {
    static KEPT: RefCell<Vec<(FutureIncomingResponse, OutgoingBody)>> = RefCell::default();
}

pub fn request(step: &Value) -> Seen {
    let headers = Fields::new();
    for (name, value) in step["headers"].as_object().into_iter().flatten() {
        // Whether this or the gate turns a header down, the request is still worth a try.
        let _ = headers.append(name, value.as_str().unwrap_or_default().as_bytes());
    }
    let request = OutgoingRequest::new(headers);
    let scheme = match text(step, "scheme") {
        "http" => Scheme::Http,
        "https" => Scheme::Https,
        other => Scheme::Other(other.into()),
    };
    request.set_method(&Method::Other(text(step, "method").into())).map_err(|()| "bad method")?;
    request.set_scheme(Some(&scheme)).map_err(|()| "bad scheme")?;
    request.set_authority(step["authority"].as_str()).map_err(|()| "bad authority")?;
    request.set_path_with_query(Some(text(step, "path"))).map_err(|()| "bad path")?;
    let body = step["body"].is_string().then(|| request.body().unwrap());
    let pending = outgoing_handler::handle(request, None).map_err(why)?;
    if let Some(body) = body {
        let _ = body.write().unwrap().blocking_write_and_flush(text(step, "body").as_bytes());
        let linger =
            || poll(&[&pending.subscribe(), &monotonic_clock::subscribe_duration(LINGER_NANOSECONDS)]);
        match text(step, "upload") {
            "drop" => drop((linger(), body)),
            "keep" | "hoard" => {
                if step["upload"] == "keep" {
                    linger();
                }
                KEPT.with_borrow_mut(|kept| kept.push((pending, body)));
                return Ok(String::new());
            }
            _ => _ = OutgoingBody::finish(body, None),
        }
    }
    receive(&pending)
}

/// Finishes an upload that an earlier step left open.
pub fn resume() -> Seen {
    let (pending, body) = KEPT.with_borrow_mut(Vec::pop).ok_or("nothing was kept")?;
    OutgoingBody::finish(body, None).map_err(why)?;
    receive(&pending)
}

fn receive(pending: &FutureIncomingResponse) -> Seen {
    pending.subscribe().block();
    let response = pending.get().unwrap().unwrap().map_err(why)?;
    let mut seen = format!("{}\n", response.status()).into_bytes();
    for (name, value) in response.headers().entries() {
        seen.extend([name.as_bytes(), b": ", &value, b"\n"].concat());
    }
    let body = response.consume().unwrap();
    let stream = body.stream().unwrap();
    loop {
        match stream.blocking_read(1 << 20) {
            Ok(piece) => seen.extend(piece),
            Err(error) => {
                if !matches!(error, StreamError::Closed) {
                    seen.extend(b" (cut off)");
                }
                return Ok(String::from_utf8_lossy(&seen).into_owned());
            }
        }
    }
}
