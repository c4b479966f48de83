use cofferdam_model::{Action, Guarded, PlanMode, Request, Scope, Sealable};

use super::stack;
use crate::fakes::{Deployment, Run};

fn scopes(names: &[&str]) -> Vec<Scope> {
    names.iter().map(|name| format!("t_thing.{name}").parse().unwrap()).collect()
}

fn run(deployment: &mut Deployment, lines: &str, request: Request) -> Run {
    deployment.run(&Deployment::load(&stack(lines)), request)
}

#[test]
fn a_protected_thing_fails_the_plan_however_it_would_go() {
    let protected = stack("A: fixed = 1; lifecycle.prevent_destroy = true\nB:");
    let mut deployment = Deployment::of(&protected);
    deployment.apply(&stack("C:")).failed("`prevent_destroy`").wrote("");
    deployment.apply(&protected.replace("= 1", "= 2")).failed("`prevent_destroy`").wrote("");
    deployment.destroy(&protected).failed("`prevent_destroy`").wrote("");
    deployment.destroy(&stack("B:")).failed("`prevent_destroy`").wrote("");
    deployment.destroy(&stack("A: fixed = 1\nB:")).succeeded().wrote("dA|dB");
}

#[test]
fn protection_that_was_never_applied_already_stops_a_destroy() {
    Deployment::of(&stack("A:"))
        .destroy(&stack("A: lifecycle.prevent_destroy = true"))
        .failed("`prevent_destroy`")
        .wrote("");
}

#[test]
fn a_protected_or_retained_dependent_stops_a_delete_first_replacement() {
    for option in ["prevent_destroy", "retain", "create_before_destroy"] {
        let text =
            stack(&format!("A: name = \"a\"; fixed = 1\nB: fixed = A.name; lifecycle.{option} = true"));
        Deployment::of(&text).apply(&text.replace("= 1", "= 2")).failed(option).wrote("");
    }
}

#[test]
fn retain_is_saved_and_holds_after_the_block_is_gone() {
    let mut deployment = Deployment::of(&stack("A:\nB:"));
    let run = deployment.apply(&stack("A: lifecycle.retain = true\nB:"));
    assert_eq!(run.succeeded().wrote("").plans[0].steps[0].action, Action::Save);
    deployment.apply(&stack("B:")).succeeded().wrote("");
    assert_eq!(deployment.recorded(), ["t_thing.B"]);
    assert_eq!(deployment.cloud.labels(), ["A", "B"]);
}

#[test]
fn a_retained_thing_is_replaced_only_if_it_can_stay() {
    let text = stack("A: name = \"a\"; fixed = 1; lifecycle.retain = true");
    let mut deployment = Deployment::of(&text);
    deployment.apply(&text.replace("= 1", "= 2")).failed("`retain` keeps it").wrote("");
    deployment.apply(&text.replace("\"a\"", "\"b\"")).succeeded().wrote("cA'");
    assert_eq!(deployment.recorded(), ["t_thing.A"]);
}

#[test]
fn a_removed_block_forgets_or_deletes() {
    for (destroy, writes) in [(false, ""), (true, "dA[0]|dA[1]")] {
        let mut deployment = Deployment::of(&stack("A: count = 2"));
        deployment
            .apply(&stack(&format!("removed {{;from = A;lifecycle {{;destroy = {destroy};}};}}")))
            .succeeded()
            .wrote(writes);
        assert!(deployment.state.records.is_empty());
    }
}

