use std::time::Duration;

use cofferdam_lang::Inputs;
use cofferdam_model::{Evaluator, Fate, Path, PathStep, Purpose};

use crate::driver::{drive, load, messages, run, scopes, stack};

#[test]
fn the_manuals_example_runs() {
    let manual = include_str!("../../../../docs/language.md");
    let run = run(manual.split("```hcl").nth(1).unwrap().split("```").next().unwrap());
    assert_eq!(messages(&run.errors), "");
    let team = &run.declared[r#"rest_object.team["payments"]"#];
    assert_eq!(team.inputs.revealed_json(), r#"{"body":{"id":"payments","seats":5},"path":"/teams"}"#);
    assert_eq!(team.options.ignore_changes[0].to_string(), "body.seats");
    assert_eq!(run.providers[0].source.to_string(), "builtin:rest");
    assert_eq!(run.outputs["team_ids"].items().len(), 2);
}

#[test]
fn a_declaration_has_all_that_was_written() {
    let run = run(r#"
        provider "t" {
          alias  = "far"
          source = "./t.wasm"
          url    = u_x.host.id
        }
        resource "u_x" "host" {}
        resource "u_x" "size" { n = 2 }
        resource "u_x" "many" { count = 2 }
        resource "t_x" "a" {
          provider   = t.far
          count      = u_x.size.n
          depends_on = [u_x.many]
          lifecycle {
            prevent_destroy       = true
            create_before_destroy = false
            retain                = true
            adopt                 = true
            ignore_changes        = all
            replace_triggered_by  = [u_x.many[count.index].id]
          }
          timeouts { create = "1h30m" }
        }
        import {
          to = t_x.a[1]
          id = "id-${1}"
        }"#);
    assert_eq!(messages(&run.errors), "");
    let (first, second) = (&run.declared["t_x.a[0]"], &run.declared["t_x.a[1]"]);
    assert_eq!(scopes(&second.after), "u_x.host u_x.many u_x.many[1] u_x.size");
    assert!(second.after.fate().has(Fate::PENDING));
    assert_eq!(second.triggers, [("u_x.many[1]".parse().unwrap(), Some(Path::key("id")))]);
    assert_eq!((&first.import, &second.import), (&None, &Some("id-1".into())));
    assert_eq!(second.provider.to_string(), "t.far");
    let options = &second.options;
    assert!(options.prevent_destroy && options.retain && options.adopt);
    assert_eq!(
        (options.create_before_destroy, &options.ignore_changes),
        (Some(false), &vec![Path::default()])
    );
    assert_eq!(options.timeouts.create, Some(Duration::from_secs(5400)));
    let sources: Vec<_> = run.providers.iter().map(|spec| spec.source.to_string()).collect();
    assert_eq!(sources, ["builtin:u", "t.wasm"]);
}

#[test]
fn an_index_needs_one_instance_even_in_its_own_block() {
    let run = run(r#"resource "t_x" "a" {
        count = 3
        next  = count.index == 2 ? 0 : t_x.a[min(2, count.index + 1)].id
    }"#);
    assert_eq!(run.needs["t_x.a[0]"], ["t_x.a[1]"]);
    assert_eq!(run.declared["t_x.a[0]"].inputs.revealed_json(), r#"{"next":"t_x.a[1]"}"#);
}

#[test]
fn for_each_can_be_switched_off_with_an_empty_list() {
    let run = run(r#"
        resource "t_x" "a" {}
        locals { ids = toset([t_x.a.id]) }
        resource "t_x" "b" { for_each = false ? local.ids : [] }"#);
    assert_eq!((messages(&run.errors), run.declared.len()), (String::new(), 1));
}

#[test]
fn each_value_keeps_its_own_origins() {
    let run = run(r#"
        resource "t_x" "a" { for_each = toset(["p", "q"]) }
        resource "t_x" "b" {
          for_each = t_x.a
          of       = each.value.id
        }"#);
    let declared = &run.declared[r#"t_x.b["q"]"#];
    assert_eq!(scopes(&declared.inputs.deep_marks().origins), r#"t_x.a["q"]"#);
    assert_eq!(scopes(&declared.after), "");
}

#[test]
fn unknown_keys_defer_in_a_run_and_are_sampled_in_validation() {
    let text = r#"
        resource "t_x" "a" {}
        resource "t_x" "b" {
          for_each = toset([t_x.a.later])
          name     = each.key
        }
        resource "t_x" "none" { count = 0 }
        output "one" { value = t_x.b["k"].id }"#;
    let run = run(text);
    assert_eq!(
        (run.deferred[0].0.to_string(), scopes(&run.deferred[0].1.marks().origins)),
        ("t_x.b".into(), "t_x.a".into())
    );
    assert!(run.outputs["one"].is_unknown() && run.outputs["one"].fate().has(Fate::DEFERRED));
    assert_eq!(run.declared.len(), 1);

    let checked = drive(&stack(text).unwrap().bind_unknown().unwrap(), Purpose::Validate);
    assert_eq!(checked.declared.keys().collect::<Vec<_>>(), ["t_x.a", "t_x.b", "t_x.none"]);
    assert!(checked.errors.is_empty() && checked.declared["t_x.b"].inputs.contains_unknown());
}

#[test]
fn a_failure_is_reported_once_and_passed_on_as_a_fate() {
    let run = run("locals { bad = [][0] }\nresource \"t_x\" \"a\" { v = try(upper(local.bad), 1) }");
    assert_eq!(run.errors.len(), 1);
    assert!(run.declared["t_x.a"].inputs.fate().has(Fate::FAILED));
}

#[test]
fn moves_and_removals_are_listed() {
    let text = "moved {\nfrom = t_x.a[0]\nto = t_x.b[\"k\"]\n}\nremoved {\nfrom = t_x.c\nlifecycle { destroy = false }\n}";
    let bound = stack(text).unwrap().bind(&Inputs::default()).unwrap();
    let (moved, removed) = (&bound.moves()[0], &bound.removals()[0]);
    assert_eq!(
        format!("{} {} {} {}", moved.from, moved.to, removed.from, removed.destroy),
        r#"t_x.a[0] t_x.b["k"] t_x.c false"#
    );
}

#[test]
fn a_path_is_located_inside_constructors() {
    let bound = stack("resource \"t_x\" \"a\" {\ncount = 1\nbody = { list = [1, upper(\"b\")] }\n}")
        .unwrap()
        .bind_unknown()
        .unwrap();
    let mut evaluation = bound.start(Purpose::Run);
    let node = *evaluation.roots().last().unwrap();
    let text = |path: &Path| evaluation.locate(node, path).unwrap().text().to_owned();
    let deep = Path::key("body").join(PathStep::Key("list".into())).join(PathStep::Index(1));
    assert_eq!(text(&deep.join(PathStep::Index(0))), "upper(\"b\")");
    assert!(text(&Path::key("body")).starts_with("body = {"));
    assert_eq!(text(&Path::key("absent")), "resource \"t_x\" \"a\"");
}

#[test]
fn mistakes_are_explained() {
    let resource = |body: &str| format!("resource \"t_x\" \"a\" {{\n{body}\n}}\n");
    for (text, expected) in [
        ("locals { a = }".to_owned(), "1:14: syntax error"),
        ("resourse \"a\" \"b\" {}".into(), "Did you mean `resource`?"),
        ("resource \"a\" {}".into(), "Write `resource \"TYPE\" \"NAME\" {`"),
        ("resource \"a\" \"b c\" {}".into(), "not a valid name"),
        ("module \"m\" {}".into(), "has no `source`"),
        ("variable \"v\" {\nvalidation {}\n}".into(), "has no `condition`"),
        ("variable \"v\" { defualt = 1 }".into(), "Did you mean `default`?"),
        ("variable \"v\" { type = \"string\" }".into(), "this is not a type"),
        ("output \"o\" {}".into(), "has no `value`"),
        ("provider \"t\" {}\nprovider \"t\" {}".into(), "declared twice"),
        (resource("") + &resource(""), "`t_x.a` is declared twice"),
        (resource("rule {}"), "Write `rule = { ... }`"),
        (resource("v = each.key"), "a block that has `for_each`"),
        (resource("v = local.nmae") + "locals { name = 1 }", "Did you mean `local.name`?"),
        (resource("provider = t.far"), "there is no provider `t.far`"),
        (resource("count = 1\nfor_each = {}"), "both"),
        (resource("count = -1"), "whole number"),
        (resource("count = 1\nv = t_x.a.id"), "t_x.a[*].id"),
        (resource("count = 1\nv = t_x.a[1]"), "t_x.a[0]: `t_x.a` has no instance 1"),
        (resource("for_each = [\"a\"]"), "toset"),
        (resource("for_each = toset([1])"), "only strings"),
        (resource("for_each = toset([sensitive(\"a\")])"), "its keys are secret"),
        (resource("depends_on = [\"t_x.b\"]"), "this is not a resource"),
        (resource("lifecycle { retain = var.x }"), "Only a constant"),
        (resource("timeouts { create = \"5\" }"), "not a valid timeout"),
        (resource("count = 1") + "import {\nto = t_x.a[1]\nid = 1\n}", "there is no `t_x.a[1]`"),
        (resource("") + "removed { from = t_x.a }", "still declared"),
    ] {
        let message = messages(&run(&text).errors);
        assert!(message.contains(expected), "{text}\ngave {message}");
    }
    assert_eq!(run(&resource("a = var.x\nb = nope()\nc {}")).errors.len(), 3);
    assert!(messages(&load(&[("main.tf", "")]).err().unwrap()).contains("no `*.stack.hcl` file"));
}
