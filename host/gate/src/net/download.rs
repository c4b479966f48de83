//! A response's body on its way in.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use cofferdam_model::FailureKind;
use http_body::{Body as _, Frame};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;

use super::exchange::Waiter;
use super::upload::append;
use super::{Body, BodyError, Fault, SMALL_BODY};
use crate::lease::Ticket;
use crate::policy::scrub::{ScrubStream, Scrubber};

/// The body as the server sends it, without trailers. It gives the connection back at its end.
struct Source {
    ticket: Ticket,
    grant: usize,
    incoming: Incoming,
    /// A task drives the connection, which is then not used again.
    driven_elsewhere: bool,
}

impl Source {
    fn poll_data(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>, BodyError>> {
        let Source { ticket, grant, incoming, driven_elsewhere } = self;
        let polled = ticket.exchange.poll(Waiter::Caller, cx, |state, cx| {
            let mut drive_first = false;
            while !incoming.is_end_stream() {
                if let Some(link) = state.link.as_mut().filter(|_| drive_first && !*driven_elsewhere) {
                    let _ = link.drive(cx);
                }
                match Pin::new(&mut *incoming).poll_frame(cx) {
                    Poll::Pending if drive_first => return Poll::Pending,
                    Poll::Pending => drive_first = true,
                    Poll::Ready(None) => break,
                    Poll::Ready(Some(frame)) => {
                        if let Ok(data) = frame?.into_data() {
                            return Poll::Ready(Ok(Some(data)));
                        }
                    }
                }
            }
            if let Some(link) = state.link.take_if(|_| !*driven_elsewhere) {
                ticket.permit().routes[*grant].pool.put(link);
            }
            Poll::Ready(Ok::<_, hyper::Error>(None))
        });
        let data = ready!(polled)
            .and_then(|data| data.map_err(|error| Fault::broken(FailureKind::Transient, &error)));
        ticket.exchange.audit(|entry| match &data {
            Ok(Some(data)) => entry.received(data.len()),
            Ok(None) => entry.completed(),
            Err(_) => {}
        });
        Poll::Ready(data.map_err(|fault| BodyError(ticket.record(fault).to_string())))
    }
}

/// A body that is still arriving.
pub(super) struct Download {
    /// What arrived with the head, and the error that followed it, if any.
    start: Bytes,
    error: Option<BodyError>,
    /// None after the end.
    source: Option<Source>,
    scrub: Option<ScrubStream>,
}

impl Download {
    /// Takes what has arrived already, without waiting. That is usually all of it, and then the
    /// connection is free before the guest reads a byte.
    pub async fn start(
        ticket: Ticket,
        grant: usize,
        incoming: Incoming,
        scrubber: Option<Arc<Scrubber>>,
        driven_elsewhere: bool,
    ) -> Body {
        let mut source = Source { ticket, grant, incoming, driven_elsewhere };
        let (mut start, mut error) = (Bytes::new(), None);
        while start.len() <= SMALL_BODY && error.is_none() {
            match poll_fn(|cx| Poll::Ready(source.poll_data(cx))).await {
                Poll::Pending => break,
                Poll::Ready(Ok(Some(data))) => append(&mut start, data),
                Poll::Ready(Ok(None)) => {
                    let whole = if let Some(scrubber) = scrubber { scrubber.whole(start) } else { start };
                    return Full::new(whole).map_err(|never| match never {}).boxed_unsync();
                }
                Poll::Ready(Err(failed)) => error = Some(failed),
            }
        }
        let source = error.is_none().then_some(source);
        Download { start, error, source, scrub: scrubber.map(ScrubStream::new) }.boxed_unsync()
    }

    /// Scrubbed bytes, which may be none yet. Bytes held back at an error are never released.
    fn poll_scrubbed(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Bytes, BodyError>>> {
        let next = match &mut self.source {
            _ if !self.start.is_empty() => Ok(Some(std::mem::take(&mut self.start))),
            Some(source) => ready!(source.poll_data(cx)),
            None => return Poll::Ready(self.error.take().map(Err)),
        };
        // A long stream may echo a token that was issued after it began.
        if let Some((scrub, source)) = self.scrub.as_mut().zip(self.source.as_ref())
            && let Some(latest) = source.ticket.permit().credentials.scrubber()
        {
            scrub.update(latest);
        }
        if !matches!(next, Ok(Some(_))) {
            self.source = None;
        }
        Poll::Ready(Some(next.map(|data| match (&mut self.scrub, data) {
            (Some(scrub), Some(data)) => scrub.push(&data),
            (Some(scrub), None) => scrub.finish(),
            (None, data) => data.unwrap_or_default(),
        })))
    }
}

impl http_body::Body for Download {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        loop {
            match ready!(self.poll_scrubbed(cx)) {
                Some(Ok(data)) if data.is_empty() => {}
                other => return Poll::Ready(other.map(|data| data.map(Frame::data))),
            }
        }
    }
}
