use std::sync::atomic::Ordering;

use cofferdam_engine::Cancel;
use cofferdam_model::Value;

use super::stack;
use crate::fakes::{Deployment, Fault};

#[test]
fn a_crash_at_any_moment_of_many_creates_loses_and_doubles_nothing() {
    let text = stack(
        "A: count = 6; name = \"a${count.index}\"\nB t_plain: count = 6; name = \"b${count.index}\"; loose = A[count.index].id",
    );
    for moment in 0..36 {
        for then_destroy in [false, true] {
            let mut deployment = Deployment::new();
            deployment.cloud.world().lifetime = Some(moment);
            deployment.apply(&text).failed("the disk is gone");
            if then_destroy { deployment.destroy(&text) } else { deployment.apply(&text) }.succeeded();
            let (world, left) = (deployment.cloud.world(), if then_destroy { 0 } else { 12 });
            assert_eq!((world.things.len(), deployment.state.records.len()), (left, left));
            assert!(world.writes.iter().all(|write| !write.ends_with('\'')), "{:?}", world.writes);
        }
    }
}

#[test]
fn a_lost_reply_with_no_way_to_look_stops_that_resource_alone() {
    let lines = "A t_blind: name = \"a\"\nB: loose = t_blind.A.id";
    let mut deployment = Deployment::new();
    deployment.cloud.fail("cA", Fault::ReplyLost);
    deployment.apply(&stack(lines)).failed("doubt is recorded").wrote("cA");
    deployment.apply(&stack(&format!("{lines}\nC:"))).failed("Look for the object on the server").wrote("cC");
    let importing = stack(&format!("{lines}\nC:\nimport {{;to = t_blind.A;id = \"a\";}}"));
    deployment.apply(&importing).succeeded().wrote("cB");
    assert!(deployment.state.intents.is_empty());
}

#[test]
fn a_strangers_object_is_not_taken_for_a_cut_off_create() {
    for (kind, message) in [("t_plain", "cannot tell"), ("t_thing", "belongs to another stack")] {
        let (mut deployment, text) = (Deployment::new(), stack(&format!("A {kind}: name = \"a\"; note = 1")));
        deployment.cloud.fail("cA", Fault::Dropped);
        deployment.apply(&text).failed("no answer");
        Deployment::beside(&deployment.cloud, 2).apply(&text.replace("= 1", "= 2")).succeeded();
        deployment.apply(&text).failed(message).wrote("");
        deployment.destroy(&text).wrote("");
    }
}

#[test]
fn a_create_that_has_not_landed_is_repeated_under_its_own_id() {
    let (mut deployment, text) = (Deployment::new(), stack("A:"));
    deployment.cloud.fail("cA", Fault::Late);
    let first = deployment.apply(&text);
    let second = deployment.apply(&text);
    assert_eq!(second.succeeded().wrote("cA").plans[0].steps[0].new_id, first.plans[0].steps[0].new_id);
    deployment.cloud.world().land_late_creates();
    assert_eq!(deployment.cloud.labels(), ["A"]);
}

#[test]
fn a_create_that_lands_late_is_looked_for_until_its_time_is_up() {
    for lands in [true, false] {
        let (mut deployment, text) = (Deployment::new(), stack("A:"));
        deployment.cloud.fail("cA", Fault::Late);
        deployment.apply(&text).failed("no answer");
        deployment.destroy(&text).succeeded().wrote("");
        assert_eq!(deployment.state.intents.len(), 1);
        if lands {
            deployment.cloud.world().land_late_creates();
        }
        deployment.surroundings.clock.store(21 * 60, Ordering::Relaxed);
        deployment.destroy(&text).succeeded().wrote(if lands { "dA" } else { "" });
        assert!(deployment.state.intents.is_empty());
    }
}

#[test]
fn a_half_made_object_is_recorded_and_finished_and_its_predecessor_kept() {
    let text = stack("A: fixed = 1; note = 1");
    let (mut deployment, next) = (Deployment::of(&text), text.replace("fixed = 1", "fixed = 2"));
    deployment.cloud.fail("cA'", Fault::HalfMade);
    deployment.apply(&next).failed("no answer").wrote("cA'");
    assert_eq!(deployment.recorded(), ["t_thing.A", "t_thing.A (old)"]);
    deployment.apply(&next).succeeded().wrote("uA' dA");
}

#[test]
fn a_replacement_that_failed_midway_goes_on_where_it_stopped() {
    let text = stack("A: fixed = 1\nB: fixed = A.id");
    let (mut deployment, next) = (Deployment::of(&text), text.replace("= 1", "= 2"));
    deployment.cloud.fail("cB'", Fault::Rejected);
    deployment.apply(&next).failed("cB' is refused").wrote("cA'");
    deployment.apply(&next).succeeded().wrote("cB' dB dA");
}

#[test]
fn going_back_after_a_failed_replacement_reinstates_the_old_generation() {
    let text = stack("A: name = \"a\"\nB: fixed = A.id");
    let mut deployment = Deployment::of(&text);
    deployment.cloud.fail("cB'", Fault::Rejected);
    deployment.apply(&text.replace("\"a\"", "\"b\"")).wrote("cA'");
    deployment.apply(&text).succeeded().wrote("dA'");
    deployment.assert_settled(&text);
}

