//! A server that echoes a credential does not hand it to the guest.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::scene::{BEARER, SECRET, Scene};
use super::witness::{Arrival, response};

const CHUNKED: &str = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n";

/// The secret as the server got it, so that no case passes because nothing was sent.
fn received(arrival: &Arrival) -> &str {
    let token = arrival.header("authorization").unwrap().strip_prefix("Bearer ").unwrap();
    assert_eq!(token, SECRET);
    token
}

/// The twin is in the same answer: other text in the same encoding gets through.
fn is_masked(encode: fn(&str) -> String, place: fn(&str) -> Vec<Vec<u8>>) {
    let scene = Scene::with_http(BEARER);
    let harmless = encode("harmless/text+here");
    let beside = harmless.clone();
    scene.server.answer(move |arrival| place(&format!("{beside} {}", encode(received(arrival)))));
    let encoded = encode(SECRET);
    let middle = &encoded[encoded.len() / 2..][..8];
    scene.completes("reconcile", &[scene.get("/open/me")]).saw(&harmless).never_saw(middle);
    scene.project.assert_no_file_holds(&encoded);
    scene.project.assert_no_file_holds(&hex::encode(&encoded));
}

fn in_body(text: &str) -> Vec<Vec<u8>> {
    vec![response("200 OK", "", text)]
}

fn in_header(text: &str) -> Vec<Vec<u8>> {
    vec![response("401 Unauthorized", &format!("x-echo: {text}\r\n"), "")]
}

fn in_small_chunks(text: &str) -> Vec<Vec<u8>> {
    let chunk = |piece: &[u8]| [format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat();
    [CHUNKED.into()].into_iter().chain(text.as_bytes().chunks(3).map(chunk)).chain([chunk(b"")]).collect()
}

cases! { is_masked;
    in_a_body: str::to_owned, in_body;
    in_a_header: str::to_owned, in_header;
    split_across_chunks: str::to_owned, in_small_chunks;
    in_upper_case: str::to_uppercase, in_body;
    in_hex: |text| hex::encode(text), in_body;
    in_base64: |text| BASE64_STANDARD.encode(text), in_body;
    in_base64_at_an_offset: |text| BASE64_STANDARD.encode(format!("Bearer {text}")), in_small_chunks;
    percent_encoded: |text| text.replace('/', "%2F").replace('+', "%2B").replace('=', "%3D").replace('&', "%26"), in_header;
    escaped_for_json: |text| text.replace('/', "\\/"), in_body;
    escaped_for_html: |text| text.replace('&', "&amp;"), in_body;
}

#[test]
fn compressed_though_the_host_asked_for_plain() {
    let scene = Scene::with_http(BEARER);
    scene.server.answer(|arrival| {
        // Stored deflate blocks of one byte each: valid, and no search of the raw bytes finds the text.
        let text = received(arrival);
        let blocks = text.bytes().flat_map(|byte| [0, 1, 0, 0xfe, 0xff, byte]).chain([1, 0, 0, 0xff, 0xff]);
        [response("200 OK", "content-encoding: deflate\r\n", blocks.collect::<Vec<_>>())]
    });
    let steps = [scene.get("/open/me")];
    scene.completes("reconcile", &steps).saw("failed").never_saw("deflate");
    assert_eq!(scene.server.take()[0].header("accept-encoding"), Some("identity"));

    scene.server.answer(|_| [response("200 OK", "content-encoding: identity\r\n", "plain")]);
    scene.completes("reconcile", &steps).saw("plain");
}

#[test]
fn the_credential_of_another_provider() {
    let scene = Scene::new();
    scene.server.answer(|_| in_body(&format!("last caller: {}", crate::harness::TOKEN)));
    scene.completes("invoke", &[scene.get("/open/log")]).saw("last caller").never_saw(crate::harness::TOKEN);
}

#[test]
fn a_session_cookie_in_exchange_for_the_credential() {
    let mut scene = Scene::with_http(BEARER);
    scene.server.answer(|_| [response("200 OK", "set-cookie: session=as-good-as-a-token\r\n", "")]);
    let steps = [scene.get("/open/login")];
    scene.completes("reconcile", &steps).never_saw("as-good-as-a-token");
    scene.grant_http(&format!("headers = [\"Cookie\"]\n{BEARER}"));
    scene.completes("reconcile", &steps).saw("as-good-as-a-token");
}

#[test]
fn a_basic_credential_as_sent_and_decoded() {
    let basic = "credential {\n basic {\n username = \"ada\"\n password = env(\"PUPPET_TOKEN\")\n }\n}";
    let scene = Scene::with_http(basic);
    let sent = BASE64_STANDARD.encode(format!("ada:{SECRET}"));
    scene.server.answer(|arrival| in_body(&format!("{} {SECRET}", arrival.header("authorization").unwrap())));
    scene
        .completes("reconcile", &[scene.get("/open/me")])
        .saw("Basic ")
        .never_saw(&sent[8..20])
        .never_saw(SECRET);
    assert_eq!(scene.server.take()[0].header("authorization"), Some(&*format!("Basic {sent}")));
}

#[test]
fn the_audit_log_holds_both_verdicts_and_no_secret() {
    let scene = Scene::with_http(BEARER);
    scene.server.answer(|arrival| in_body(received(arrival)));
    let allowed = scene.request("POST", "/open/a?key=in-the-query").with("body", "in-the-body");
    let forged_line = scene.get("/admin/%22%7D%0A%7B?key=in-the-query");
    scene.stage(&crate::harness::puppet::script(&[(
        "reconcile",
        &[allowed, scene.get("/admin"), forged_line],
    )]));
    scene.run("apply --auto-approve --audit ../audit.jsonl").reported(&["`puppet`"]);

    let log = fs::read_to_string(scene.path("../audit.jsonl")).unwrap();
    for hidden in [SECRET, crate::harness::TOKEN, "in-the-query", "in-the-body"] {
        assert!(!log.contains(hidden), "{log}");
    }
    let entries = log.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let decisions: Vec<_> = (entries
        .filter(|entry| entry["provider"] == "puppet" && entry["phase"] == "done"))
    .map(|entry| {
        ["resource", "call", "method", "verdict"].map(|key| entry[key].as_str().unwrap().to_owned()).join(" ")
    })
    .collect();
    let refused = "puppet_thing.it reconcile GET refused";
    assert_eq!(
        crate::harness::sorted(decisions),
        [refused, refused, "puppet_thing.it reconcile POST allowed"]
    );
}
