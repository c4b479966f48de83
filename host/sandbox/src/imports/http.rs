//! `wasi:http`'s `handle` and `future-incoming-response`, which lead to the gate.
//!
//! Wasmtime's own spawn two tasks for each request. The rest of `wasi:http` is wasmtime's.

use std::sync::{Arc, LazyLock};
use std::task::Poll;

use cofferdam_gate::{Body, Call, Denial, SendError};
use http::header::CONTENT_LENGTH;
use http_body_util::BodyExt;
use wasmtime::component::{Linker, Resource, ResourceType};
use wasmtime::{Result, StoreContextMut, bail};
use wasmtime_wasi_http::p2::bindings::http::types::{
    ErrorCode, HostOutgoingRequest as Setters, Method, Scheme,
};
use wasmtime_wasi_http::p2::body::HostIncomingBody;
use wasmtime_wasi_http::p2::types::{HostIncomingResponse, HostOutgoingRequest};
use wasmtime_wasi_http::{
    DEFAULT_FORBIDDEN_HEADERS, Error, FieldMap, ForbiddenHeaderFilter, RequestOptions, WasiBody,
    WasiHttpHooks, WasiHttpView,
};

use super::traffic::{Answer, Reply};
use super::upload::Upload;
use super::{Host, WASI_VERSION};

/// The longest method, authority or path. Wasmtime would hold one of any length for each handle.
const LONGEST_PART: usize = 32 << 10;
/// With the limit on handles, these bound what unsent bodies can pin in the host.
const BODY_CHUNK_BYTES: usize = 64 << 10;
const BODY_CHUNKS: usize = 2;

type Store<'a> = StoreContextMut<'a, Host>;
type Taken = Option<Result<Result<Resource<HostIncomingResponse>, ErrorCode>, ()>>;

pub(super) fn add_to_linker(linker: &mut Linker<Host>) -> Result<()> {
    let mut types = linker.instance(&format!("wasi:http/types@{WASI_VERSION}"))?;
    types.resource("future-incoming-response", ResourceType::host::<Reply>(), |mut store, rep| {
        store.data_mut().table.delete(Resource::<Reply>::new_own(rep))?;
        Ok(())
    })?;
    types.func_wrap(
        "[method]future-incoming-response.subscribe",
        |mut store: Store, (reply,): (Resource<Reply>,)| {
            Ok((wasmtime_wasi::p2::subscribe(store.data_mut().http().table, reply)?,))
        },
    )?;
    types.func_wrap("[method]future-incoming-response.get", |mut store: Store, (reply,)| {
        Ok((store.data_mut().take_answer(reply)?,))
    })?;
    types.func_wrap(
        "[method]outgoing-request.set-method",
        |mut store: Store, (request, method): (_, Method)| {
            let fits = !matches!(&method, Method::Other(name) if name.len() > LONGEST_PART);
            Ok((if fits { store.data_mut().http().set_method(request, method)? } else { Err(()) },))
        },
    )?;
    types.func_wrap("[method]outgoing-request.set-authority", |mut store: Store, (request, text)| {
        Ok((if fits(&text) { store.data_mut().http().set_authority(request, text)? } else { Err(()) },))
    })?;
    types.func_wrap(
        "[method]outgoing-request.set-path-with-query",
        |mut store: Store, (request, text)| {
            Ok((if fits(&text) {
                store.data_mut().http().set_path_with_query(request, text)?
            } else {
                Err(())
            },))
        },
    )?;
    let mut handler = linker.instance(&format!("wasi:http/outgoing-handler@{WASI_VERSION}"))?;
    handler.func_wrap("handle", |mut store: Store, (request, options)| {
        Ok((store.data_mut().handle(request, options)?,))
    })
}

fn fits(part: &Option<String>) -> bool {
    part.as_ref().is_none_or(|text| text.len() <= LONGEST_PART)
}

impl Host {
    fn handle(
        &mut self,
        request: Resource<HostOutgoingRequest>,
        options: Option<Resource<RequestOptions>>,
    ) -> Result<Result<Resource<Reply>, ErrorCode>> {
        let options = options.map(|options| self.table.delete(options)).transpose()?.unwrap_or_default();
        let request = self.table.delete(request)?;
        let Some(permit) = &self.permit else {
            self.deny_request(&request, "no request is allowed before a provider is configured")?;
            bail!("it made a request, which is never allowed there")
        };
        let (head, length) = match head(&request) {
            Ok(parts) => parts,
            Err((code, reason)) => return self.deny_request(&request, reason).map(|()| Err(code)),
        };
        let scope = &mut self.scope;
        let lease = scope.lease.get_or_insert_with(|| {
            permit.lease(scope.capability, Call { name: scope.name, address: scope.address.clone() })
        });
        let mut outgoing = head.map(|()| match request.body {
            Some(body) => Upload { body, remaining: length, tether: self.tether.clone() }.boxed_unsync(),
            None => Body::default(),
        });
        *outgoing.headers_mut() = request.headers.into();
        let sending = lease.send(outgoing);
        let reply = self.traffic.add(
            self.tether.clone(),
            match options.first_byte_timeout {
                None => Box::pin(async { sending.await.map_err(error_code) }),
                Some(limit) => Box::pin(async move {
                    let sent = tokio::time::timeout(limit, sending).await;
                    sent.map_err(|_| ErrorCode::ConnectionReadTimeout)?.map_err(error_code)
                }),
            },
        );
        Ok(Ok(self.table.push(reply)?))
    }

