//! Pooling, retries, streaming and cancellation.

use cofferdam_gate::Capability::{Read, Write};
use cofferdam_gate::{BodyError, SendError};
use cofferdam_model::FailureKind;
use tokio::join;

use crate::server::{OK, Peer, Server, soon, streamed};
use crate::*;

/// More than the gate gathers before it starts to send.
fn large() -> bytes::Bytes {
    "x".repeat(100_000).into()
}

/// Leaves one connection in the permit's pool, and gives its other end.
async fn warm(server: &Server, permit: &Arc<Permit>) -> Peer {
    let lease = lease(permit, Read);
    let script = async {
        let mut peer = server.accept().await;
        peer.answer("\r\n\r\n", OK).await;
        peer
    };
    join!(lease.send(request("GET", server.teams(), "")), script).1
}

#[tokio::test]
async fn calls_share_a_connection_even_if_they_ignore_the_body() {
    let server = Server::start().await;
    let permit = permit(&server.origin, BEARER);
    let mut peer = warm(&server, &permit).await;
    let chunked = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\n\r\n";
    for reply in [OK, "HTTP/1.1 204 No Content\r\n\r\n", chunked].repeat(100) {
        let lease = lease(&permit, Read);
        let (response, _) =
            join!(lease.send(request("GET", server.teams(), "")), peer.answer("\r\n\r\n", reply));
        drop(response.unwrap());
        assert!(!lease.finish().left_open);
    }
    server.assert_no_new_connection().await;
}

#[tokio::test]
async fn a_read_is_repeated_when_a_pooled_connection_dies() {
    let server = Server::start().await;
    let permit = permit(&server.origin, BEARER);
    let mut peer = warm(&server, &permit).await;
    let lease = lease(&permit, Read);
    let script = async {
        let first = peer.read_to("\r\n\r\n").await;
        drop(peer);
        assert_eq!(server.answer(OK).await, first);
    };
    join!(lease.send(request("GET", server.teams(), "")), script).0.unwrap();
    assert!(lease.finish().problem.is_none());
}

#[tokio::test]
async fn a_write_that_may_have_arrived_is_never_repeated() {
    let server = Server::start().await;
    let permit = permit(&server.origin, "");
    let mut peer = warm(&server, &permit).await;
    let lease = lease(&permit, Write);
    let script = async move { peer.read_to("{}").await };
    let response = join!(soon(lease.send(request("POST", server.teams(), "{}"))), script).0;
    assert_eq!(response.unwrap_err(), SendError::Broken);
    server.assert_no_new_connection().await;
    let outcome = lease.finish();
    assert!(outcome.write_sent && outcome.write_unanswered);
    assert_eq!(outcome.problem.unwrap().kind, FailureKind::Uncertain);
}

#[tokio::test]
async fn a_write_avoids_a_connection_that_the_server_closed() {
    let server = Server::start().await;
    let permit = permit(&server.origin, "");
    drop(warm(&server, &permit).await);
    // Any wait lets the runtime see the close.
    server.assert_no_new_connection().await;
    let lease = lease(&permit, Write);
    let (response, seen) = join!(lease.send(request("POST", server.teams(), "")), server.answer(OK));
    assert!(response.is_ok() && seen.contains("content-length: 0"));
}

#[tokio::test]
async fn a_server_that_is_down_is_named() {
    // Bound and not listening, so that nothing else can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    let lease = lease(&permit(&format!("http://{address}"), ""), Write);
    let response = lease.send(request("POST", format!("http://{address}/teams"), "{}")).await;
    assert_eq!(response.unwrap_err(), SendError::Connect);
    let outcome = lease.finish();
    assert!(!outcome.write_sent && !outcome.refused);
    assert!(outcome.problem.unwrap().message.contains(&format!("cannot connect to {address}")));
}

#[tokio::test]
async fn a_small_body_that_fails_or_has_the_wrong_length_is_not_sent() {
    let server = Server::start().await;
    let lease = lease(&permit(&server.origin, ""), Write);
    for (length, last) in
        [(None, Err(BodyError("dropped".into()))), (Some(9), Ok("b".into())), (Some(2), Ok("bc".into()))]
    {
        let (feed, mut request) = streamed("PUT", server.teams());
        request.headers_mut().extend(length.map(|length: u64| (http::header::CONTENT_LENGTH, length.into())));
        feed.send(Ok("a".into())).await.unwrap();
        feed.send(last).await.unwrap();
        drop(feed);
        assert_eq!(soon(lease.send(request)).await.unwrap_err(), SendError::Broken);
    }
    server.assert_no_new_connection().await;
    assert!(!lease.finish().write_sent);
}

