use cofferdam_model::{Action, Path, Sealable, Value};

use super::stack;
use crate::fakes::{Deployment, Fault};

#[test]
fn drift_is_shown_as_drift_and_corrected() {
    let text = stack("A: note = 1\nB: note = 1");
    let mut deployment = Deployment::of(&text);
    deployment
        .cloud
        .edit("A", |thing| thing.inputs = thing.inputs.overlaid(&Value::map([("note", "x".into())])));
    deployment.cloud.remove("B");
    let run = deployment.apply(&text);
    let steps = &run.succeeded().wrote("uA|cB'").plans[0].steps;
    assert!(steps.iter().all(|step| step.drifted_from.is_some()));
    deployment.assert_settled(&text);
}

#[test]
fn a_read_that_fails_leaves_the_record_alone() {
    for lines in ["A:", "B:"] {
        let mut deployment = Deployment::of(&stack("A:"));
        let before = deployment.state.clone();
        deployment.cloud.fail("rA", Fault::Rejected);
        deployment.apply(&stack(lines)).failed("the read is refused").wrote("");
        assert_eq!(deployment.state, before);
    }
}

#[test]
fn a_changed_dependency_alone_is_saved() {
    let mut deployment = Deployment::of(&stack("A:\nB:"));
    let text = stack("A: depends_on = [B]\nB:");
    assert_eq!(deployment.apply(&text).succeeded().wrote("").plans[0].steps[0].action, Action::Save);
    deployment.destroy(&stack("C:")).succeeded().wrote("dA dB");
}

#[test]
fn a_secret_is_marked_wherever_the_provider_repeats_it() {
    let text = stack(
        "A: name = \"a-${sensitive(\"hunter2\")}\"; fixed = { echo = sensitive(\"hunter2\") }
        B: loose = nonsensitive(A.echo)
        output \"echo\" { value = A.echo }",
    );
    let deployment = Deployment::of(&text);
    for record in deployment.state.records.values() {
        assert!(!format!("{record:?}").contains("hunter2") && record.contents.open().unwrap().holds_secret());
    }
    assert!(!format!("{:?}", deployment.plan(&stack("C:"))).contains("hunter2"));
    assert!(deployment.state.output_values()["echo"].is_secret());
    deployment.assert_settled(&text);
}

#[test]
fn a_value_that_becomes_secret_is_saved_as_one() {
    let mut deployment = Deployment::of(&stack("A: note = 1"));
    deployment.apply(&stack("A: note = sensitive(1)")).succeeded().wrote("");
    let record = deployment.state.records.values().next().unwrap();
    assert_eq!(record.contents.open().unwrap().state.inputs.secret_paths(), [Path::key("note")]);
}

#[test]
fn without_a_key_nothing_is_written_if_a_secret_lies_ahead() {
    let mut deployment = Deployment::new();
    deployment.has_key = false;
    deployment.apply(&stack("A:\nB: loose = sensitive(A.id)")).failed("there is no key").wrote("");
}

#[test]
fn an_old_record_is_upgraded_and_a_newer_one_refused() {
    let mut deployment = Deployment::of(&stack("A: pass = \"p\""));
    deployment.cloud.edit("A", |thing| {
        thing.inputs = Value::map(thing.inputs.entries().filter(|(key, _)| &**key != "pass"))
    });
    deployment.cloud.world().schema_version = 1;
    let text = stack("A: password = \"p\"");
    deployment.apply(&text).succeeded().wrote("");
    deployment.cloud.world().schema_version = 0;
    deployment.apply(&text).failed("state holds version 1").wrote("");
}

#[test]
fn what_an_imported_object_holds_in_place_of_a_secret_is_secret() {
    let mut deployment = Deployment::new();
    deployment.cloud.world().add_foreign("t_thing", r#"{"name": "a", "fixed": {"echo": "old-password"}}"#);
    let lines =
        "A: name = \"a\"; fixed = { echo = sensitive(\"new\") }; lifecycle.ignore_changes = [fixed.echo]";
    let text = stack(&format!("{lines}\nimport {{;to = A;id = \"a\";}}"));
    let run = deployment.apply(&text);
    assert!(
        !format!("{:?} {:?}", run.succeeded().wrote("").plans, deployment.state).contains("old-password")
    );
    deployment.assert_settled(&text);
}
