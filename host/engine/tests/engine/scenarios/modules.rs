use cofferdam_model::{DeferReason, Request};

use super::stack;
use crate::fakes::Deployment;

/// A module whose thing is built on its variable.
const MODULE: &str = "#folder m
    variable \"in\" { default = 0 }
    M: fixed = var.in
    output \"id\" { value = M.id }";

fn calling(arguments: &str, rest: &str) -> String {
    stack(&format!("module \"m\" {{;source = \"./m\";{arguments};}}\n{rest}\n{MODULE}"))
}

#[test]
fn a_thing_moves_into_a_module_and_between_its_keys_with_its_edges() {
    let mut deployment = Deployment::of(&stack("A:\nM: fixed = A.id\nB: fixed = M.id"));
    for (repeat, from, to, module) in [
        ("", "t_thing.M", "module.m.t_thing.M", "module.m"),
        ("count = 1", "module.m", "module.m[0]", "module.m[0]"),
        ("for_each = toset([\"k\"])", "module.m[0]", "module.m[\"k\"]", "module.m[\"k\"]"),
    ] {
        let rest = format!("A:\nB: fixed = {module}.id\nmoved {{;from = {from};to = {to};}}");
        let text = calling(&format!("in = A.id;{repeat}"), &rest);
        deployment.apply(&text).succeeded().wrote("");
        assert_eq!(deployment.recorded()[0], format!("{module}.t_thing.M"));
        deployment.assert_settled(&text);
    }
    deployment.apply("").succeeded().wrote("dB dM dA");
}

#[test]
fn a_move_inside_a_module_applies_to_each_instance() {
    let text = calling("count = 2", "");
    let mut deployment = Deployment::of(&text);
    let renamed = text.replace('M', "N") + "moved {\nfrom = t_thing.M\nto = t_thing.N\n}";
    deployment.apply(&renamed).succeeded().wrote("");
    assert_eq!(deployment.recorded(), ["module.m[0].t_thing.N", "module.m[1].t_thing.N"]);
}

#[test]
fn depends_on_orders_a_module_both_ways() {
    let text = calling("depends_on = [A]", "B: depends_on = [module.m]\nA:") + &stack("N: loose = M.id");
    let mut deployment = Deployment::new();
    deployment.apply(&text).succeeded().wrote("cA cM cN cB");
    deployment.assert_settled(&text);
    deployment.apply("").succeeded().wrote("dB dN dM dA");
}

#[test]
fn delete_first_condemns_through_a_variable_and_an_output() {
    let rest = "A: name = \"a\"; fixed = 1\nB: fixed = module.m.id\nC: depends_on = [module.m]";
    let text = calling("in = A.name", rest);
    Deployment::of(&text).apply(&text.replace("= 1", "= 2")).succeeded().wrote("dB dM dA cA' cM' cB'");
}

#[test]
fn a_call_with_unknown_keys_takes_a_second_round() {
    let text = calling("for_each = toset([A.id])", "A:\nB: depends_on = [module.m]");
    let mut deployment = Deployment::new();
    let run = deployment.apply(&text);
    assert_eq!(run.succeeded().wrote("cA cM cB").plans.len(), 2);
    let reason =
        |scope: &str| run.plans[0].deferred.iter().find(|it| it.scope.to_string() == scope).unwrap().reason;
    assert_eq!(reason("module.m"), DeferReason::InstanceCountUnknown);
    assert_eq!(reason("t_thing.B"), DeferReason::DeferredPrereq);
    deployment.assert_settled(&text);
}

#[test]
fn a_target_or_exclusion_can_be_a_module_or_inside_one() {
    let text =
        calling("count = 1;in = A.id", "A:\nB: loose = module.m[0].id\nC:") + &stack("N: loose = M.id");
    let scopes = |text: &str| text.split_whitespace().map(|scope| scope.parse().unwrap()).collect();
    for (targets, excludes, writes) in [
        ("module.m", "", "cA cM cN"),
        ("module.m[0].t_thing.M", "", "cA cM"),
        ("t_thing.B", "", "cA cM cB"),
        ("", "module.m", "cA|cC"),
        ("", "module.m[0].t_thing.N t_thing.C", "cA cM cB"),
    ] {
        let request = Request { targets: scopes(targets), excludes: scopes(excludes), ..Request::default() };
        Deployment::new().run(&Deployment::load(&text), request).succeeded().wrote(writes);
    }
}

#[test]
fn a_removed_module_is_deleted_or_forgotten() {
    for (destroy, writes) in [(true, "dM"), (false, "")] {
        let mut deployment = Deployment::of(&calling("count = 1", ""));
        let text = format!("removed {{\nfrom = module.m\nlifecycle {{ destroy = {destroy} }}\n}}");
        deployment.apply(&text).succeeded().wrote(writes);
        assert!(deployment.recorded().is_empty());
    }
}