#[tokio::test]
async fn a_large_body_streams_and_ends_only_if_it_was_whole() {
    for whole in [true, false] {
        let server = Server::start().await;
        let lease = lease(&permit(&server.origin, ""), Write);
        let (feed, request) = streamed("PUT", server.teams());
        feed.send(Ok(large())).await.unwrap();
        let script = async {
            let mut peer = server.accept().await;
            peer.read_to("x\r\n").await;
            if whole {
                drop(feed);
                return peer.answer("0\r\n\r\n", OK).await;
            }
            feed.send(Err(BodyError("dropped".into()))).await.unwrap();
            peer.read_to_close().await
        };
        let (response, end) = join!(lease.send(request), script);
        assert_eq!((response.is_ok(), end.as_str()), (whole, if whole { "0\r\n\r\n" } else { "" }));
        assert_eq!(lease.finish().write_unanswered, !whole);
    }
}

#[tokio::test]
async fn an_upload_goes_on_after_an_early_response() {
    let server = Server::start().await;
    let lease = lease(&permit(&server.origin, ""), Write);
    let (feed, request) = streamed("PUT", server.teams());
    feed.send(Ok(large())).await.unwrap();
    let script = async {
        let mut peer = server.accept().await;
        peer.answer("x\r\n", OK.trim_end_matches("ok")).await;
        peer
    };
    let (response, mut peer) = join!(lease.send(request), script);
    feed.send(Ok("end".into())).await.unwrap();
    drop(feed);
    assert_eq!(peer.answer("0\r\n\r\n", "ok").await, "3\r\nend\r\n0\r\n\r\n");
    assert_eq!(soon(text(response.unwrap())).await, "ok");
}

#[tokio::test]
async fn a_response_that_is_cut_short_is_an_error() {
    for reply in
        [OK.replace(": 2", ": 3"), "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nok\r\n".into()]
    {
        let server = Server::start().await;
        let lease = lease(&permit(&server.origin, BEARER), Read);
        let response =
            join!(lease.send(request("GET", server.teams(), "")), server.answer(&reply)).0.unwrap();
        assert!(soon(response.collect()).await.is_err());
        assert!(lease.finish().problem.is_some());
    }
}

#[tokio::test]
async fn nothing_outlives_its_lease() {
    let server = Server::start().await;
    let lease = lease(&permit(&server.origin, ""), Write);
    let unstarted = lease.send(request("DELETE", server.teams(), ""));

    let (feed, upload) = streamed("PUT", server.teams());
    feed.send(Ok(large())).await.unwrap();
    let upload = tokio::spawn(lease.send(upload));
    let mut uploading = server.accept().await;
    uploading.read_to("x\r\n").await;

    let download = tokio::spawn(lease.send(request("GET", server.teams(), "")));
    let mut downloading = server.accept().await;
    downloading.answer("\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\nso far").await;
    let download = download.await.unwrap().unwrap();

    let outcome = lease.finish();
    drop(feed);
    assert!(outcome.left_open && outcome.write_unanswered);
    assert_eq!((uploading.read_to_close().await, downloading.read_to_close().await), Default::default());
    assert_eq!(soon(upload).await.unwrap().unwrap_err(), SendError::Cancelled);
    assert_eq!(soon(unstarted).await.unwrap_err(), SendError::Cancelled);
    assert!(soon(download.collect()).await.is_err());
    server.assert_no_new_connection().await;
}

#[tokio::test]
async fn a_call_can_hold_only_so_many_requests_open() {
    let server = Server::start().await;
    let permit = permit(&server.origin, "");
    for (count, refused) in [(64, false), (65, true)] {
        let lease = lease(&permit, Read);
        let _open: Vec<_> = (0..count).map(|_| lease.send(request("GET", server.teams(), ""))).collect();
        assert_eq!(lease.finish().refused, refused);
    }
}

#[tokio::test]
async fn the_next_request_waits_for_retry_after() {
    let server = Server::start().await;
    let lease = lease(&permit(&server.origin, ""), Read);
    let busy = OK.replace("200 OK", "429 Busy\r\nretry-after: 1\r\nconnection: close");
    let start = std::time::Instant::now();
    for reply in [&busy, OK] {
        join!(lease.send(request("GET", server.teams(), "")), server.answer(reply)).0.unwrap();
    }
    assert!(start.elapsed().as_secs() >= 1);
}