    /// Leaves out the user name and the query, which may hold secrets.
    fn deny_request(&mut self, request: &HostOutgoingRequest, reason: &'static str) -> Result<()> {
        let method: Result<http::Method, _> = request.method.clone().try_into();
        let method = method.as_ref().map_or("?", http::Method::as_str);
        let host = request.authority.as_deref().and_then(|authority| authority.rsplit('@').next());
        let origin = format!("{}://{}", scheme(request), host.unwrap_or_default());
        let path = path_with_query(request).split(['?', '#']).next().unwrap_or_default();
        let denial = Denial { kind: "request", method, origin: Some(&origin), path, reason };
        self.deny(&format!("send {method} {origin}{path}"), denial)
    }

    fn take_answer(&mut self, reply: Resource<Reply>) -> Result<Taken> {
        self.make_room_for_handles();
        let answer: Answer = match self.table.get(&reply)?.take() {
            Poll::Pending => return Ok(None),
            Poll::Ready(None) => return Ok(Some(Err(()))),
            Poll::Ready(Some(answer)) => answer,
        };
        let (head, body) = match answer {
            Ok(response) => response.into_parts(),
            Err(code) => return Ok(Some(Ok(Err(code)))),
        };
        let tether = self.tether.clone();
        let body = body.map_err(move |_| {
            let _held_as_long_as_the_body = &tether;
            Error::HttpResponseIncomplete
        });
        let response = HostIncomingResponse {
            status: head.status.as_u16(),
            headers: FieldMap::new_immutable(&mut self.hooks, head.headers),
            body: Some(HostIncomingBody::new(body.boxed_unsync())),
        };
        Ok(Some(Ok(Ok(self.table.push(response)?))))
    }
}

fn scheme(request: &HostOutgoingRequest) -> &str {
    match &request.scheme {
        Some(Scheme::Http) => "http",
        Some(Scheme::Https) | None => "https",
        Some(Scheme::Other(scheme)) => scheme,
    }
}

fn path_with_query(request: &HostOutgoingRequest) -> &str {
    request.path_with_query.as_deref().filter(|path| !path.is_empty()).unwrap_or("/")
}

/// What the guest is told, and what the user is.
type Flaw = (ErrorCode, &'static str);

/// The method, URL and declared length as the guest wrote them. Judging them is the gate's job.
fn head(request: &HostOutgoingRequest) -> Result<(http::Request<()>, Option<u64>), Flaw> {
    let mut head = http::Request::new(());
    *head.uri_mut() = (http::Uri::builder().scheme(scheme(request)))
        .authority(request.authority.as_deref().unwrap_or_default())
        .path_and_query(path_with_query(request))
        .build()
        .map_err(|_| (ErrorCode::HttpRequestUriInvalid, "its URL is not valid"))?;
    *head.method_mut() = (request.method.clone().try_into())
        .map_err(|_| (ErrorCode::HttpRequestMethodInvalid, "its method is not valid"))?;
    let length = request.headers.get(CONTENT_LENGTH).map(|length| length.to_str().ok()?.parse::<u64>().ok());
    match length {
        Some(None) => Err((ErrorCode::HttpRequestBodySize(None), "its Content-Length is not a number")),
        Some(Some(1..)) if request.body.is_none() => {
            Err((ErrorCode::HttpRequestBodySize(Some(0)), "it has a Content-Length but no body"))
        }
        _ => Ok((head, length.flatten())),
    }
}

fn error_code(error: SendError) -> ErrorCode {
    match error {
        SendError::Refused => ErrorCode::HttpRequestDenied,
        SendError::Credential => ErrorCode::ConfigurationError,
        SendError::Dns => ErrorCode::DestinationNotFound,
        SendError::Connect => ErrorCode::ConnectionRefused,
        SendError::Tls => ErrorCode::TlsProtocolError,
        SendError::Broken | SendError::Cancelled => ErrorCode::ConnectionTerminated,
    }
}

/// Settings for the parts of `wasi:http` that are wasmtime's.
pub(super) struct Hooks;

type Boxed<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

impl WasiHttpHooks for Hooks {
    fn is_forbidden_header(&mut self, name: &http::HeaderName) -> bool {
        static FORBIDDEN: [http::HeaderName; 9] = DEFAULT_FORBIDDEN_HEADERS;
        FORBIDDEN.contains(name)
    }

    fn forbidden_header_filter(&mut self) -> ForbiddenHeaderFilter {
        static FILTER: LazyLock<ForbiddenHeaderFilter> =
            LazyLock::new(|| Arc::new(|name| Hooks.is_forbidden_header(name)));
        FILTER.clone()
    }

    /// Only wasmtime's `handle` calls this, and that is replaced. It refuses, so that there is no
    /// second way out.
    fn send_request(
        &mut self,
        _: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Boxed<()>,
    ) -> Boxed<(http::Response<WasiBody>, Boxed<()>)> {
        Box::new(async { Err(Error::HttpRequestDenied) })
    }

    fn p2_outgoing_body_buffer_chunks(&mut self) -> usize {
        BODY_CHUNKS
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        BODY_CHUNK_BYTES
    }
}