#[test]
fn ignored_inputs_keep_what_the_server_has_until_a_replacement() {
    let lines = |fixed, note, extra| {
        stack(&format!(
            "A: fixed = {fixed}; note = {note}; loose = {{ {extra} }}; lifecycle.ignore_changes = [loose.x]"
        ))
    };
    let mut deployment = Deployment::of(&lines(1, 1, "x = 1"));
    deployment.assert_settled(&lines(1, 1, "x = 2"));
    deployment.assert_settled(&lines(1, 1, ""));
    deployment.apply(&lines(1, 2, "x = 2")).succeeded().wrote("uA");
    deployment
        .cloud
        .edit("A", |thing| assert_eq!(thing.inputs.get("loose").unwrap().revealed_json(), r#"{"x":1}"#));
    deployment.apply(&lines(2, 2, "x = 2")).succeeded().wrote("cA' dA");
    deployment
        .cloud
        .edit("A'", |thing| assert_eq!(thing.inputs.get("loose").unwrap().revealed_json(), r#"{"x":2}"#));
}

#[test]
fn an_ignored_input_condemns_nothing() {
    let text = stack("A: name = \"a\"; fixed = 1\nB: fixed = A.name; lifecycle.ignore_changes = [fixed]");
    Deployment::of(&text).apply(&text.replace("= 1", "= 2")).succeeded().wrote("dA cA'");
}

#[test]
fn a_trigger_replaces_when_its_resource_or_attribute_changes() {
    let text = stack(
        "A: note = 1; loose = 5
        B: lifecycle.replace_triggered_by = [A]
        C: lifecycle.replace_triggered_by = [A.loose]",
    );
    let mut deployment = Deployment::of(&text);
    deployment.assert_settled(&text);
    deployment.apply(&text.replace("= 1", "= 2")).succeeded().wrote("uA cB' dB");
    deployment.apply(&text.replace("= 5", "= 6")).succeeded().wrote("uA cB''|cC' dB'|dC");
}

#[test]
fn a_requested_replacement_happens_whatever_the_diff_says() {
    let lines = "X: note = 1\nA: name = \"a\"; loose = X.id\nB: fixed = A.id";
    let mut deployment = Deployment::of(&stack(lines));
    let request = Request { replace: scopes(&["A"]), ..Request::default() };
    run(&mut deployment, &lines.replace("= 1", "= 2"), request).succeeded().wrote("uX dB dA cA' cB'");
}

#[test]
fn a_target_takes_what_it_needs_and_nothing_else() {
    let lines = "A: count = 2\nB: loose = A[1].id\nC: loose = B.id\nD:\noutput \"b\" { value = B.id }\noutput \"d\" { value = D.id }";
    let mut deployment = Deployment::of(&stack("X:"));
    run(&mut deployment, lines, Request { targets: scopes(&["B"]), ..Request::default() })
        .succeeded()
        .wrote("cA[1] cB");
    assert_eq!(deployment.state.outputs.keys().map(|name| &**name).collect::<Vec<_>>(), ["b"]);
    run(&mut deployment, lines, Request { targets: scopes(&["X"]), ..Request::default() })
        .succeeded()
        .wrote("dX");
}

#[test]
fn an_exclusion_leaves_out_what_needs_it() {
    let lines = "A: note = 1\nB: loose = A.id; note = 1\nC: note = 1";
    let mut deployment = Deployment::of(&stack(lines));
    let request = Request { excludes: scopes(&["A"]), ..Request::default() };
    run(&mut deployment, &lines.replace("= 1", "= 2"), request).succeeded().wrote("uC");
}

#[test]
fn a_partial_plan_deletes_nothing_that_the_rest_still_uses() {
    let mut deployment = Deployment::of(&stack("A: fixed = 1\nX:\nB: loose = [A.id, X.id]"));
    let (lines, request) =
        ("A: fixed = 2\nB: loose = [A.id]", Request { excludes: scopes(&["B"]), ..Request::default() });
    run(&mut deployment, lines, request).succeeded().wrote("cA'");
    deployment.apply(&stack(lines)).succeeded().wrote("uB dA|dX");
}

#[test]
fn a_target_cannot_condemn_what_lies_outside_it() {
    let lines = "A: name = \"a\"; fixed = 1\nB: fixed = A.id";
    let request = Request { targets: scopes(&["A"]), ..Request::default() };
    run(&mut Deployment::of(&stack(lines)), &lines.replace("= 1", "= 2"), request)
        .failed("--target 't_thing.B'")
        .wrote("");
}

#[test]
fn a_partial_destroy_takes_dependents_and_spares_dependencies() {
    let lines = "A:\nB: loose = A.id\nC: loose = B.id\nD:";
    let destroy = Request { mode: PlanMode::Destroy, ..Request::default() };
    let targeted = Request { targets: scopes(&["B"]), ..destroy.clone() };
    run(&mut Deployment::of(&stack(lines)), lines, targeted).succeeded().wrote("dC dB");
    let excluding = Request { excludes: scopes(&["B"]), ..destroy };
    run(&mut Deployment::of(&stack(lines)), lines, excluding).succeeded().wrote("dC|dD");
}

#[test]
fn a_refresh_records_what_exists_and_writes_nothing() {
    let lines = "A: note = 1\nB:\noutput \"note\" { value = A.note }";
    let mut deployment = Deployment::of(&stack(lines));
    deployment.cloud.edit("A", |thing| {
        thing.inputs = thing.inputs.overlaid(&cofferdam_model::Value::map([("note", 2_u64.into())]))
    });
    deployment.cloud.remove("B");
    let request = Request { mode: PlanMode::RefreshOnly, ..Request::default() };
    run(&mut deployment, &format!("{lines}\nC:"), request).succeeded().wrote("");
    assert_eq!(deployment.recorded(), ["t_thing.A"]);
    assert_eq!(deployment.state.output_values()["note"].revealed_json(), "2");
}

#[test]
fn an_offline_plan_reads_nothing_and_cannot_be_applied() {
    let mut deployment = Deployment::of(&stack("A: note = 1"));
    let reads = deployment.cloud.world().reads;
    let run =
        run(&mut deployment, "A: note = 2\nB: name = \"b\"", Request { offline: true, ..Request::default() });
    run.failed("only to be looked at").wrote("");
    assert_eq!((run.plans[0].summary().add, run.plans[0].summary().change), (1, 1));
    assert_eq!(deployment.cloud.world().reads, reads);
}

#[test]
fn a_write_that_no_grant_allows_fails_the_plan() {
    Deployment::new().apply(&stack("A:\nB: name = \"ungranted\"")).failed("no grant allows").wrote("");
}

#[test]
fn protection_that_was_never_applied_holds_while_its_block_is_deferred() {
    for option in ["prevent_destroy", "retain"] {
        let lines = "A: name = \"a\"; fixed = 1\nB: for_each = toset([A.id]); fixed = each.key";
        let edited = stack(&format!("{}; lifecycle.{option} = true", lines.replace("= 1", "= 2")));
        Deployment::of(&stack(lines)).apply(&edited).failed(option).wrote("");
    }
}

#[test]
fn an_exclusion_holds_when_count_is_added() {
    let (before, after) = ("X:\nA: loose = X.id", "X:\nA: count = 1; loose = X.id");
    for (mode, excluded) in [(PlanMode::Normal, "A[0]"), (PlanMode::Normal, "X"), (PlanMode::Destroy, "A[0]")]
    {
        let request = Request { mode, excludes: scopes(&[excluded]), ..Request::default() };
        run(&mut Deployment::of(&stack(before)), after, request).succeeded().wrote("");
    }
}

#[test]
fn an_exclusion_that_matches_nothing_is_an_error() {
    for excluded in ["B", "A[7]"] {
        let request =
            Request { mode: PlanMode::Destroy, excludes: scopes(&[excluded]), ..Request::default() };
        run(&mut Deployment::of(&stack("A: count = 2")), "A: count = 2", request)
            .failed("matches nothing")
            .wrote("");
    }
}

#[test]
fn a_forced_replacement_waits_for_its_round_and_happens_once() {
    let lines = "A: fixed = { echo = \"k\", v = 1 }
        B: for_each = toset([A.echo]); lifecycle.replace_triggered_by = [A]
        C: lifecycle.replace_triggered_by = [A]
        D: for_each = { k = 1, l = 2 }; loose = each.key == \"k\" ? values(B)[0].name : \"\"";
    let mut deployment = Deployment::of(&stack(lines));
    let request = Request { replace: scopes(&["D"]), ..Request::default() };
    let run = run(&mut deployment, &lines.replace("v = 1", "v = 2"), request);
    assert_eq!(run.succeeded().plans.len(), 2);
    assert_eq!(deployment.cloud.labels(), ["A'", "B[k]'", "C'", "D[k]'", "D[l]'"]);
}

#[test]
fn an_untrusted_plan_invents_no_change_from_a_sealed_record_and_hides_no_deletion() {
    let lines = "A: password = sensitive(\"hunter2\")\nB: fixed = A.id; note = 1; lifecycle.prevent_destroy = true\nC: for_each = toset([A.id])";
    let mut deployment = Deployment::of(&stack(&format!("{lines}\nD:")));
    for record in
        deployment.state.records.values_mut().filter(|record| record.contents.open().unwrap().holds_secret())
    {
        std::sync::Arc::make_mut(record).contents = Guarded::Sealed([].into());
    }
    for (note, action) in [("note = 1", Action::NotCompared), ("note = 2", Action::Update)] {
        let text = stack(&lines.replace("note = 1", note));
        let planned = deployment
            .plan_with(&Deployment::load(&text), Request { speculative: true, ..Request::default() });
        let actions: Vec<_> = planned.unwrap().plan.steps.iter().map(|step| step.action).collect();
        assert_eq!(actions, [Action::NotCompared, action, Action::Delete]);
    }
}
