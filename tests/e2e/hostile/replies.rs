//! Huge and malformed replies and components are errors, and never reach state.

use super::scene::Scene;
use crate::harness::puppet::{Step, component, script, step};

fn answer(text: &str, repeat: u64) -> Step {
    step("answer").with("text", text).with("repeat", repeat)
}

fn is_rejected(steps: &[Step], reason: &str) {
    let mut scene = Scene::new();
    scene.guest_mib = 100;
    scene.is_stopped("reconcile", steps, reason);
    scene.more_stack = "output \"seen\" {\n value = puppet_thing.it.seen\n}".into();
    scene
        .completes("reconcile", &[answer(r#"{"seen": "well formed", "hex": ""}"#, 1)])
        .printed("well formed");
}

cases! { is_rejected;
    text_that_is_not_json: &[answer("{not json", 1)], "malformed";
    json_that_is_not_an_object: &[answer("[]", 1)], "malformed";
    json_with_more_after_it: &[answer("{}", 2)], "malformed";
    json_nested_without_end: &[answer(r#"{"a":"#, 1_000_000)], "malformed";
    a_document_past_the_limit: &[answer(r#"{"a":""#, 1), answer("x", 20 << 20), answer(r#""}"#, 1)], "larger than";
    a_mark_on_a_path_that_is_not_there: &[step("mark_unknown").with("text", "missing")], "malformed";
    an_unknown_after_the_apply: &[answer(r#"{"a":null}"#, 1), step("mark_unknown").with("text", "a")], "malformed";
}

#[test]
fn a_huge_error_message_is_shortened() {
    let mut scene = Scene::new();
    scene.guest_mib = 100;
    let fail = step("fail").with("text", "sorry ").with("repeat", 1 << 20);
    let outcome = scene.apply(&script(&[("reconcile", &[fail])])).failed_with(&["puppet_thing.it", "sorry"]);
    assert!(outcome.stderr.len() < 100_000, "{} bytes", outcome.stderr.len());
    scene.assert_recovers();
}

fn does_not_load(bytes: &[u8], limits: &str, reason: &str) {
    let mut scene = Scene::new();
    scene.limits = limits.into();
    scene.install(bytes);
    scene.apply(&script(&[])).failed_with(&[]).reported(&["puppet.wasm", reason]);
    scene.project.assert_no_writes();
    scene.install(component());
    scene.assert_recovers();
}

cases! { does_not_load;
    a_native_program: b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0", "", "not a provider";
    a_core_module: b"\0asm\x01\0\0\0", "", "not a provider";
    a_component_with_no_exports: b"\0asm\x0d\0\x01\0", "", "not a provider";
    half_a_component: &component()[..component().len() / 2], "", "not a provider";
    a_component_past_the_limit: &vec![0; 2 << 20], "component_mib = 1", "1 MiB";
}
