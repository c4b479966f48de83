//! What reaches a server, and what reaches a guest.

use cofferdam_gate::Capability::{Read, Write};
use cofferdam_gate::SendError;
use cofferdam_model::Write as Foreseen;
use tokio::join;

use crate::server::{OK, Peer, Server, soon, streamed};
use crate::*;

#[tokio::test]
async fn the_host_writes_the_request_and_picks_the_credential() {
    let server = Server::start().await;
    let for_reads =
        "read_credential {\nheader {\nname = \"X-Key\"\nprefix = \"key \"\nvalue = env(\"READ_TOKEN\")\n}\n}";
    let lease = lease(&permit(&server.origin, &format!("{BEARER}\n{for_reads}")), Write);
    let mut get = request("GET", server.teams() + "?page=2", "");
    for (name, value) in [("host", "other.test"), ("authorization", "own"), ("accept-encoding", "gzip")] {
        get.headers_mut().insert(name, value.parse().unwrap());
    }
    let client = async {
        assert_eq!(text(lease.send(get).await.unwrap()).await, "ok");
        lease.send(request("POST", server.teams(), "{}")).await.unwrap();
    };
    let script = async {
        let mut peer = server.accept().await;
        [peer.answer("\r\n\r\n", OK).await, peer.answer("{}", OK).await]
    };
    let shared = format!("HTTP/1.1\r\naccept-encoding: identity\r\nhost: 127.0.0.1:{}", server.port);
    let expected = [
        format!("GET /teams?page=2 {shared}\r\nx-key: key {READ_TOKEN}\r\n\r\n"),
        format!("POST /teams {shared}\r\nauthorization: Bearer {TOKEN}\r\ncontent-length: 2\r\n\r\n{{}}"),
    ];
    assert_eq!(join!(soon(client), script).1, expected);
    let outcome = lease.finish();
    assert!(
        outcome.write_sent && !outcome.write_unanswered && !outcome.left_open && outcome.problem.is_none()
    );
}

#[tokio::test]
async fn a_refusal_sends_nothing_and_its_help_is_a_grant_that_works() {
    let server = Server::start().await;
    let url = format!("{}/admin/*?key=private", server.origin);
    let lease = lease(&permit(&server.origin, ""), Write);
    assert_eq!(soon(lease.send(request("PUT", &url, "{}"))).await.unwrap_err(), SendError::Refused);
    server.assert_no_new_connection().await;
    let outcome = lease.finish();
    assert!(outcome.refused && !outcome.write_sent);
    let problem = outcome.problem.unwrap();
    let request = format!("PUT {}/admin/*", server.origin);
    assert_eq!(
        problem.message,
        format!("provider `rest` may not send {request}: its grant does not include that path")
    );

    let (folder, help) = (tempfile::tempdir().unwrap(), problem.help.unwrap());
    let gate = gate(folder.path(), &[], help.split_once("\n\n").unwrap().1);
    let permit = gate.permit(&"rest".parse().unwrap(), &"builtin:rest".parse().unwrap(), "").unwrap();
    let permits = |url: String| permit.permits(&Foreseen::Http { method: "PUT".into(), url }).is_ok();
    assert!(permits(url.clone()) && !permits(url.replace('*', "other")));
}

#[tokio::test]
async fn a_read_call_cannot_write_or_slip_a_body_into_a_get() {
    let server = Server::start().await;
    let lease = lease(&permit(&server.origin, ""), Read);
    let (feed, undeclared) = streamed("GET", server.teams());
    feed.send(Ok("{}".into())).await.unwrap();
    drop(feed);
    for request in [request("DELETE", server.teams(), ""), request("GET", server.teams(), "{}"), undeclared] {
        assert_eq!(soon(lease.send(request)).await.unwrap_err(), SendError::Refused);
    }
    server.assert_no_new_connection().await;
}

#[test]
fn a_grant_holds_only_for_its_name_source_and_digest() {
    let (folder, origin) = (tempfile::tempdir().unwrap(), "http://127.0.0.1:1");
    let [pinned, other] = ["a", "b"].map(|digit| format!("sha256:{}", digit.repeat(64)));
    let text = format!(
        "grant \"p\" {{\nsource = \"./p.wasm\"\ndigest = \"{pinned}\"\n{}\n}}",
        http_block(origin, "")
    );
    let gate = gate(folder.path(), &[], &text);
    let verdict = |name: &str, source: &str, digest| {
        let permit = gate.permit(&name.parse().unwrap(), &source.parse().unwrap(), digest)?;
        permit.permits(&Foreseen::Http { method: "POST".into(), url: format!("{origin}/teams") })
    };
    assert!(verdict("p", "p.wasm", &pinned).is_ok());
    for (name, source, digest, expected) in [
        ("p", "p.wasm", &other, "not the component that its grant pins"),
        ("p", "q.wasm", &pinned, "its grant is for p.wasm, not for q.wasm"),
        ("p.alias", "p.wasm", &pinned, "it has no grant"),
    ] {
        assert!(verdict(name, source, digest).unwrap_err().message.contains(expected), "{expected}");
    }
}

