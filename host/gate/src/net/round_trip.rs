//! A small request of the host's own, on a connection of its own.

use std::future::poll_fn;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use cofferdam_model::FailureKind;
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Limited};

use super::upload::Upload;
use super::{BodyError, Fault, Route};
use crate::policy::origin::Origin;
use crate::policy::refusal::Refusal;

/// Every request of the provider's waits on this one.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// The status and whole body of the answer, which may have `longest` bytes.
pub(crate) async fn round_trip(
    route: &Route,
    origin: &Origin,
    request: Request<Bytes>,
    longest: usize,
    announce: impl FnOnce() -> Result<(), Refusal>,
) -> Result<(StatusCode, Bytes), Fault> {
    let mut link = route.connect(origin, None, announce).await?;
    let mut request = request.map(Upload::whole);
    link.address(&mut request)?;
    let response = link.sender.send_request(request);
    let mut reply = pin!(async {
        let (head, body) =
            response.await.map_err(|error| Fault::broken(FailureKind::Transient, &error))?.into_parts();
        let body = Limited::new(body, longest).collect().await;
        Ok((head.status, body.map_err(|error| Fault::broken(FailureKind::Transient, &*error))?.to_bytes()))
    });
    let driven = poll_fn(|cx| {
        let _ = link.drive(cx);
        reply.as_mut().poll(cx)
    });
    let late = |_| Fault::broken(FailureKind::Transient, &BodyError("no answer came within 30 s".into()));
    tokio::time::timeout(LONGEST_WAIT, driven).await.map_err(late)?
}
