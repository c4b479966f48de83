//! Proxies, extra authorities and client certificates.

use std::fs;

use cofferdam_gate::Capability::{Read, Write};
use cofferdam_gate::SendError;
use rustls::pki_types::CertificateDer;
use rustls::server::WebPkiClientVerifier;
use tokio::join;
use tokio_rustls::TlsAcceptor;

use crate::server::{OK, Peer, Server, closing, soon};
use crate::*;

/// Writes `NAME.pem` and `NAME.key`.
fn certify(folder: &Path, name: &str) -> rcgen::CertifiedKey<rcgen::KeyPair> {
    let key = rcgen::KeyPair::generate().unwrap();
    let mut params = rcgen::CertificateParams::new([name.to_owned()]).unwrap();
    params.distinguished_name.push(rcgen::DnType::CommonName, name);
    let cert = params.self_signed(&key).unwrap();
    fs::write(folder.join(format!("{name}.pem")), cert.pem()).unwrap();
    fs::write(folder.join(format!("{name}.key")), key.serialize_pem()).unwrap();
    rcgen::CertifiedKey { cert, signing_key: key }
}

/// For `api.test`. It asks for one of `clients`, if there are any.
fn acceptor(folder: &Path, clients: &[CertificateDer<'static>]) -> TlsAcceptor {
    #[expect(deprecated, reason = "the gate's own choice of cryptography")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(clients.to_vec());
    let verifier = match clients {
        [] => WebPkiClientVerifier::no_client_auth(),
        _ => WebPkiClientVerifier::builder_with_provider(roots.into(), cryptography.clone()).build().unwrap(),
    };
    let made = certify(folder, "api.test");
    let config =
        rustls::ServerConfig::builder_with_provider(cryptography).with_safe_default_protocol_versions();
    let key = made.signing_key.serialize_der().try_into().unwrap();
    Arc::new(
        config
            .unwrap()
            .with_client_cert_verifier(verifier)
            .with_single_cert(vec![made.cert.der().clone()], key)
            .unwrap(),
    )
    .into()
}

fn client(block: &str, certificate: &str, key: &str) -> String {
    format!(
        "{block} {{\nclient_certificate {{\ncertificate = \"{certificate}.pem\"\nkey = file(\"{key}.key\")\n}}\n}}\n"
    )
}

#[tokio::test]
async fn reads_and_writes_never_share_a_client_certificate() {
    let (server, folder) = (Server::start().await, tempfile::tempdir().unwrap());
    let clients = ["writer", "reader"].map(|name| certify(folder.path(), name).cert.der().clone());
    let (acceptor, origin) = (acceptor(folder.path(), &clients), format!("https://api.test:{}", server.port));
    let lease_with = |credentials: String| {
        let block = http_block(&origin, &format!("private = true\nca = \"api.test.pem\"\n{credentials}"));
        lease(&permit_in(folder.path(), &[], &block).unwrap(), Write)
    };
    let lease =
        lease_with(client("credential", "writer", "writer") + &client("read_credential", "reader", "reader"));
    let mut kept = Vec::new();
    for (method, expected) in ["DELETE", "GET"].into_iter().zip(&clients) {
        let script = async {
            let mut peer = Peer(acceptor.accept(server.accept().await.0).await.unwrap());
            assert_eq!(&peer.0.get_ref().1.peer_certificates().unwrap()[0], expected);
            peer.answer("\r\n\r\n", OK).await;
            kept.push(peer);
        };
        join!(soon(lease.send(request(method, format!("{origin}/teams"), ""))), script).0.unwrap();
    }
    let mismatched = lease_with(client("credential", "writer", "reader"));
    let response = soon(mismatched.send(request("GET", format!("{origin}/teams"), ""))).await;
    assert_eq!(response.unwrap_err(), SendError::Credential);
}

#[test]
fn another_certificate_is_another_allowance() {
    let folder = tempfile::tempdir().unwrap();
    for text in [
        "network { ca = [\"a.pem\"] }".into(),
        grant(&http_block("https://a.test", &client("credential", "a", "a"))),
    ] {
        let [before, after] = [(); 2].map(|()| {
            certify(folder.path(), "a");
            grants(folder.path(), &text).allowances()
        });
        assert_ne!(before, after);
    }
}

#[tokio::test]
async fn a_proxy_carries_tls_in_a_tunnel_and_never_sees_a_credential() {
    let (proxy, local, folder) = (Server::start().await, Server::start().await, tempfile::tempdir().unwrap());
    let acceptor = acceptor(folder.path(), &[]);
    let blocks = [("https://api.test", BEARER), ("http://plain.test", ""), (&local.origin, BEARER)];
    let blocks = blocks.map(|(origin, settings)| http_block(origin, settings)).join("\n");
    let network = format!("network {{\nproxy = \"{}\"\nca = [\"api.test.pem\"]\n}}\n", proxy.origin);
    let gate = gate(folder.path(), &[], &(network + &grant(&blocks)));
    let gate = gate.resolving_with(Arc::new(|name| panic!("looked up {name}")));
    let lease = lease(&rest(&gate), Read);
    let get = |url: &str| soon(lease.send(request("GET", url, "")));

    let refusal = closing(403, "");
    assert_eq!(
        join!(get("https://api.test/teams"), proxy.answer(&refusal)).0.unwrap_err(),
        SendError::Connect
    );
    let script = async {
        let mut peer = proxy.accept().await;
        let opening = peer.answer("\r\n\r\n", "HTTP/1.1 200 Connection established\r\n\r\n").await;
        assert_eq!(opening, "CONNECT api.test:443 HTTP/1.1\r\nhost: api.test:443\r\n\r\n");
        Peer(acceptor.accept(peer.0).await.unwrap()).answer("\r\n\r\n", OK).await
    };
    let (response, seen) = join!(get("https://api.test/teams"), script);
    assert!(response.is_ok() && seen.starts_with("GET /teams ") && seen.contains(TOKEN));

    let seen = join!(get("http://plain.test/teams?a=1"), proxy.answer(OK)).1;
    assert!(seen.starts_with("GET http://plain.test/teams?a=1 HTTP/1.1\r\n"), "{seen}");
    assert!(join!(get(&local.teams()), local.answer(OK)).1.contains(TOKEN));
    assert_eq!(get("http://other.test/teams").await.unwrap_err(), SendError::Refused);
    proxy.assert_no_new_connection().await;
}
