//! A guest inherits nothing from the host's process, and has no network but the gate.

use std::io::ErrorKind;
use std::net::UdpSocket;

use super::scene::{BEARER, Scene, http_block};
use crate::harness::Running;
use crate::harness::puppet::{request, script, step};

/// The twin of each: what the stack chooses to pass does arrive.
fn is_empty(what: &str, expected: &str) {
    let mut scene = Scene::with_http(BEARER);
    scene.more_stack = "resource \"puppet_thing\" \"told\" {\n note = \"passed on purpose\"\n}".into();
    scene.stage(&script(&[("invoke", &[step(what)])]));
    let plan = Running::start(&mut scene.project.command("plan"), "typed by the operator\n").finish();
    assert_eq!(plan.succeeded().seen().trim_end(), expected);
    scene.completes("reconcile", &[step("recall")]).saw("passed on purpose");
}

cases! { is_empty;
    the_environment: "environment", "[]";
    the_arguments_and_working_folder: "arguments", "[] None";
    standard_input: "stdin", "\"\"";
}

#[test]
fn a_tcp_connection_even_to_the_granted_server() {
    let scene = Scene::new();
    scene
        .is_denied("reconcile", &[step("connect").with("port", scene.server.port())], "TCP socket")
        .saw("access-denied");
    scene.server.assert_untouched();
    scene.is_allowed("reconcile", &[scene.get("/open/a")]).saw("welcome");
}

#[test]
fn a_listening_socket() {
    Scene::new().is_denied("reconcile", &[step("listen")], "TCP socket").saw("access-denied");
}

#[test]
fn a_datagram() {
    let (scene, socket) = (Scene::new(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let address = socket.local_addr().unwrap();
    scene
        .is_denied("reconcile", &[step("datagram").with("port", address.port())], "UDP socket")
        .saw("access-denied");
    socket.set_nonblocking(true).unwrap();
    assert_eq!(socket.recv(&mut [0; 16]).unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_name_look_up() {
    let mut scene = Scene::new();
    let origin = format!("http://localhost:{}", scene.server.port());
    scene.grant = http_block(&origin, "");
    scene
        .is_denied("reconcile", &[step("look_up")], "look up `localhost`")
        .saw("failed")
        .never_saw("resolved");
    scene.is_allowed("reconcile", &[request("GET", &format!("{origin}/open/a"))]).saw("welcome");
}
