use cofferdam_model::{Action, Reason, ReplaceOrder};

use super::stack;
use crate::fakes::Deployment;

/// Applies the stack with `VERSION` as 1 and then as 2.
#[track_caller]
fn second_version_writes(lines: &str, writes: &str) {
    let version = |number| stack(&lines.replace("VERSION", number));
    let mut deployment = Deployment::of(&version("1"));
    deployment.apply(&version("2")).succeeded().wrote(writes);
    deployment.assert_settled(&version("2"));
}

#[test]
fn things_are_made_in_order_and_destroyed_in_reverse() {
    let text = stack("C: depends_on = [B]\nB: loose = A.id\nA:");
    let mut deployment = Deployment::new();
    deployment.apply(&text).succeeded().wrote("cA cB cC");
    deployment.assert_settled(&text);
    deployment.destroy(&text).succeeded().wrote("dC dB dA");
    assert!(deployment.state.records.is_empty());
}

#[test]
fn a_replacement_replaces_what_is_built_on_it() {
    second_version_writes("A: fixed = VERSION\nB: fixed = A.id", "cA' cB' dB dA");
}

#[test]
fn a_replacement_updates_what_can_follow_it() {
    second_version_writes("A: fixed = VERSION\nB: loose = A.id", "cA' uB dA");
}

#[test]
fn delete_first_takes_what_is_built_on_it_first() {
    second_version_writes("A: name = \"a\"; fixed = VERSION\nB: fixed = A.id", "dB dA cA' cB'");
}

#[test]
fn delete_first_condemns_only_what_would_be_replaced() {
    let lines = "A: name = \"a\"; fixed = VERSION
        B: depends_on = [A]
        D: fixed = B.id
        C: fixed = A.id
        E: fixed = C.id
        F: loose = C.id";
    second_version_writes(lines, "dE dC dA cA' cC' cE'|uF");
}

#[test]
fn a_dependent_on_a_name_that_stays_the_same_is_condemned_too() {
    let lines = "A: name = \"a\"; fixed = VERSION\nB: fixed = A.name\nC: loose = B.id";
    second_version_writes(lines, "dB dA cA' cB' uC");
    let plan =
        Deployment::of(&stack(&lines.replace("VERSION", "1"))).plan(&stack(&lines.replace("VERSION", "2")));
    assert_eq!(plan.steps[1].reason, Some(Reason::DependencyReplaced));
}

#[test]
fn a_value_condemns_through_locals_conditions_and_data_sources() {
    let lines = "A: name = \"a\"; fixed = VERSION
        locals {;big = A.id != \"\";}
        B: fixed = local.big ? 1 : 2
        data \"t_thing\" \"a\" {;name = A.name;}
        C: fixed = data.t_thing.a.id
        D: count = length([A.id])";
    second_version_writes(lines, "dB|dC dA cA' cB'|cC'");
}

#[test]
fn the_user_chooses_the_order_over_the_provider() {
    second_version_writes(
        "A: fixed = VERSION; lifecycle.create_before_destroy = false\nB: fixed = A.id",
        "dB dA cA' cB'",
    );
    let lines = "A t_blind: name = \"a\"; fixed = VERSION; lifecycle.create_before_destroy = true";
    let mut deployment = Deployment::of(&stack(&lines.replace("VERSION", "1")));
    let run = deployment.apply(&stack(&lines.replace("VERSION", "2")));
    assert_eq!(run.plans[0].steps[0].action, Action::Replace(ReplaceOrder::CreateFirst));
    run.failed("the name is taken").wrote("");
    assert_eq!(deployment.recorded(), ["t_blind.A"]);
}

#[test]
fn generations_that_collide_are_an_error_and_the_old_one_survives() {
    for kind in ["t_thing", "t_blind"] {
        let lines = format!(
            "A {kind}: name = \"a\"; on_conflict = \"return\"; fixed = 1; lifecycle.create_before_destroy = true"
        );
        let mut deployment = Deployment::of(&stack(&lines));
        deployment.apply(&stack(&lines.replace("= 1", "= 2"))).failed("cannot be created first").wrote("");
        assert_eq!(deployment.cloud.labels(), ["A"]);
        deployment.assert_settled(&stack(&lines));
    }
}

#[test]
fn a_planned_replacement_is_dropped_when_its_input_comes_back_the_same() {
    let lines = |version| {
        stack(&format!(
            "A: fixed = {{ echo = 7, v = {version} }}\nB: fixed = A.echo\nC: loose = B.name; note = {version}"
        ))
    };
    let mut deployment = Deployment::of(&lines(1));
    let run = deployment.apply(&lines(2));
    assert!(matches!(run.plans[0].steps[1].action, Action::Replace(_)));
    run.succeeded().wrote("cA' uC dA");
    deployment.assert_settled(&lines(2));
}

#[test]
fn a_condemned_dependent_is_spared_with_what_condemned_it() {
    let lines = "X: fixed = { echo = 7, v = VERSION }\nA: name = \"a\"; fixed = X.echo\nB: fixed = A.id";
    second_version_writes(lines, "cX' dX");
}

#[test]
fn a_dependent_that_drops_its_reference_still_goes_first() {
    let mut deployment = Deployment::of(&stack("A: name = \"a\"; fixed = 1\nB: fixed = A.id"));
    let text = stack("A: name = \"a\"; fixed = 2; loose = B.id\nB: fixed = 0");
    deployment.apply(&text).succeeded().wrote("dB cB' dA cA'");
    deployment.assert_settled(&text);
}

#[test]
fn an_orphan_built_on_a_delete_first_replacement_goes_before_it() {
    let mut deployment = Deployment::of(&stack("A: name = \"a\"; fixed = 1\nB: fixed = A.id"));
    deployment.apply(&stack("A: name = \"a\"; fixed = 2")).succeeded().wrote("dB dA cA'");
}

#[test]
fn a_member_is_deleted_after_its_group_lets_go() {
    let lines = |count| stack(&format!("M: count = {count}\nG: loose = M[*].id"));
    Deployment::of(&lines(2)).apply(&lines(1)).succeeded().wrote("uG dM[1]");
}

#[test]
fn a_swapped_dependency_is_made_first_and_deleted_last() {
    let mut deployment = Deployment::of(&stack("X:\nB: fixed = X.id"));
    deployment.apply(&stack("Y:\nB: fixed = Y.id")).succeeded().wrote("cY cB' dB dX");
}

#[test]
fn replacing_one_key_touches_only_that_keys_dependent() {
    let lines = "locals {;ids = { for key, thing in A : key => thing.id };}
        A: for_each = { x = VERSION, y = 0 }; name = each.key; fixed = each.value
        B: for_each = toset([\"x\", \"y\"]); fixed = A[each.key].id
        C: for_each = toset([\"x\", \"y\"]); fixed = local.ids[each.key]";
    second_version_writes(lines, "dB[x]|dC[x] dA[x] cA[x]' cB[x]'|cC[x]'");
}

#[test]
fn a_cycle_is_shown_with_its_places() {
    let run = Deployment::new().apply(&stack("A: loose = B.id\nB: loose = A.id"));
    run.failed("t_thing.A -> t_thing.B -> t_thing.A").wrote("");
    let error = &run.errors[0];
    let lines: Vec<_> = error
        .place
        .iter()
        .chain(error.related.iter().map(|(place, _)| place))
        .map(|place| place.to_string())
        .collect();
    assert_eq!(lines, ["main.stack.hcl:1:1", "main.stack.hcl:7:1"]);
}
