//! Text from a guest or a stack cannot drive a terminal or a CI runner.

use serde_json::json;

use super::scene::Scene;
use crate::harness::Outcome;
use crate::harness::puppet::{Step, script, step};

const PAYLOAD: &str = "visible\u{1b}[2J\u{1b}]0;title\u{7}\u{9b}1m\u{202e}\r::error::a\n::set-output name=b::c\n  ::add-mask::d\n##[error]e";

/// The twin is in the payload: its ordinary word must be shown.
#[track_caller]
fn assert_inert(outcome: Outcome) {
    let shown = format!("{}{}", outcome.stdout, outcome.stderr);
    assert!(shown.contains("visible"), "{outcome}");
    assert!(!shown.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'), "{shown:?}");
    assert!(!shown.lines().any(|line| line.trim_start().starts_with("::")), "{shown}");
    assert!(!shown.contains("##["), "{shown}");
}

fn from_a_guest(call: &str, steps: &[Step]) {
    let mut scene = Scene::new();
    scene.more_stack = "output \"all\" {\n value = data.puppet_probe.it\n}".into();
    assert_inert(scene.apply(&script(&[(call, steps)])));
    scene.assert_recovers();
}

cases! { from_a_guest;
    in_a_log: "reconcile", &[step("log").with("text", PAYLOAD)];
    in_an_error: "reconcile", &[step("fail").with("text", PAYLOAD)];
    in_last_words: "reconcile", &[step("print").with("text", PAYLOAD), step("trap")];
    in_an_output: "invoke", &[step("answer").with("text", json!({ "a": PAYLOAD }).to_string())];
    in_a_key: "invoke", &[step("answer").with("text", json!({ PAYLOAD: 1 }).to_string())];
    in_a_refused_file_name: "diff", &[step("announce_file").with("text", format!("{PAYLOAD}/a"))];
}

fn from_a_stack(blocks: &str, later: &str) {
    let mut scene = Scene::new();
    scene.more_stack = blocks.replace("PAYLOAD", &json!(PAYLOAD).to_string());
    assert_inert(scene.apply(&json!({})));
    assert_inert(scene.run(later));
}

cases! { from_a_stack;
    in_an_instance_key: "resource \"puppet_thing\" \"each\" {\n for_each = toset([PAYLOAD])\n}", "state list";
    in_an_input: "resource \"puppet_thing\" \"one\" {\n note = PAYLOAD\n}", "state show puppet_thing.one";
    in_a_stack_s_output: "output \"o\" {\n value = PAYLOAD\n}", "output";
    in_a_missing_file_s_name: "output \"o\" {\n value = file(PAYLOAD)\n}", "plan";
    in_a_quoted_source_line: "output \"o\" {\n value = nothing # visible\u{1b}[2J\u{9b}##[error]\n}", "validate";
}
