//! A request's body on its way out.

use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};

use bytes::{Bytes, BytesMut};
use http::HeaderMap;
use http_body::{Body as _, Frame, SizeHint};

use super::{Body, BodyError, SMALL_BODY};
use crate::policy::form::{FormWatch, OVERRIDE};
use crate::policy::refusal::Refusal;

/// The length that a guest promises for a body.
pub(crate) fn declared_length(headers: &HeaderMap, body: &Body) -> Result<Option<u64>, Refusal> {
    let mut length = if body.is_end_stream() { Some(0) } else { body.size_hint().exact() };
    for value in headers.get_all(http::header::CONTENT_LENGTH) {
        let stated = value.to_str().ok().and_then(|text| text.parse().ok());
        if stated.is_none() || length.is_some_and(|length| Some(length) != stated) {
            return Err(Refusal::Malformed("its content-length is not the length of its body"));
        }
        length = stated;
    }
    Ok(length)
}

/// Adds `more` to `gathered`, without a copy if it is the first.
pub(super) fn append(gathered: &mut Bytes, more: Bytes) {
    if gathered.is_empty() {
        *gathered = more;
    } else if !more.is_empty() {
        let mut both = BytesMut::from(std::mem::take(gathered));
        both.extend_from_slice(&more);
        *gathered = both.freeze();
    }
}

/// A body whose start has been read already. Trailers are left out, since they are unchecked headers.
pub(super) struct Upload {
    start: Bytes,
    rest: Option<Rest>,
}

struct Rest {
    body: Body,
    remaining: Option<u64>,
    form: Option<FormWatch>,
    /// Dropped when the connection has taken the last of the body.
    unfinished: Option<Arc<()>>,
}

impl Rest {
    fn poll_data(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>, BodyError>> {
        let mismatch = || BodyError("the request's body does not have the length that it declared".into());
        while self.remaining != Some(0) {
            let Some(frame) = ready!(Pin::new(&mut self.body).poll_frame(cx)) else {
                return Poll::Ready(if self.remaining.is_some() { Err(mismatch()) } else { Ok(None) });
            };
            if let Some(data) = frame?.into_data().ok().filter(|data| !data.is_empty()) {
                if let Some(remaining) = &mut self.remaining {
                    *remaining = remaining.checked_sub(data.len() as u64).ok_or_else(mismatch)?;
                }
                // The piece is withheld, so a server never has the field's value or a whole body.
                if self.form.as_mut().is_some_and(|form| form.finds_override(&data)) {
                    return Poll::Ready(Err(BodyError(OVERRIDE.into())));
                }
                return Poll::Ready(Ok(Some(data)));
            }
        }
        Poll::Ready(Ok(None))
    }
}

impl Upload {
    pub fn whole(body: Bytes) -> Upload {
        Upload { start: body, rest: None }
    }

    /// Waits for a small body to end, so that it leaves with its head, or not at all if it fails.
    pub async fn gather(
        body: Body,
        length: Option<u64>,
        form: Option<FormWatch>,
    ) -> Result<Upload, BodyError> {
        let mut rest = Rest { body, remaining: length, form, unfinished: None };
        let mut start = Bytes::new();
        while start.len() <= SMALL_BODY {
            match std::future::poll_fn(|cx| rest.poll_data(cx)).await? {
                Some(data) => append(&mut start, data),
                None => return Ok(Upload { start, rest: None }),
            }
        }
        Ok(Upload { start, rest: Some(Rest { unfinished: Some(Arc::new(())), ..rest }) })
    }

    /// The same body again, if all of it is here.
    pub fn copy(&self) -> Option<Upload> {
        self.rest.is_none().then(|| Upload { start: self.start.clone(), rest: None })
    }

    /// Can be upgraded for as long as the guest has more to send.
    pub fn progress(&self) -> Weak<()> {
        self.rest.as_ref().and_then(|rest| rest.unfinished.as_ref()).map(Arc::downgrade).unwrap_or_default()
    }
}

impl http_body::Body for Upload {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        if !self.start.is_empty() {
            return Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut self.start)))));
        }
        let Some(rest) = &mut self.rest else { return Poll::Ready(None) };
        rest.poll_data(cx).map(|data| data.map(|data| data.map(Frame::data)).transpose())
    }

    fn is_end_stream(&self) -> bool {
        self.size_hint().exact() == Some(0)
    }

    fn size_hint(&self) -> SizeHint {
        let remaining = self.rest.as_ref().map_or(Some(0), |rest| rest.remaining);
        remaining
            .map_or_else(SizeHint::new, |remaining| SizeHint::with_exact(self.start.len() as u64 + remaining))
    }
}
