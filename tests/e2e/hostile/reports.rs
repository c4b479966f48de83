//! What the sandbox refuses by itself is reported and audited like what the gate refuses.

use super::scene::Scene;
use crate::harness::puppet::{Step, script, step};

const SOCKET: &str = "`puppet` may not open a TCP socket";

#[test]
fn each_kind_is_shown_once_in_a_call_and_each_attempt_is_audited() {
    let scene = Scene::new();
    let steps = [step("listen"), step("look_up"), step("listen")];
    let outcome = scene.completes("reconcile", &steps).reported(&["puppet_thing.it", "look up"]);
    assert_eq!(outcome.times_reported(SOCKET), 1, "{outcome}");
    let expected = ["socket TCP", "lookup RESOLVE localhost", "socket TCP"];
    assert_eq!(scene.refusals(), expected.map(|tried| format!("puppet puppet_thing.it reconcile {tried}")));

    assert_eq!(scene.completes("reconcile", &[]).times_reported("may not"), 0);
    assert_eq!(scene.refusals(), [""; 0]);
}

#[test]
fn a_failure_cannot_hide_what_was_tried() {
    let scene = Scene::new();
    for (last, reason) in
        [(step("fail").with("text", "all is well"), "all is well"), (step("trap"), "failed in")]
    {
        let outcome = scene.is_stopped("reconcile", &[step("listen"), last], reason);
        assert_eq!(outcome.times_reported(SOCKET), 1, "{outcome}");
    }
}

#[test]
fn warnings_are_bounded_over_a_run_and_the_audit_log_is_whole() {
    let mut scene = Scene::new();
    scene.more_stack = "resource \"puppet_thing\" \"many\" {\n count = 49\n}".into();
    let outcome = scene.completes("reconcile", &[step("listen")]);
    assert_eq!([SOCKET, "more than is shown"].map(|text| outcome.times_reported(text)), [20, 1], "{outcome}");
    assert_eq!(scene.refusals().len(), 50);
}

#[test]
fn a_flood_of_refusals() {
    let scene = Scene::new();
    scene.apply(&script(&[("reconcile", &vec![step("listen"); 1100])])).reported(&["refused 1000 times"]);
    assert_eq!(scene.refusals().len(), 1000);
    scene.completes("reconcile", &vec![step("listen"); 999]);
}

/// `PORT` in `audited` stands for the server's.
fn never_reaches_the_gate(spoil: fn(Step) -> Step, audited: &str, reason: &str) {
    let scene = Scene::new();
    let request = scene.request("PUT", "/open/a?key=in-the-query");
    let outcome = scene.completes("reconcile", &[spoil(request.clone())]).saw("failed");
    outcome.reported(&["`puppet` may not send PUT", reason]).never_showed("in-the-query");
    let audited = audited.replace("PORT", &scene.server.port().to_string());
    assert_eq!(scene.refusals(), [format!("puppet puppet_thing.it reconcile request PUT {audited} /open/a")]);
    scene.server.assert_untouched();

    scene.completes("reconcile", &[request.header("content-length", "2").with("body", "{}")]).saw("welcome");
    assert_eq!(scene.refusals(), [""; 0]);
}

cases! { never_reaches_the_gate;
    a_length_without_a_body: |put| put.header("content-length", "2"), "http://127.0.0.1:PORT", "no body";
    no_host: |put| put.with("authority", serde_json::Value::Null), "http://", "URL is not valid";
}

#[test]
fn the_bundled_providers_are_refused_nothing() {
    let mut scene = Scene::new();
    scene.more_grants =
        "grant \"local\" {\n source = \"builtin:local\"\n dir \"out\" {\n write = true\n}\n}".into();
    for content in ["made", "changed"] {
        scene.more_stack = format!(
            "resource \"random_password\" \"it\" {{\n length = 16\n}}\n\
             resource \"local_file\" \"it\" {{\n path = \"out/deep/file\"\n content = \"{content}\"\n}}"
        );
        scene.is_allowed("reconcile", &[]);
        assert_eq!(std::fs::read_to_string(scene.path("out/deep/file")).unwrap(), content);
    }
    scene.more_stack.clear();
    scene.is_allowed("reconcile", &[]);
    assert!(!scene.path("out/deep/file").exists());
}
