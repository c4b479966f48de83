//! What is sent is always what was authorised, judged by the bytes that a server receives.

use std::cell::Cell;

use cofferdam_gate::SendError;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::readings::{PATHS, assert_granted};
use crate::server::{OK, Server, soon};
use crate::*;

const AUTHORITIES: &str = "api.test:PORT API.test:PORT api.test.:PORT u@api.test:PORT api.test:PORT@b.test:PORT \
    b.api.test:PORT api.test:0PORT api.test:PORT\\.b.test b.test:PORT#@api.test:PORT 127.0.0.1:PORT";
const SHAPES: &str =
    "/teams/_ /teams/_/_/admin /users/_/keys /version_ /_/tags/_ /_/_ _/teams /admin/_/teams";
const PIECES: &str =
    "a . .. %2e %2E %252e %25 2e / %2f %252F \\ %5c ; %3b ? %3f # %23 %00 %20 %09 %c0%ae %74eams é * @";

fn word(words: &'static str) -> impl Strategy<Value = &'static str> + Clone {
    select(words.split(' ').collect::<Vec<_>>())
}

fn url() -> impl Strategy<Value = String> {
    let filling = prop::collection::vec(word(PIECES), 0..4).prop_map(|pieces| pieces.concat());
    let authority = prop_oneof![4 => Just("api.test:PORT"), 1 => word(AUTHORITIES)];
    (authority, word(SHAPES), [filling.clone(), filling]).prop_map(|(authority, shape, [first, second])| {
        format!("http://{authority}{}", shape.replacen('_', &first, 1).replacen('_', &second, 1))
    })
}

#[test]
fn whatever_reaches_a_server_is_within_the_grant_however_it_is_read() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (server, folder) = (runtime.block_on(Server::start()), tempfile::tempdir().unwrap());
    let block = format!("http \"http://api.test:{}\" {{\n{PATHS}\nprivate = true\n}}", server.port);
    let permit = permit_in(folder.path(), &[], &block).unwrap();
    let (reply, sent, refused) = (OK.replace("OK", "OK\r\nconnection: close"), Cell::new(0), Cell::new(0));
    let config =
        Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let case = async |url: String| {
        let url = url.replace("PORT", &server.port.to_string());
        let Ok(request) = Request::get(&url).body(Body::default()) else { return };
        let lease = lease(&permit, Capability::Read);
        let (mut sending, mut serving) = (Box::pin(lease.send(request)), Box::pin(server.answer(&reply)));
        let seen = tokio::select! {
            biased;
            seen = &mut serving => seen,
            response = &mut sending => {
                assert_eq!(response.unwrap_err(), SendError::Refused);
                return refused.set(refused.get() + 1);
            }
        };
        soon(sending).await.unwrap();
        let end = format!(" HTTP/1.1\r\nhost: api.test:{}\r\n\r\n", server.port);
        let target = seen.strip_prefix("GET ").and_then(|rest| rest.strip_suffix(&end)).expect(&seen);
        assert_granted(target);
        let asked = format!("http://api.test:{}{target}", server.port);
        assert!(url.split('#').next().unwrap().eq_ignore_ascii_case(&asked), "{url} left as {asked}");
        sent.set(sent.get() + 1);
    };
    let run = |url| {
        runtime.block_on(case(url));
        Ok(())
    };
    TestRunner::new(config).run(&url(), run).unwrap();
    runtime.block_on(server.assert_no_new_connection());
    assert!(sent.get() > 300 && refused.get() > 300, "{sent:?} sent, {refused:?} refused");
}
