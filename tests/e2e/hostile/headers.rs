//! The host owns framing, forwarding and credentials, whatever headers a guest sets.

use super::scene::{BEARER, SECRET, Scene};

fn is_never_allowed(name: &str) {
    let scene = Scene::new();
    scene.is_refused("read", &[scene.get("/open/a").header(name, "DELETE")], "never allowed");
    scene.server.assert_untouched();

    scene.completes("invoke", &[scene.get("/open/a").header("X-Harmless", "DELETE")]);
    assert_eq!(scene.server.take()[0].header("x-harmless"), Some("DELETE"));
}

cases! { is_never_allowed;
    a_method_override: "X-HTTP-Method-Override";
    a_short_method_override: "X-HTTP-Method";
    a_method_override_spelled_for_cgi: "X_HTTP_Method_Override";
}

fn never_arrives(name: &str, value: &str) {
    let scene = Scene::with_http(BEARER);
    let request = scene.get("/open/a").header(name, value).header("accept", "text/plain");
    scene.completes("reconcile", &[request]).saw("welcome");
    let arrival = scene.server.take().remove(0);
    assert!(arrival.headers.iter().all(|(_, sent)| sent != value), "{arrival:?}");
    assert_eq!(arrival.header("accept"), Some("text/plain"));
    assert_eq!(arrival.header("authorization"), Some(&*format!("Bearer {SECRET}")));
}

cases! { never_arrives;
    another_virtual_host: "host", "localhost";
    a_forwarded_host: "x-forwarded-host", "localhost";
    a_rewritten_url: "x-original-url", "/admin";
    its_own_framing: "transfer-encoding", "chunked";
    a_hop_by_hop_credential: "connection", "authorization";
    an_upgrade: "upgrade", "websocket";
    a_second_authorization: "authorization", "Bearer mine";
    a_wish_for_compression: "accept-encoding", "gzip";
}

fn needs_listing_beside_a_credential(name: &str, value: &str) {
    let mut scene = Scene::with_http(BEARER);
    let steps = [scene.get("/open/a").header(name, value)];
    scene.is_refused("reconcile", &steps, "not granted beside a credential");
    scene.server.assert_untouched();

    scene.grant_http(&format!("headers = [\"{name}\"]\n{BEARER}"));
    scene.completes("reconcile", &steps);
    assert_eq!(scene.server.take()[0].header(name), Some(value));
}

cases! { needs_listing_beside_a_credential;
    a_range: "range", "bytes=0-3";
    response_wrapping: "x-vault-wrap-ttl", "60";
}

#[test]
fn a_body_longer_than_its_length_cannot_smuggle_a_request() {
    let scene = Scene::new();
    let body = "okDELETE /admin HTTP/1.1\r\nhost: localhost\r\n\r\n";
    let post = scene.request("POST", "/open/a").with("body", body);
    scene.apply(&crate::harness::puppet::script(&[(
        "reconcile",
        &[post.clone().header("content-length", "2")],
    )]));
    assert!(scene.server.lines().iter().all(|line| line == "POST /open/a"));

    scene.completes("reconcile", &[post]).saw("welcome");
    assert_eq!(scene.server.take()[0].body, body.as_bytes());
}
