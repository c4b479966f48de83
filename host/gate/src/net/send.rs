//! Sends an authorised request.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use cofferdam_model::FailureKind;
use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use http_body::Body as _;
use hyper::body::Incoming;

use super::download::Download;
use super::exchange::{Exchange, Link, Waiter, WriteProgress};
use super::upload::Upload;
use super::{Body, BodyError, Fault, SendError};
use crate::audit::Entry;
use crate::credentials::{self, Proof};
use crate::lease::Ticket;
use crate::policy::authorise::{Authorised, Checked};
use crate::policy::form::{FormWatch, OVERRIDE};
use crate::policy::headers;
use crate::policy::refusal::Refusal;

/// `length` is what the guest declared for `body`.
pub(crate) async fn send(
    ticket: Ticket,
    request: Authorised,
    length: Option<u64>,
    body: Body,
) -> Result<Response<Body>, SendError> {
    let request = request.into_checked();
    let grant = request.grant;
    let (response, uploading) =
        obtain(&ticket, request, length, body).await.map_err(|fault| ticket.record(fault))?;
    let (head, incoming) = response.into_parts();
    let scrubber = ticket.permit().credentials.scrubber();
    if scrubber.is_some() && !incoming.is_end_stream() && headers::is_compressed(&head.headers) {
        let why = "the server compressed its response unasked, so it cannot be checked for credentials";
        return Err(ticket.record(Fault::broken(FailureKind::Rejected, &BodyError(why.into()))));
    }
    // Built afresh, since the reason phrase in the extensions is not scrubbed.
    let mut response = Response::new(());
    (*response.status_mut(), *response.headers_mut()) = (head.status, head.headers);
    headers::clean_response(response.headers_mut(), &ticket.permit().http[grant]);
    if let Some(scrubber) = &scrubber {
        scrubber.headers(response.headers_mut());
    }
    if uploading {
        tokio::spawn(finish_upload(ticket.exchange.clone()));
    }
    let body = Download::start(ticket, grant, incoming, scrubber, uploading).await;
    Ok(response.map(|()| body))
}

/// Gets the head of a response, and tells whether it came before the end of the upload.
async fn obtain(
    ticket: &Ticket,
    checked: Checked,
    length: Option<u64>,
    body: Body,
) -> Result<(Response<Incoming>, bool), Fault> {
    let Checked { grant, origin, method, target, mut headers, is_read, may_have_body } = checked;
    let (permit, exchange) = (ticket.permit(), &ticket.exchange);
    let route = &permit.routes[grant];
    let upload = exchange.guard(Upload::gather(body, length, FormWatch::of(&method, &headers))).await?;
    let upload = upload.map_err(|error| broken(FailureKind::Rejected, &error))?;
    if !may_have_body && !upload.is_end_stream() {
        return Err(Refusal::Malformed("a GET or HEAD with a body must declare its content-length").into());
    }
    // Some servers refuse a POST without a length, even an empty one.
    if upload.is_end_stream() && matches!(method, Method::POST | Method::PUT | Method::PATCH) {
        headers.insert(header::CONTENT_LENGTH, HeaderValue::from_static("0"));
    }
    while let Some(until) = route.pool.paused_until(&origin) {
        exchange.guard(Box::pin(tokio::time::sleep_until(until.into()))).await?;
    }
    let proof = exchange.guard(credentials::proof(permit, ticket.call(), grant, is_read)).await?;
    let proof = proof.map_err(Fault::Credential)?;
    let identity = match &proof {
        Some(Proof::Certificate(identity)) => Some(identity),
        _ => None,
    };
    if permit.credentials.scrubber().is_some() {
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    }
    let progress = upload.progress();
    let mut request = Request::new(upload);
    (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) = (method, target, headers);

    let mut spare = if is_read { copy(&request) } else { None };
    let mut pooled = route.pool.take(&origin, identity, spare.is_some());
    let announce = || exchange.audit(Entry::announce).unwrap_or(Ok(()));
    let response = loop {
        let reused = pooled.is_some();
        let link = match pooled.take() {
            Some(link) => announce().map(|()| link)?,
            // Boxed, so that the rare handshake does not enlarge every request's future.
            None => exchange.guard(Box::pin(route.connect(&origin, identity, announce))).await??,
        };
        link.address(&mut request)?;
        if let Some(Proof::Header(name, value)) = proof.clone() {
            request.headers_mut().insert(name, value);
        }
        let mut error = match attempt(exchange, link, request, is_read).await? {
            Ok(response) => break response,
            Err(error) => error,
        };
        // A server may close an idle connection at any moment. Only what is harmless goes again.
        let unsent = error.take_message();
        let kind = if is_read || unsent.is_some() { FailureKind::Transient } else { FailureKind::Uncertain };
        match unsent.or(spare.take()) {
            Some(again) if reused => request = again,
            _ => return Err(broken(kind, &error.into_error())),
        }
    };
    exchange.audit(|entry| entry.answered(response.status()));
    route.pool.heed(&origin, &response);
    if let Some(used) = proof.as_ref().filter(|_| response.status() == StatusCode::UNAUTHORIZED) {
        permit.credentials.turned_down(grant, is_read, used);
    }
    let unusable = |why: &str| Err(Fault::broken(FailureKind::Rejected, &BodyError(why.into())));
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        return unusable("the server switched protocols");
    }
    Ok((response, progress.strong_count() > 0))
}

/// A body that was stopped for what it holds is a refusal, not a fault of the network.
fn broken(kind: FailureKind, cause: &dyn std::error::Error) -> Fault {
    match Fault::broken(kind, cause) {
        Fault::Transport { detail, .. } if detail == OVERRIDE => Refusal::Malformed(OVERRIDE).into(),
        fault => fault,
    }
}

fn copy(request: &Request<Upload>) -> Option<Request<Upload>> {
    let mut copy = Request::new(request.body().copy()?);
    *copy.method_mut() = request.method().clone();
    *copy.uri_mut() = request.uri().clone();
    *copy.headers_mut() = request.headers().clone();
    Some(copy)
}

type Attempt = Result<Response<Incoming>, hyper::client::conn::TrySendError<Request<Upload>>>;

async fn attempt(
    exchange: &Exchange,
    mut link: Link,
    request: Request<Upload>,
    is_read: bool,
) -> Result<Attempt, Fault> {
    let mut response = pin!(link.sender.try_send_request(request));
    exchange.state()?.link = Some(link);
    poll_fn(|cx| {
        exchange.poll(Waiter::Caller, cx, |state, cx| {
            if let Some(link) = &mut state.link {
                let _ = link.drive(cx);
            }
            let polled = response.as_mut().poll(cx);
            if !is_read {
                state.write = match &polled {
                    Poll::Ready(Ok(_)) => WriteProgress::Answered,
                    Poll::Ready(Err(error)) if error.message().is_some() => WriteProgress::Unsent,
                    _ => WriteProgress::Sent,
                };
            }
            polled
        })
    })
    .await
}

/// Keeps an upload moving after an early response, while the guest is writing and not reading.
async fn finish_upload(exchange: Arc<Exchange>) {
    let _ = poll_fn(|cx| {
        exchange.poll(Waiter::Uploader, cx, |state, cx| {
            state.link.as_mut().map_or(Poll::Ready(()), |link| link.drive(cx))
        })
    })
    .await;
}
