use cofferdam_model::{Action, Entry, PlanMode, Request, Takeover};

use super::stack;
use crate::fakes::Deployment;

fn with_foreign(inputs: &str) -> Deployment {
    let deployment = Deployment::new();
    deployment.cloud.world().add_foreign("t_thing", inputs);
    deployment
}

#[test]
fn a_rename_without_moved_is_refused_with_the_block_to_write() {
    let mut deployment = Deployment::of(&stack("A: name = \"a\""));
    deployment
        .apply(&stack("B: name = \"a\""))
        .failed("moved {\n  from = t_thing.A\n  to   = t_thing.B")
        .wrote("");
    assert_eq!(deployment.recorded(), ["t_thing.A"]);
}

#[test]
fn an_object_that_a_live_record_holds_is_never_deleted_for_another() {
    for renamed in
        ["B t_blind: name = \"a\"; on_conflict = \"return\"", "B: name = \"a\"; lifecycle.adopt = true"]
    {
        let kind = if renamed.contains("t_blind") { "t_blind" } else { "t_thing" };
        let mut deployment = Deployment::of(&stack(&format!("A {kind}: name = \"a\"")));
        deployment.apply(&stack(renamed)).succeeded().wrote("");
        assert_eq!(deployment.recorded(), [format!("{kind}.B")]);
        assert_eq!(deployment.cloud.labels(), ["A"]);
    }
}

#[test]
fn a_move_writes_nothing_and_edges_follow() {
    let mut deployment = Deployment::of(&stack("A:\nB: fixed = A.id"));
    let moved = "moved {;from = A;to = X;}\nmoved {;from = X;to = Y[\"k\"];}\nY: for_each = toset([\"k\"])\nB: fixed = Y[\"k\"].id";
    let run = deployment.apply(&stack(moved));
    let actions: Vec<_> = run.succeeded().wrote("").plans[0].steps.iter().map(|step| step.action).collect();
    assert_eq!(actions, [Action::Same, Action::Save]);
    assert_eq!(deployment.recorded(), ["t_thing.B", "t_thing.Y[\"k\"]"]);
    deployment.assert_settled(&stack(moved));
    deployment.destroy(&stack("Z:")).succeeded().wrote("dB dA");
}

#[test]
fn a_whole_block_moves_with_its_keys() {
    let mut deployment = Deployment::of(&stack("A: count = 2\nB: depends_on = [A]"));
    deployment
        .apply(&stack("moved {;from = A;to = X;}\nX: count = 1\nB: depends_on = [X]"))
        .succeeded()
        .wrote("dA[1]");
    assert_eq!(deployment.recorded(), ["t_thing.B", "t_thing.X[0]"]);
}

#[test]
fn adding_or_removing_count_keeps_the_one_instance() {
    let mut deployment = Deployment::of(&stack("A:"));
    deployment.apply(&stack("A: count = 2")).succeeded().wrote("cA[1]");
    deployment.apply(&stack("A:")).succeeded().wrote("dA[1]");
    assert_eq!(deployment.recorded(), ["t_thing.A"]);
}

#[test]
fn a_move_onto_another_object_is_refused() {
    Deployment::of(&stack("A:\nB:"))
        .apply(&stack("moved {;from = A;to = B;}\nB:"))
        .failed("holds another object")
        .wrote("");
}