#[tokio::test]
async fn an_unusable_variable_is_named_when_first_needed() {
    for (name, state) in [("UNSET", "is not set"), ("EMPTY", "is empty"), ("TWO_LINES", "holds characters")] {
        let server = Server::start().await;
        let settings = format!("{}\nread_{BEARER}", BEARER.replace("TOKEN", name));
        let lease = lease(&permit(&server.origin, &settings), Write);
        join!(lease.send(request("GET", server.teams(), "")), server.answer(OK)).0.unwrap();
        assert_eq!(lease.send(request("POST", server.teams(), "")).await.unwrap_err(), SendError::Credential);
        let outcome = lease.finish();
        assert!(!outcome.write_sent);
        assert!(
            outcome.problem.unwrap().message.contains(&format!("environment variable {name}, which {state}"))
        );
    }
}

#[tokio::test]
async fn an_echoed_credential_is_hidden_everywhere() {
    let server = Server::start().await;
    let permit = permit(&server.origin, BEARER);
    let lease = lease(&permit, Read);
    let masked = "x".repeat(TOKEN.len());
    let reply = format!(
        "HTTP/1.1 200 {TOKEN}\r\nx-echo: {TOKEN}\r\n{TOKEN}: 1\r\nset-cookie: session=1\r\nconnection: close\r\n\
         content-length: {}\r\n\r\n{TOKEN}",
        TOKEN.len()
    );
    let response = join!(lease.send(request("GET", server.teams(), "")), server.answer(&reply)).0.unwrap();
    assert!(response.extensions().is_empty());
    assert_eq!(
        format!("{:?}", response.headers()),
        format!(r#"{{"x-echo": "{masked}", "content-length": "22"}}"#)
    );
    assert_eq!(text(response).await, masked);

    let (first, second) = TOKEN.split_at(9);
    let start = async {
        let mut peer = server.accept().await;
        let head = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\ntrailer: x-echo";
        peer.answer("\r\n\r\n", &format!("{head}\r\n\r\n9\r\n{first}\r\n")).await;
        peer
    };
    let (response, mut peer) = join!(lease.send(request("GET", server.teams(), "")), start);
    peer.write(&format!("d\r\n{second}\r\n0\r\nx-echo: {TOKEN}\r\n\r\n")).await;
    let body = soon(response.unwrap().collect()).await.unwrap();
    assert!(body.trailers().is_none());
    assert_eq!(body.to_bytes(), masked);
}

#[tokio::test]
async fn a_compressed_response_passes_only_without_a_credential() {
    for (settings, expected) in [(BEARER, Some(SendError::Broken)), ("", None)] {
        let server = Server::start().await;
        let lease = lease(&permit(&server.origin, settings), Read);
        let reply = OK.replace("OK", "OK\r\ncontent-encoding: gzip");
        assert_eq!(
            join!(lease.send(request("GET", server.teams(), "")), server.answer(&reply)).0.err(),
            expected
        );
    }
}

#[tokio::test]
async fn a_redirect_goes_to_the_guest() {
    let (server, other) = (Server::start().await, Server::start().await);
    let lease = lease(&permit(&server.origin, BEARER), Read);
    let reply = OK.replace("200 OK", &format!("302 Found\r\nlocation: {}", other.teams()));
    let response = join!(lease.send(request("GET", server.teams(), "")), server.answer(&reply)).0.unwrap();
    assert_eq!(response.status(), 302);
    assert_eq!(soon(lease.send(request("GET", other.teams(), ""))).await.unwrap_err(), SendError::Refused);
    other.assert_no_new_connection().await;
}

#[tokio::test]
async fn a_name_needs_leave_to_lead_to_loopback() {
    let server = Server::start().await;
    let get = |host: &str, settings| {
        let origin = format!("http://{host}:{}", server.port);
        let lease = lease(&permit(&origin, settings), Read);
        soon(async move { (lease.send(request("GET", origin + "/teams", "")).await, lease.finish()) })
    };
    let (response, outcome) = get("api.test", "").await;
    assert_eq!(response.unwrap_err(), SendError::Refused);
    assert!(outcome.problem.unwrap().help.unwrap().contains("private = true"));
    server.assert_no_new_connection().await;
    for (host, settings) in [("api.test", "private = true"), ("localhost", "")] {
        let ((response, _), seen) = join!(get(host, settings), server.answer(OK));
        assert!(response.is_ok() && seen.contains(&format!("host: {host}:")), "{seen}");
    }
}

#[tokio::test]
async fn tls_needs_the_granted_authority_and_the_right_name() {
    let made = rcgen::generate_simple_self_signed(["api.test".to_owned()]).unwrap();
    let key = made.signing_key.serialize_der().try_into().unwrap();
    #[expect(deprecated, reason = "the gate's own choice of cryptography")]
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![made.cert.der().clone()], key).unwrap();
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let (server, folder) = (Server::start().await, tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("ca.pem"), made.cert.pem()).unwrap();

    let ca = "ca = \"ca.pem\"";
    for (host, ca, trusted) in [("api.test", ca, true), ("api.test", "", false), ("other.test", ca, false)] {
        let origin = format!("https://{host}:{}", server.port);
        let block = http_block(&origin, &format!("private = true\n{ca}\n{BEARER}"));
        let lease = lease(&permit_in(folder.path(), &[], &block).unwrap(), Read);
        let script = async {
            let stream = acceptor.accept(server.accept().await.0).await.ok()?;
            Some(Peer(stream).answer("\r\n\r\n", OK).await)
        };
        let (response, seen) = join!(lease.send(request("GET", origin + "/teams", "")), script);
        assert_eq!(response.err(), (!trusted).then_some(SendError::Tls));
        assert_eq!(seen.is_some_and(|seen| seen.contains(TOKEN)), trusted);
    }
}
