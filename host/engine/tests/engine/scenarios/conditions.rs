use cofferdam_model::Request;

use super::stack;
use crate::fakes::Deployment;

fn condition(keyword: &str, test: &str) -> String {
    format!("{keyword} {{;condition = {test};error_message = \"not so\";}}")
}

/// The thing `name`, with one condition.
fn guarded(name: &str, inputs: &str, keyword: &str, test: &str) -> String {
    format!("resource \"t_thing\" \"{name}\" {{;{inputs};lifecycle {{;{};}};}}\n", condition(keyword, test))
}

fn validated(name: &str, default: &str, test: &str) -> String {
    format!("variable \"{name}\" {{;default = {default};{};}}\n", condition("validation", test))
}

fn targeting(target: &str) -> Request {
    Request { targets: vec![target.parse().unwrap()], ..Request::default() }
}

#[test]
fn a_failed_validation_of_a_root_variable_stops_every_write() {
    let text = stack(&(validated("unused", "1", "var.unused > local.least") + "locals { least = 5 }\nA:"));
    for request in [Request::default(), targeting("t_thing.A")] {
        Deployment::new()
            .run(&Deployment::load(&text), request)
            .failed("`var.unused` is not valid: not so")
            .wrote("");
    }
}

#[test]
fn two_variables_can_be_validated_against_each_other() {
    let text = validated("low", "1", "var.low < var.high") + &validated("high", "2", "var.high > var.low");
    let text = stack(&(text + "A: loose = var.low"));
    Deployment::new().apply(&text).succeeded().wrote("cA");
    Deployment::new().apply(&text.replace("= 2", "= 0")).failed("`var.high` is not valid").wrote("");
}

#[test]
fn a_module_variable_that_is_unknown_in_the_plan_is_validated_in_the_apply() {
    let calling = "module \"m\" {;source = \"./m\";in = A.id;}\nA:\n#folder m\nM: loose = var.in\n";
    let text = stack(&(calling.to_owned() + &validated("in", "0", "var.in == \"\"")));
    Deployment::new().apply(&text).failed("module.m: `var.in` is not valid").wrote("cA");
}

#[test]
fn a_failed_precondition_stops_its_instance_in_the_plan_or_else_in_the_apply() {
    let known = stack(&(guarded("B", "count = 2", "precondition", "count.index == 0") + "A:"));
    Deployment::new().apply(&known).failed("t_thing.B[1]").failed("a precondition failed: not so").wrote("");
    let unknown = stack(&(guarded("B", "", "precondition", "A.id == \"\"") + "A:\nC: loose = B.id\nD:"));
    Deployment::new().apply(&unknown).failed("a precondition failed").wrote("cA|cD");
}

#[test]
fn a_failed_postcondition_leaves_the_object_recorded_and_stops_its_dependents() {
    let text = stack(
        &(guarded("A", "", "postcondition", "self.id == \"\"") + "B: loose = A.id\nC: depends_on = [A]\nD:"),
    );
    for request in [Request::default(), targeting("t_thing.A")] {
        let (mut deployment, writes) =
            (Deployment::new(), if request.targets.is_empty() { "cA|cD" } else { "cA" });
        deployment
            .run(&Deployment::load(&text), request)
            .failed("a postcondition failed: not so")
            .wrote(writes);
        assert_eq!(deployment.recorded()[0], "t_thing.A");
        deployment.apply(&text).failed("a postcondition failed").wrote("");
    }
}

#[test]
fn conditions_order_steps_and_never_force_a_replacement() {
    for (keyword, test) in [("precondition", "A.id != \"\""), ("postcondition", "A.id != self.id")] {
        let text = stack(&(guarded("B", "", keyword, test) + "A: name = \"a\"; fixed = 1\nC: loose = B.id"));
        let mut deployment = Deployment::new();
        deployment.apply(&text).succeeded().wrote("cA cB cC");
        deployment.assert_settled(&text);
        deployment.apply(&text.replace("= 1", "= 2")).succeeded().wrote("dA cA'");
        deployment.apply("").succeeded().wrote("dC dB dA'");
    }
}

#[test]
fn no_condition_holds_up_a_destroy() {
    let rest = "provider \"t\" {;alias = \"later\";server = A.id;}";
    let text = stack(&(guarded("A", "", "postcondition", "self.id != \"\"") + rest));
    Deployment::of(&text).destroy(&text.replace("!=", "==")).succeeded().wrote("dA");
}

#[test]
fn an_output_has_preconditions() {
    let text =
        stack(&format!("A:\noutput \"o\" {{;value = 1;{};}}", condition("precondition", "A.id == \"\"")));
    Deployment::new().apply(&text).failed("a precondition failed: not so").wrote("cA");
}

#[test]
fn a_replacement_that_fails_a_condition_keeps_the_old_object() {
    for (keyword, test, writes) in
        [("precondition", "X.id == \"\"", "cX"), ("postcondition", "self.id == X.id", "cX cA'")]
    {
        let mut deployment = Deployment::of(&stack("A: fixed = 1"));
        let text = stack(&(guarded("A", "fixed = 2", keyword, test) + "X:"));
        deployment.apply(&text).failed("not so").wrote(writes);
    }
}

#[test]
fn a_data_source_has_conditions() {
    for (keyword, test) in [("precondition", "1 > 2"), ("postcondition", "self.id == \"\"")] {
        let data = guarded("d", "name = \"a\"", keyword, test).replace("resource", "data");
        let text = stack(&(data + "A: name = \"a\""));
        Deployment::of(&stack("A: name = \"a\""))
            .apply(&text)
            .failed("data.t_thing.d")
            .failed("not so")
            .wrote("");
    }
}