#[test]
fn a_strangers_name_is_refused_and_left_alone() {
    for lines in
        ["A: name = \"a\"", "X: fixed = { echo = \"a\" }\nA: name = X.echo; on_conflict = \"return\""]
    {
        let mut deployment = with_foreign(r#"{"name": "a"}"#);
        deployment.apply(&stack(lines)).failed("this stack does not manage it");
        deployment.destroy(&stack(lines)).succeeded();
        assert_eq!(deployment.cloud.labels(), ["foreign"]);
    }
}

#[test]
fn nothing_is_deleted_to_make_way_for_a_name_that_a_stranger_has() {
    let mut deployment = with_foreign(r#"{"name": "b"}"#);
    let text = stack("A: name = \"a\"; lifecycle.create_before_destroy = false");
    deployment.apply(&text).succeeded();
    deployment.apply(&text.replace("\"a\"", "\"b\"")).failed("already exists").wrote("");
}

#[test]
fn a_name_taken_between_plan_and_apply_is_not_recorded() {
    let (mut deployment, text) = (Deployment::new(), stack("A: name = \"a\""));
    let plan = deployment.plan(&text);
    deployment.cloud.world().add_foreign("t_thing", r#"{"name": "a"}"#);
    deployment.execute(&Deployment::load(&text), &plan).failed("the name is taken").wrote("");
    assert!(deployment.state.records.is_empty() && deployment.state.intents.is_empty());
}

#[test]
fn an_import_or_adoption_is_compared_with_what_is_there() {
    for takeover in ["; lifecycle.adopt = true", "\nimport {;to = A;id = \"a\";}"] {
        for (inputs, writes) in
            [("fixed = 1", ""), ("fixed = 1; note = 2", "uforeign"), ("fixed = 2", "dforeign cA")]
        {
            let mut deployment = with_foreign(r#"{"name": "a", "fixed": 1}"#);
            let text = stack(&format!("A: name = \"a\"; password = \"p\"; {inputs}{takeover}"));
            let run = deployment.apply(&text);
            let step = &run.succeeded().wrote(writes).plans[0].steps[0];
            assert_eq!(matches!(step.takeover, Some(Takeover::Adopt)), takeover.contains("adopt"));
            assert_eq!(run.plans[0].summary().import, 1);
            deployment.assert_settled(&text);
        }
    }
}

#[test]
fn an_import_of_nothing_or_of_a_managed_object_is_refused() {
    let mut deployment = Deployment::of(&stack("A: name = \"a\""));
    let importing =
        |id| stack(&format!("A: name = \"a\"\nB: name = \"{id}\"\nimport {{;to = B;id = \"{id}\";}}"));
    deployment.apply(&importing("b")).failed("nothing to import").wrote("");
    deployment.apply(&importing("a")).failed("would manage the same object").wrote("");
}

#[test]
fn a_thing_is_deleted_after_its_provider_block_is_gone() {
    let mut deployment = Deployment::of(&stack("provider \"t\" { server = \"east\" }\nA:"));
    deployment.apply("locals {}").succeeded().wrote("dA");
}

#[test]
fn a_provider_that_points_elsewhere_stops_the_plan_until_relocated() {
    let at = |server| stack(&format!("provider \"t\" {{ server = \"{server}\" }}\nA:"));
    let mut deployment = Deployment::of(&at("east"));
    let before = deployment.state.clone();
    deployment.apply(&at("west")).failed("points at west, but state has its objects at east").wrote("");
    deployment.destroy(&at("west")).failed("state relocate t").wrote("");
    assert_eq!(deployment.state, before);
    deployment.cloud.edit("A", |thing| thing.server = "west".into());
    deployment.relocate(&at("west"));
    deployment.apply(&at("west")).succeeded().wrote("");
}

#[test]
fn a_second_stack_of_the_same_name_cannot_have_the_object() {
    let text = stack("A: name = \"a\"");
    let mut second = Deployment::beside(&Deployment::of(&text).cloud, 2);
    second.apply(&text).failed("belongs to another stack").wrote("");
}

#[test]
fn a_sweep_deletes_only_this_states_unrecorded_objects() {
    let mut deployment = Deployment::of(&stack("A:\nL:\nR: lifecycle.retain = true"));
    Deployment::beside(&deployment.cloud, 2).apply(&stack("O:")).succeeded();
    deployment.cloud.world().add_foreign("t_thing", r#"{"name": "f"}"#);
    deployment.apply(&stack("A:\nL:")).succeeded().wrote("");
    let lost =
        deployment.state.records.values().find(|record| &*record.header.address.block.name == "L").unwrap();
    deployment.state.apply(Entry::Remove(lost.header.id));
    let sweep = Request { mode: PlanMode::Sweep, ..Request::default() };
    deployment.run(&Deployment::load(&stack("A:")), sweep).succeeded().wrote("dL");
    assert_eq!(deployment.recorded(), ["t_thing.A"]);
}

#[test]
fn an_endless_chain_of_moves_is_refused() {
    let moves: String =
        (0..101).map(|n| format!("moved {{;from = t_thing.n{n};to = t_thing.n{};}}\n", n + 1)).collect();
    let mut deployment = Deployment::of("resource \"t_thing\" \"n0\" {}");
    deployment.apply(&stack(&moves)).failed("more than 100 times").wrote("");
}

#[test]
fn a_rename_that_shows_only_at_apply_spares_the_object() {
    let mut deployment = Deployment::of(&stack("A: name = \"a\""));
    deployment
        .apply(&stack("X: fixed = { echo = \"a\" }\nB: name = X.echo"))
        .failed("already managed as t_thing.A")
        .wrote("cX");
}