#[test]
fn after_a_delete_first_create_fails_only_the_create_is_left() {
    for (then, writes) in [("A: name = \"a\"; fixed = 2", "cA'"), ("locals {}", "")] {
        let mut deployment = Deployment::of(&stack("A: name = \"a\"; fixed = 1"));
        deployment.cloud.fail("cA'", Fault::Rejected);
        deployment.apply(&stack("A: name = \"a\"; fixed = 2")).failed("refused").wrote("dA");
        deployment.apply(&stack(then)).succeeded().wrote(writes);
        assert_eq!(deployment.recorded().len(), writes.len().min(1));
    }
}

#[test]
fn every_old_generation_is_deleted_in_the_end() {
    let mut deployment = Deployment::of(&stack("A: fixed = 1"));
    deployment.cloud.fail("dA", Fault::Rejected);
    deployment.apply(&stack("A: fixed = 2")).failed("dA is refused").wrote("cA'");
    deployment.apply(&stack("A: fixed = 3")).succeeded().wrote("cA'' dA|dA'");
}

#[test]
fn a_failed_delete_keeps_what_it_depends_on_and_nothing_else() {
    let text = stack("A:\nB: fixed = A.id\nC:");
    let mut deployment = Deployment::of(&text);
    deployment.cloud.fail("dB", Fault::Rejected);
    assert_eq!(deployment.destroy(&text).failed("dB is refused").wrote("dC").errors.len(), 1);
    assert_eq!(deployment.recorded(), ["t_thing.A", "t_thing.B"]);
}

#[test]
fn a_failed_create_skips_only_its_dependents() {
    let mut deployment = Deployment::new();
    deployment.cloud.fail("cF[0]", Fault::Rejected);
    let run = deployment
        .apply(&stack("F: count = 2\nG: count = 2; fixed = F[count.index].id\nH:\nI: depends_on = [F]"));
    assert_eq!(run.failed("cF[0] is refused").wrote("cF[1]|cH cG[1]").errors.len(), 1);
}

#[test]
fn an_update_that_may_have_landed_is_made_good_even_if_the_stack_goes_back() {
    let text = stack("A: password = \"old\"");
    let mut deployment = Deployment::of(&text);
    deployment.cloud.fail("uA", Fault::ReplyLost);
    deployment.apply(&text.replace("old", "new")).failed("no answer");
    deployment.apply(&text).succeeded().wrote("uA");
    deployment.cloud.edit("A", |thing| assert_eq!(thing.inputs.get("password"), Some(Value::from("old"))));
}

#[test]
fn a_transient_failure_is_tried_again() {
    let mut deployment = Deployment::new();
    deployment.cloud.fail("rA", Fault::Transient);
    deployment.cloud.fail("cA", Fault::Transient);
    deployment.apply(&stack("A:")).succeeded().wrote("cA");
}

#[test]
fn a_cancelled_apply_finishes_what_it_began_and_starts_no_more() {
    let (mut deployment, text) = (Deployment::of(&stack("X:")), stack("A:\nB: loose = A.id"));
    *deployment.surroundings.cancel_early.lock().unwrap() = Some(Cancel::default());
    deployment.apply(&text).failed("cancelled").wrote("cA");
    assert!(deployment.state.intents.is_empty());
    *deployment.surroundings.cancel_early.lock().unwrap() = None;
    deployment.apply(&text).succeeded().wrote("cB dX");
}

#[test]
fn nothing_is_sent_when_the_intent_cannot_be_written() {
    let mut deployment = Deployment::new();
    deployment.cloud.world().lifetime = Some(0);
    assert_eq!(
        deployment.apply(&stack("A: count = 10")).failed("the disk is gone").wrote("").errors.len(),
        1
    );
}

#[test]
fn a_plan_is_refused_once_state_has_moved_or_for_another_state() {
    let (mut deployment, text) = (Deployment::new(), stack("A:"));
    let plan = deployment.plan(&text);
    Deployment::beside(&deployment.cloud, 2)
        .execute(&Deployment::load(&text), &plan)
        .failed("another state")
        .wrote("");
    deployment.apply(&stack("B:")).succeeded();
    deployment.execute(&Deployment::load(&text), &plan).failed("state has changed").wrote("");
}

#[test]
fn an_apply_never_exceeds_its_plan() {
    let planned = "X:\nA: loose = X.id; fixed = 1; note = 1";
    for (applied, message) in [
        ("X:\nA: loose = X.id; fixed = 2; note = 1", "a larger change than was planned"),
        ("X:\nA: loose = X.id; fixed = 1; note = 2", "`note` is not the value that was planned"),
        ("X:\nB: loose = X.id", "not in the plan"),
    ] {
        let mut deployment = Deployment::of(&stack("A: fixed = 1"));
        let plan = deployment.plan(&stack(planned));
        deployment.execute(&Deployment::load(&stack(applied)), &plan).failed(message).wrote("cX");
    }
}

#[test]
fn what_a_cut_off_write_may_use_is_not_deleted_under_it() {
    let mut deployment = Deployment::of(&stack("A:\nB:"));
    deployment.cloud.fail("uB", Fault::ReplyLost);
    deployment.apply(&stack("A:\nB: loose = A.id")).failed("no answer");
    deployment.cloud.fail("dB", Fault::Rejected);
    assert_eq!(deployment.destroy(&stack("X:")).wrote("").errors.len(), 1);
}
