//! Basic and OAuth 2 credentials, and hiding those that a request did not use.

use cofferdam_gate::Capability::{Read, Write};
use cofferdam_gate::SendError;
use serde_json::json;
use tokio::join;

use crate::audit::Log;
use crate::server::{OK, Server, closing, soon};
use crate::*;

/// What the server saw, and what the guest saw of its answer.
async fn get(permit: &Arc<Permit>, server: &Server, reply: &str) -> (String, String) {
    let lease = lease(permit, Read);
    let client = async { text(lease.send(request("GET", server.teams(), "")).await.unwrap()).await };
    join!(server.answer(reply), soon(client))
}

#[tokio::test]
async fn basic_is_sent_and_hidden_in_both_forms() {
    for (pair, encoded) in [
        ("username = \"ann\"\npassword = env(\"READ_TOKEN\")", "YW5uOnJlYWQtdG9rZW4tOTg3NjU0MzIxMA=="),
        ("username = env(\"READ_TOKEN\")\npassword = \"\"", "cmVhZC10b2tlbi05ODc2NTQzMjEwOg=="),
    ] {
        let server = Server::start().await;
        let permit = permit(&server.origin, &format!("credential {{\nbasic {{\n{pair}\n}}\n}}"));
        let (seen, shown) =
            get(&permit, &server, &closing(200, &format!("ann {READ_TOKEN} {encoded}"))).await;
        assert!(seen.contains(&format!("authorization: Basic {encoded}\r\n")), "{seen}");
        assert_eq!(shown.replace('x', ""), "ann  ");
    }
}

#[tokio::test]
async fn credentials_that_were_not_used_are_hidden_too() {
    let (server, folder) = (Server::start().await, tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("token"), "token-in-a-file\n").unwrap();
    std::fs::write(folder.path().join("word"), "admin").unwrap();
    let other = http_block(
        "https://b.test",
        "credential { bearer = file(\"token\") }\nread_credential { bearer = file(\"word\") }",
    );
    let other = grant(&other).replace("\"rest\"", "\"other\"");
    let own = format!("{BEARER}\nread_{}", BEARER.replace("TOKEN", "READ_TOKEN"));
    for (settings, echoed) in [(own.as_str(), TOKEN), ("", "")] {
        let gate =
            gate(folder.path(), &[], &format!("{other}\n{}", grant(&http_block(&server.origin, settings))));
        let (_, shown) =
            get(&rest(&gate), &server, &closing(200, &format!("{echoed} token-in-a-file admin"))).await;
        assert_eq!(shown.replace('x', ""), "  admin");
    }
}

fn oauth2(token_origin: &str) -> String {
    let client = "client_id = \"id\"\nclient_secret = env(\"READ_TOKEN\")\nscopes = [\"a\", \"b:c\"]";
    format!("credential {{\noauth2 {{\ntoken_url = \"{token_origin}/token\"\n{client}\n}}\n}}")
}

async fn issue(issuer: &Server, token: &str, seconds: u32) -> String {
    let body = json!({"access_token": token, "token_type": "Bearer", "expires_in": seconds}).to_string();
    issuer.accept().await.answer("%3Ac", &closing(200, &body)).await
}

#[tokio::test]
async fn a_token_is_shared_renewed_hidden_for_good_and_audited() {
    let (server, issuer) = (Server::start().await, Server::start().await);
    let (log, folder) = (Log::default(), tempfile::tempdir().unwrap());
    let grants = grant(&http_block(&server.origin, &oauth2(&issuer.origin)));
    let permit = rest(&gate_with(folder.path(), &[], &grants, log.options()));
    let (ok, denied) = (closing(200, ""), closing(401, ""));

    let (asked, (seen, _)) = join!(issue(&issuer, "expires-at-once", 0), get(&permit, &server, &ok));
    assert!(
        asked.starts_with("POST /token ") && asked.contains("Basic aWQ6cmVhZC10b2tlbi05ODc2NTQzMjEw\r\n")
    );
    assert!(asked.ends_with("\r\ngrant_type=client_credentials&scope=a%20b%3Ac"));
    assert!(seen.contains("Bearer expires-at-once"));
    let expected = json!([
        ["token", "sending", null],
        ["token", "done", 200],
        ["request", "sending", null],
        ["request", "done", 200]
    ]);
    assert_eq!(log.columns("kind phase status"), expected);

    let (_, (a, _), (b, _)) =
        join!(issue(&issuer, "second-token", 3600), get(&permit, &server, &ok), get(&permit, &server, &ok));
    let (c, _) = get(&permit, &server, &denied).await;
    assert!([a, b, c].iter().all(|seen| seen.contains("Bearer second-token")));
    issuer.assert_no_new_connection().await;

    let echo = closing(200, &format!("expires-at-once second-token third-token {READ_TOKEN}"));
    let (_, (seen, shown)) = join!(issue(&issuer, "third-token", 3600), get(&permit, &server, &echo));
    assert!(seen.contains("Bearer third-token"));
    assert_eq!(shown.replace('x', ""), "   ");
}

#[tokio::test]
async fn a_failed_exchange_quotes_nothing_of_the_answer() {
    let (server, issuer) = (Server::start().await, Server::start().await);
    for (status, body, expected) in [
        (
            401,
            json!({"error": "invalid_client", "error_description": READ_TOKEN}),
            "answered 401 (invalid_client)",
        ),
        (400, json!({"error": READ_TOKEN}), "answered 400"),
        (200, json!({"access_token": "a\r\nx-admin: 1"}), "no bearer `access_token`"),
    ] {
        let lease = lease(&permit(&server.origin, &oauth2(&issuer.origin)), Read);
        let script =
            async { issuer.accept().await.answer("%3Ac", &closing(status, &body.to_string())).await };
        let response = join!(soon(lease.send(request("GET", server.teams(), ""))), script).0;
        assert_eq!(response.unwrap_err(), SendError::Credential);
        assert!(lease.finish().problem.unwrap().message.ends_with(expected), "{expected}");
    }
    server.assert_no_new_connection().await;
}

#[tokio::test]
async fn the_token_servers_address_is_vetted() {
    let (server, issuer) = (Server::start().await, Server::start().await);
    let lease = lease(&permit(&server.origin, &oauth2(&format!("https://login.test:{}", issuer.port))), Read);
    assert_eq!(
        soon(lease.send(request("GET", server.teams(), ""))).await.unwrap_err(),
        SendError::Credential
    );
    assert!(lease.finish().problem.unwrap().message.contains("private address 127.0.0.1"));
    issuer.assert_no_new_connection().await;
}

#[tokio::test]
async fn a_form_cannot_override_the_method() {
    let server = Server::start().await;
    let permit = permit(&server.origin, "also_reads = [\"POST /teams\"]");
    let lease = lease(&permit, Write);
    let post = |body| soon(lease.send(request("POST", server.teams(), body)));
    assert_eq!(post("a=1&_method=DELETE").await.unwrap_err(), SendError::Refused);
    server.assert_no_new_connection().await;

    let (feed, late) = crate::server::streamed("POST", server.teams());
    feed.send(Ok("x".repeat(100_000).into())).await.unwrap();
    let script = async {
        let mut peer = server.accept().await;
        peer.read_to("x\r\n").await;
        feed.send(Ok("&_method=DELETE".into())).await.unwrap();
        peer.read_to_close().await
    };
    let (response, rest) = join!(soon(lease.send(late)), script);
    assert_eq!((response.unwrap_err(), rest.as_str()), (SendError::Refused, ""));
    join!(post("method=a"), async { server.accept().await.answer("method=a", OK).await }).0.unwrap();
}
