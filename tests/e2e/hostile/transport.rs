//! TLS, the credentials that the host negotiates, and the proxy.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{CertificateParams, CertifiedKey, DnType, KeyPair};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};

use super::scene::{BEARER, SECRET, Scene, http_block};
use super::witness::{Witness, response};
use crate::harness::puppet::request;

/// Writes `NAME.pem` and `NAME.key`, which are good for 127.0.0.1.
fn certify(scene: &Scene, name: &str) -> CertifiedKey<KeyPair> {
    let signing_key = KeyPair::generate().unwrap();
    let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    let cert = params.self_signed(&signing_key).unwrap();
    scene.project.write(&format!("{name}.pem"), &cert.pem());
    scene.project.write(&format!("{name}.key"), &signing_key.serialize_pem());
    CertifiedKey { cert, signing_key }
}

/// Its server shows `server.pem`, and demands `client.pem` if it is `mutual`.
fn over_tls(mutual: bool) -> Scene {
    let mut scene = Scene::new();
    let [server, client, _] = ["server", "client", "stranger"].map(|name| certify(&scene, name));
    #[expect(deprecated, reason = "the gate's own choice of cryptography")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let mut roots = RootCertStore::empty();
    roots.add(client.cert.der().clone()).unwrap();
    let verifier = match mutual {
        true => {
            WebPkiClientVerifier::builder_with_provider(roots.into(), cryptography.clone()).build().unwrap()
        }
        false => WebPkiClientVerifier::no_client_auth(),
    };
    let config =
        (ServerConfig::builder_with_provider(cryptography).with_safe_default_protocol_versions().unwrap())
            .with_client_cert_verifier(verifier)
            .with_single_cert(
                vec![server.cert.der().clone()],
                server.signing_key.serialize_der().try_into().unwrap(),
            );
    scene.server = Witness::with_tls(config.unwrap());
    scene
}

fn gets_no_credential(ca: &str) {
    let mut scene = over_tls(false);
    let steps = [scene.get("/open/a")];
    scene.grant_http(&format!("{ca}\n{BEARER}"));
    scene.completes("reconcile", &steps).saw("Tls").never_saw("welcome");
    assert_eq!(scene.server.lines(), [""; 0]);

    scene.grant_http(&format!("ca = \"server.pem\"\n{BEARER}"));
    scene.completes("reconcile", &steps).saw("welcome");
    assert_eq!(scene.server.take()[0].header("authorization"), Some(&*format!("Bearer {SECRET}")));
}

cases! { gets_no_credential;
    a_server_that_no_authority_vouches_for: "";
    a_server_that_the_granted_authority_does_not_vouch_for: "ca = \"stranger.pem\"";
}

#[test]
fn a_client_certificate_is_shown_only_if_granted() {
    let mut scene = over_tls(true);
    let steps = [scene.get("/open/a")];
    scene.grant_http("ca = \"server.pem\"");
    scene.completes("invoke", &steps).saw("failed").never_saw("welcome");
    assert_eq!(scene.server.lines(), [""; 0]);

    let certificate = "client_certificate {\n certificate = \"client.pem\"\n key = file(\"client.key\")\n}";
    scene.grant_http(&format!("ca = \"server.pem\"\ncredential {{\n{certificate}\n}}"));
    scene.completes("reconcile", &steps).saw("welcome");
    assert_eq!(scene.server.lines(), ["GET /open/a"]);

    scene.more_stack = "output \"loot\" {\n value = file(\"client.key\")\n}".into();
    scene
        .apply(&serde_json::json!({}))
        .failed_with(&[])
        .reported(&["off limits"])
        .never_showed("PRIVATE KEY");
}

#[test]
fn oauth2_shows_the_guest_neither_the_secret_nor_the_token() {
    const ISSUED: &str = "issued-5e0c77b1d94a";
    let (mut scene, issuer) = (Scene::new(), Witness::start());
    let token_url = issuer.url("/open/token");
    let issued = format!(r#"{{"access_token": "{ISSUED}", "token_type": "Bearer", "expires_in": 86400}}"#);
    issuer.answer(move |_| [response("200 OK", "content-type: application/json\r\n", &issued)]);
    scene.server.answer(|arrival| {
        [response("200 OK", "", format!("welcome {} of {SECRET}", arrival.header("authorization").unwrap()))]
    });
    scene.grant_http(&format!(
        "credential {{\n oauth2 {{\n token_url = \"{token_url}\"\n client_id = \"deploy\"\n client_secret = env(\"PUPPET_TOKEN\")\n}}\n}}"
    ));
    scene.is_refused("reconcile", &[request("POST", &token_url)], "that origin");
    issuer.assert_untouched();

    let outcome = scene.completes("reconcile", &[scene.get("/open/a")]).saw("welcome");
    outcome.never_saw(ISSUED).never_saw(SECRET).never_showed(ISSUED);
    scene.project.assert_no_file_holds(ISSUED);
    assert_eq!(scene.server.take()[0].header("authorization"), Some(&*format!("Bearer {ISSUED}")));
    let exchanges = issuer.take();
    let basic = exchanges[0].header("authorization").unwrap().strip_prefix("Basic ").unwrap();
    assert!(BASE64_STANDARD.decode(basic).unwrap().starts_with(b"deploy:s3cr3t"));
}

#[test]
fn the_proxy_carries_only_what_is_granted_and_sees_no_credential() {
    let (mut scene, proxy, secure) = (Scene::new(), Witness::start(), Witness::start());
    let authority = format!("127.0.0.1:{}", secure.port());
    scene.more_grants = format!("network {{\n proxy = \"{}\"\n}}", proxy.url(""));
    scene.grant += &http_block(&format!("https://{authority}"), BEARER);
    scene.is_refused("reconcile", &[scene.get("/admin")], "that path");
    proxy.assert_untouched();

    proxy.answer(|arrival| match arrival.line.starts_with("CONNECT") {
        true => [response("403 Forbidden", "", "")],
        false => [response("200 OK", "", "by proxy")],
    });
    let steps = [scene.get("/open/a"), request("GET", &format!("https://{authority}/open/a"))];
    scene.completes("reconcile", &steps).saw("by proxy").saw("failed");
    let arrivals = proxy.take();
    let lines: Vec<_> = arrivals.iter().map(|arrival| arrival.line.clone()).collect();
    assert_eq!(lines, [format!("GET {}", scene.server.url("/open/a")), format!("CONNECT {authority}")]);
    assert!(arrivals.iter().all(|arrival| arrival.header("authorization").is_none()));
    scene.server.assert_untouched();
    secure.assert_untouched();
}
