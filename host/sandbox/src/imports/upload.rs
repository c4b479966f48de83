//! The body of a guest's request, which must never seem complete when it was only abandoned.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use cofferdam_gate::BodyError;
use http_body::{Body, Frame, SizeHint};
use wasmtime_wasi_http::WasiBody;

/// Ties something that a guest opened to its instance. Each can tell whether the other is still there.
#[derive(Clone, Default)]
pub(super) struct Tether(Arc<AtomicBool>);

impl Tether {
    pub fn is_alone(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    pub fn cut(&self) {
        self.0.store(true, SeqCst);
    }

    fn is_cut(&self) -> bool {
        self.0.load(SeqCst)
    }
}

/// Wasmtime ends a body normally when its instance is dropped. This makes that an error.
pub(super) struct Upload {
    pub body: WasiBody,
    /// Bytes still to come, if the guest declared a length. Wasmtime holds it to that.
    pub remaining: Option<u64>,
    pub tether: Tether,
}

impl Body for Upload {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        Poll::Ready(match frame {
            Some(Ok(frame)) if !self.tether.is_cut() => {
                let sent = frame.data_ref().map_or(0, Bytes::len) as u64;
                self.remaining = self.remaining.map(|remaining| remaining.saturating_sub(sent));
                Some(Ok(frame))
            }
            None if !self.tether.is_cut() => None,
            _ => Some(Err(BodyError("the provider did not finish the request's body".into()))),
        })
    }

    fn size_hint(&self) -> SizeHint {
        self.remaining.map_or_else(SizeHint::new, SizeHint::with_exact)
    }
}

#[cfg(test)]
mod tests {
    use http_body_util::BodyExt;
    use wasmtime_wasi_http::p2::body::{HostOutgoingBody, StreamContext};

    use super::*;

    fn begun() -> (HostOutgoingBody, Upload) {
        let (mut writer, body) = HostOutgoingBody::new(StreamContext::Request, None, 1, 100);
        writer.take_output_stream().unwrap().write("half".into()).unwrap();
        (writer, Upload { body, remaining: None, tether: Tether::default() })
    }

    #[tokio::test]
    async fn a_finished_body_arrives() {
        let (writer, upload) = begun();
        writer.finish(None).unwrap();
        assert_eq!(upload.collect().await.unwrap().to_bytes(), "half");
    }

    #[tokio::test]
    async fn a_body_dropped_with_its_instance_is_an_error() {
        let (writer, mut upload) = begun();
        upload.frame().await.unwrap().unwrap();
        upload.tether.cut();
        drop(writer);
        assert!(upload.collect().await.is_err());
    }
}
