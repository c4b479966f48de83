//! The real host: the contract's `host` interface, and WASI.

use std::time::{Duration, SystemTime};

use wasip2::clocks::monotonic_clock;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, IncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme,
};
use wasip2::io::streams::{OutputStream, StreamError};

use crate::bindings::cofferdam::provider::host;
use crate::bindings::wire;
use crate::http::{NoAnswer, Request, Response, split_origin};
use crate::{Failure, Host, Level, Result};

/// Large enough that a host call's cost vanishes, and small beside a guest's memory.
const PIECE: u32 = 256 << 10;

pub(crate) struct WasiHost;

impl Host for WasiHost {
    fn send(&self, request: &Request) -> Result<Response, NoAnswer> {
        let outgoing = outgoing(request)?;
        let body = if request.body.is_empty() { None } else { outgoing.body().ok() };
        let pending = outgoing_handler::handle(outgoing, None).map_err(no_answer)?;
        if let Some(body) = body {
            // A server may answer before it has read everything, so the answer decides, not the upload.
            let uploaded = body.write().is_ok_and(|stream| upload(&stream, &request.body).is_ok());
            if uploaded {
                OutgoingBody::finish(body, None).ok();
            }
        }
        pending.subscribe().block();
        match pending.get() {
            Some(Ok(answer)) => download(&answer.map_err(no_answer)?),
            _ => Err(NoAnswer::Lost("the host gave no answer".into())),
        }
    }

    fn sleep(&self, time: Duration) {
        monotonic_clock::subscribe_duration(time.as_nanos().try_into().unwrap_or(u64::MAX)).block();
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(wasip2::clocks::wall_clock::now().seconds)
    }

    fn random(&self, count: usize) -> Vec<u8> {
        wasip2::random::random::get_random_bytes(count as u64)
    }

    fn origins(&self) -> Vec<String> {
        host::origins()
    }

    fn directories(&self) -> Vec<String> {
        host::directories()
    }

    fn read_asset(&self, sha256: &str, sink: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let unreadable = |error| Failure::rejected(format!("the asset cannot be read: {error}"));
        let reader = host::open_asset(sha256).map_err(unreadable)?;
        loop {
            match reader.read(PIECE).map_err(unreadable)? {
                piece if piece.is_empty() => return Ok(()),
                piece => sink(&piece)?,
            }
        }
    }

    fn checkpoint(&self, object: wire::Object) -> Result<(), String> {
        host::checkpoint(&object)
    }

    fn log(&self, level: Level, message: &str) {
        host::log(level, message);
    }
}

fn outgoing(request: &Request) -> Result<OutgoingRequest, NoAnswer> {
    let invalid = |part: &str| NoAnswer::Refused(format!("its {part} is not valid"));
    let (origin, target) = split_origin(&request.url).ok_or_else(|| invalid("URL"))?;
    let (scheme, authority) = origin.split_once("://").ok_or_else(|| invalid("URL"))?;
    let mut headers: Vec<_> =
        request.headers.iter().map(|(name, value)| (name.clone(), value.clone().into_bytes())).collect();
    if !request.body.is_empty() || matches!(request.method.as_str(), "POST" | "PUT" | "PATCH") {
        headers.push(("content-length".into(), request.body.len().to_string().into_bytes()));
    }
    let headers = Fields::from_list(&headers)
        .map_err(|_| NoAnswer::Refused("one of its headers is malformed or reserved".into()))?;
    let outgoing = OutgoingRequest::new(headers);
    let method = match request.method.as_str() {
        "GET" => Method::Get,
        "HEAD" => Method::Head,
        "POST" => Method::Post,
        "PUT" => Method::Put,
        "PATCH" => Method::Patch,
        "DELETE" => Method::Delete,
        other => Method::Other(other.into()),
    };
    // A new request is a GET already.
    if !matches!(method, Method::Get) {
        outgoing.set_method(&method).map_err(|()| invalid("method"))?;
    }
    let scheme = if scheme.eq_ignore_ascii_case("http") { Scheme::Http } else { Scheme::Https };
    outgoing.set_scheme(Some(&scheme)).map_err(|()| invalid("scheme"))?;
    outgoing.set_authority(Some(authority)).map_err(|()| invalid("host"))?;
    let slash = if target.starts_with('/') { "" } else { "/" };
    outgoing.set_path_with_query(Some(&[slash, target].concat())).map_err(|()| invalid("path"))?;
    Ok(outgoing)
}

fn upload(stream: &OutputStream, mut bytes: &[u8]) -> Result<(), StreamError> {
    while !bytes.is_empty() {
        match usize::try_from(stream.check_write()?).unwrap_or(usize::MAX).min(bytes.len()) {
            0 => stream.subscribe().block(),
            room => {
                stream.write(&bytes[..room])?;
                bytes = &bytes[room..];
            }
        }
    }
    Ok(())
}

fn download(incoming: &IncomingResponse) -> Result<Response, NoAnswer> {
    let mut response = Response::new(incoming.status(), Vec::new());
    // Values that are not text, which nothing here could use, are left out.
    let entries = incoming.headers().entries().into_iter();
    response.headers =
        entries.filter_map(|(name, value)| Some((name, String::from_utf8(value).ok()?))).collect();
    let length = response.header("content-length").and_then(|length| length.parse::<usize>().ok());
    if response.status == 204 || length == Some(0) {
        return Ok(response);
    }
    let unreadable = |()| NoAnswer::Lost("the reply cannot be read".into());
    let body = incoming.consume().map_err(unreadable)?;
    let stream = body.stream().map_err(unreadable)?;
    // Read to the end, not to the stated length: the host may have scrubbed the body, and it reuses a
    // connection only after a whole exchange.
    loop {
        match stream.blocking_read(PIECE.into()) {
            Ok(piece) if response.body.is_empty() => response.body = piece,
            Ok(piece) => response.body.extend(piece),
            Err(StreamError::Closed) => return Ok(response),
            Err(StreamError::LastOperationFailed(error)) => {
                return Err(NoAnswer::Lost(format!("the reply was cut off ({})", error.to_debug_string())));
            }
        }
    }
}

/// Only what certainly comes before the request's first byte counts as not sent.
fn no_answer(code: ErrorCode) -> NoAnswer {
    use ErrorCode::*;
    match code {
        HttpRequestDenied | DestinationIpProhibited => NoAnswer::Refused("the grants do not allow it".into()),
        HttpRequestUriInvalid | HttpRequestUriTooLong | HttpRequestMethodInvalid => {
            NoAnswer::Refused("its method or URL is not valid".into())
        }
        TlsCertificateError => NoAnswer::Refused("the server's certificate is not trusted".into()),
        DnsTimeout | DnsError(_) | DestinationNotFound => {
            NoAnswer::Unreachable("the host name did not resolve".into())
        }
        ConnectionRefused => {
            NoAnswer::Unreachable("the connection was refused; check that the server is running".into())
        }
        ConnectionTimeout | DestinationUnavailable | DestinationIpUnroutable | ConnectionLimitReached => {
            NoAnswer::Unreachable("no connection could be made".into())
        }
        ConnectionTerminated | HttpResponseIncomplete => {
            NoAnswer::Interrupted("the server closed the connection".into())
        }
        ConnectionReadTimeout | ConnectionWriteTimeout | HttpResponseTimeout => {
            NoAnswer::Lost("the server did not answer in time".into())
        }
        InternalError(Some(reason)) => NoAnswer::Lost(reason),
        other => NoAnswer::Lost(format!("{other:?}")),
    }
}
