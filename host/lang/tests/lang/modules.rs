use std::io;
use std::path::Path;
use std::sync::Arc;

use cofferdam_lang::{Inputs, Stack};
use cofferdam_model::{Evaluator, Fate, FileInfo, Limits, Loader, Purpose};

use crate::driver::{Run, drive, load_folders, messages, run_folders, scopes};

const ECHO: &str = "#folder m;variable \"in\" {};output \"out\" { value = var.in };";
const THING: &str = "#folder m;variable \"in\" { default = 0 };resource \"t_x\" \"a\" { v = var.in };output \"id\" { value = t_x.a.id };";

#[track_caller]
fn clean(text: &str) -> Run {
    let run = run_folders(text);
    assert_eq!(messages(&run.errors), "");
    run
}

fn addresses(run: &Run) -> String {
    run.declared.keys().cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn calls_repeat_nest_and_are_read_in_every_form() {
    let run = clean(
        r#"module "a" {;source = "./m";for_each = { x = 1, y = 2 };in = each.value;}
        module "b" {;source = "./n/../m/";count = 1;in = count.index;}
        module "c" { source = "./n" }
        output "o" { value = [module.a["y"].out, module.a.x, module.a, module.b[*].out, module.c] }
        #folder n;module "d" {;source = "../m";in = path.module;};output "p" { value = [module.d.out, path.root] }
        #folder m;variable "in" { type = string };output "out" { value = var.in };resource "t_x" "r" {}"#,
    );
    let expected = r#"["2",{"out":"1"},{"x":{"out":"1"},"y":{"out":"2"}},["0"],{"p":["n","."]}]"#;
    assert_eq!(run.outputs["o"].revealed_json(), expected);
    let expected = r#"module.a["x"].t_x.r module.a["y"].t_x.r module.b[0].t_x.r module.c.module.d.t_x.r"#;
    assert_eq!(addresses(&run), expected);
}

#[test]
fn variables_take_defaults_and_secrets_cross_both_ways() {
    let run = clean(
        r#"module "m" {;source = "./m";strict = null;loose = null;hidden = 1;}
        output "o" { value = module.m }
        #folder m;variable "strict" {;default = 1;nullable = false;};variable "loose" { default = 2 }
        variable "unset" { default = 3 };variable "hidden" { sensitive = true }
        output "plain" { value = [var.strict, var.loose, var.unset] }
        output "a" { value = var.hidden };output "b" {;value = 1;sensitive = true;}"#,
    );
    let part = |name| run.outputs["o"].get(name).unwrap();
    assert_eq!(part("plain").revealed_json(), "[1,null,3]");
    assert!(part("a").is_secret() && part("b").is_secret() && !part("plain").contains_secret());
}

#[test]
fn modules_feed_each_other_and_leaves_keep_their_origins() {
    let run = clean(
        r#"resource "t_x" "p" {};resource "t_x" "q" {}
        module "a" {;source = "./m";one = { p = t_x.p.id, q = t_x.q.id };two = module.b[0].one;}
        module "b" {;source = "./m";count = 2;one = module.a.one;two = module.a.two;}
        resource "t_x" "z" { v = module.b[1].two.p }
        #folder m;variable "one" { type = map(string) };variable "two" {}
        output "one" { value = var.one };output "two" { value = var.two }"#,
    );
    let origins = run.declared["t_x.z"].inputs.deep_marks().origins;
    assert_eq!((scopes(&origins).as_str(), origins.fate()), ("t_x.p", Fate::PENDING));
    assert_eq!(
        run.needs["t_x.z"].iter().filter(|need| need.contains("output")).collect::<Vec<_>>(),
        ["module.b[1].output.two"]
    );
}

#[test]
fn a_secret_key_does_not_show_in_origins() {
    let run = clean(&format!(
        "module \"m\" {{;source = \"./m\";count = 2;}};output \"o\" {{ value = module.m[sensitive(1)].id }};{THING}"
    ));
    assert!(run.outputs["o"].is_secret());
    assert_eq!(scopes(&run.outputs["o"].deep_marks().origins), "module.m[0].t_x.a module.m[1].t_x.a");
}

#[test]
fn depends_on_reaches_into_a_module_and_waits_for_all_of_one() {
    let run = clean(&format!(
        r#"resource "t_x" "first" {{}};module "n" {{;source = "./n";count = 2;}}
        module "late" {{;source = "./n";depends_on = [t_x.first];}}
        module "empty" {{;source = "./m";count = 0;depends_on = [t_x.first];}}
        resource "t_x" "all" {{ depends_on = [module.n] }};resource "t_x" "one" {{ depends_on = [module.n[1]] }}
        resource "t_x" "through" {{ depends_on = [module.empty] }}
        #folder n;module "m" {{ source = "../m" }};{THING}"#
    ));
    let after = |name: &str| scopes(&run.declared[name].after);
    assert_eq!(after("module.late.module.m.t_x.a"), "t_x.first");
    assert_eq!(
        [after("t_x.all"), after("t_x.one"), after("t_x.through")],
        ["module.n", "module.n[1]", "module.empty t_x.first"]
    );
    assert!(["t_x.all", "t_x.one"].iter().all(|name| run.declared[*name].after.fate() == Fate::PENDING));
}

#[test]
fn providers_are_inherited_or_passed() {
    let run = clean(
        r#"provider "t" { alias = "far" };module "a" {;source = "./n";providers = { t.other = t };}
        module "b" {;source = "./n";providers = { t = t.far, t.other = t.far };}
        #folder n;module "m" { source = "../m" };resource "t_x" "o" { provider = t.other }
        #folder m;resource "t_x" "a" {};resource "u_x" "a" {}"#,
    );
    let used: Vec<_> = run.declared.values().map(|it| it.provider.to_string()).collect();
    assert_eq!(used, ["t", "u", "t", "t.far", "u", "t.far"]);
    assert_eq!(run.providers.len(), 3);
}

#[test]
fn unknown_keys_defer_a_call_and_are_sampled_in_validation() {
    let text = format!(
        "resource \"t_x\" \"k\" {{}};module \"m\" {{;source = \"./m\";for_each = t_x.k.later;in = each.key;}}
        resource \"t_x\" \"z\" {{ depends_on = [module.m] }};output \"o\" {{ value = module.m.x.id }};{THING}"
    );
    let run = clean(&text);
    assert_eq!(run.deferred[0].0, "module.m".parse().unwrap());
    assert!(
        run.declared["t_x.z"].after.fate().has(Fate::DEFERRED) && run.outputs["o"].fate().has(Fate::DEFERRED)
    );
    let run =
        drive(&load_folders(Limits::default(), &text).unwrap().bind_unknown().unwrap(), Purpose::Validate);
    assert!(run.errors.is_empty() && run.declared["module.m.t_x.a"].inputs.contains_unknown());
}

#[test]
fn moves_and_removals_are_listed_for_each_call() {
    let text = r#"module "a" { source = "./m" };module "b" { source = "./m" }
        #folder m;moved {;from = t_x.a;to = t_x.b;};removed { from = t_x.c }"#;
    let bound = load_folders(Limits::default(), text).unwrap().bind(&Inputs::default()).unwrap();
    let moves = bound.moves().iter().map(|rule| rule.within.join("."));
    let removals = bound.removals().iter().map(|rule| rule.within.join("."));
    assert_eq!(moves.chain(removals).collect::<Vec<_>>(), ["a", "b", "a", "b"]);
}

#[test]
fn imports_repeat_and_reach_into_modules() {
    let run = clean(&format!(
        r#"module "m" {{;source = "./m";for_each = toset(["x", "y", "z"]);}};locals {{ ids = {{ x = 1, y = 2 }} }}
        import {{;for_each = local.ids;to = module.m[each.key].t_x.a;id = each.value;}}
        resource "t_x" "b" {{ count = 1 }};import {{;for_each = ["i"];to = t_x.b[each.key];id = each.value;}}
        resource "t_x" "c" {{ count = 1 }};import {{;for_each = t_x.b[0].later;to = t_x.c[each.key];id = 1;}};{THING}"#
    ));
    let ids: Vec<_> = run.declared.values().map(|it| it.import.clone()).collect();
    assert_eq!(ids[..4], [Some("1".into()), Some("2".into()), None, Some("i".into())]);
    assert!(ids[4].as_ref().unwrap().is_unknown());
}

#[test]
fn mistakes_are_explained() {
    let call = |body: &str, rest: &str| format!("module \"m\" {{;source = \"./m\";{body};}};{rest};{THING}");
    let import = |to: &str| format!("import {{;to = {to};id = 1;}};");
    for (text, expected) in [
        ("module \"m\" { source = \"acme/vpc/aws\" }".into(), "must be a local folder"),
        ("module \"m\" { source = var.x }".into(), "must be a plain string"),
        ("module \"m\" { source = \"./none\" }".into(), "1:23: the folder `none` has no `*.stack.hcl`"),
        (call("", "") + "module \"again\" { source = \"../\" }", "calls itself: . -> m -> ."),
        (call("inn = 1", ""), "Did you mean `in`?"),
        (call("version = 1", ""), "has no `version`"),
        (call("", "") + "variable \"v\" {}", "main.stack.hcl:1:1: `module.m` needs a value for `v`"),
        (call("", "") + "variable \"count\" {}", "no call could set it"),
        (
            call("count = 1;v = []", "") + "variable \"v\" { type = bool }",
            "4:1: module.m[0]: the value of `var.v`",
        ),
        (call("count = 1", "") + "locals { a = var.in.b }", "module.m[0]: "),
        (call("", "locals { a = module.m.idd }"), "Did you mean `id`?"),
        (call("count = 1", "locals { a = module.m.id }"), "so it is a list"),
        (call("count = 1", "locals { a = module.m[1].id }"), "`module.m` has no instance 1"),
        (call("", "") + "provider \"t\" {}", "cannot hold a `provider` block"),
        (call("", "") + "resource \"t_x\" \"b\" { provider = t.far }", "does not pass"),
        (call("providers = { t = t.far }", ""), "there is no provider `t.far`"),
        (call("providers = { tt = t }", ""), "uses no provider `tt`"),
        (call("", "") + &import("t_x.a"), "cannot hold an `import` block"),
        (call("", &import("module.m.t_x.b")), "`t_x.b` is not declared"),
        (call("", &import("module.m")), "not the address of a resource"),
        (call("", &import("module.m.t_x.a").repeat(2)), "imported twice"),
        (call("", &import("module.m.t_x.a;provider = u")), "another provider"),
        (call("count = 1", &import("module.m.t_x.a")), "needs an index"),
        (call("count = 1", &import("module.m[1].t_x.a")), "there is no `module.m[1]`"),
        (call("count = 1", &import("module.m[sensitive(0)].t_x.a")), "a secret cannot name"),
        (call("", "removed { from = module.m }"), "still declared"),
        (call("count = 1", "removed { from = module.m.t_x.a }"), "still declared"),
        (call("", "moved {;from = module.m;to = module.n;}"), "still declared"),
    ] {
        let message = messages(&run_folders(&text).errors);
        assert!(message.contains(expected), "{text}\ngave {message}");
    }
}

/// Folders that each call the next in the given ways.
fn levels(depth: usize, calls: &[&str]) -> String {
    let level = |level: usize| {
        let up = if level == 0 { "." } else { ".." };
        let call = |(name, body)| format!("module \"m{name}\" {{;source = \"{up}/{level}\";{body};}};");
        calls.iter().enumerate().map(call).collect::<String>() + &format!("#folder {level};")
    };
    (0..depth).map(level).collect()
}

#[test]
fn module_bombs_are_refused_once() {
    for (text, expected) in [
        (levels(17, &["", ""]), "unfold into more than"),
        (levels(30, &["", ""]), "unfold into more than"),
        (levels(65, &[""]), "more than 64 levels"),
        (levels(30, &["count = 2"]), "steps"),
    ] {
        let errors = run_folders(&text).errors;
        assert!(errors.len() == 1 && errors[0].summary.contains(expected), "{errors:?}");
    }
    let text = levels(3, &["count = 2"]) + "resource \"t_x\" \"a\" {}";
    let stack = load_folders(Limits { instances: 15, ..Limits::default() }, &text).unwrap();
    let errors = drive(&stack.bind_unknown().unwrap(), Purpose::Run).errors;
    assert!(errors.len() == 1 && errors[0].summary.contains("15 instances"), "{errors:?}");
}

#[test]
fn work_is_linear_in_instances_and_depth() {
    assert_eq!(clean(&(levels(64, &[""]) + "resource \"t_x\" \"a\" {}")).declared.len(), 1);
    let text = format!(
        "module \"a\" {{;source = \"./m\";count = 10000;in = count.index == 0 ? 7 : module.a[count.index - 1].out;}}
        module \"b\" {{;source = \"./m\";count = 10000;in = element(module.a[*].out, count.index);depends_on = [module.a];}}
        output \"o\" {{ value = module.b[9999].out }};{ECHO}"
    );
    let stack = load_folders(Limits { steps: 10_000_000, ..Limits::default() }, &text).unwrap();
    let run = drive(&stack.bind_unknown().unwrap(), Purpose::Run);
    assert_eq!((messages(&run.errors).as_str(), run.outputs["o"].revealed_json().as_str()), ("", "7"));
    assert!(run.needs.values().map(Vec::len).sum::<usize>() < 200_000);
}

#[test]
fn a_long_key_is_paid_for_by_all_that_repeats_it() {
    let call = format!("for_each = {{ {} = 1 }}", "k".repeat(8000));
    let locals: String = (0..200).map(|name| format!("locals {{ a{name} = 1 }};")).collect();
    for inside in [&locals, "resource \"t_x\" \"a\" { count = 200 }"] {
        let limits = Limits { steps: 100_000, ..Limits::default() };
        let stack = load_folders(limits, &(levels(1, &[&call]) + inside)).unwrap();
        assert!(
            messages(&drive(&stack.bind_unknown().unwrap(), Purpose::Run).errors).contains("100000 steps")
        );
    }
}

#[test]
fn nesting_counts_a_folder_that_was_first_called_from_higher_up() {
    let text = "module \"early\" { source = \"./40\" };".to_owned() + &levels(65, &[""]);
    assert!(messages(&run_folders(&text).errors).contains("more than 64 levels"));
}

/// Two links in each folder lead to the next, so that 15 folders have 32,767 names.
struct Linked;

impl Loader for Linked {
    fn open(&self, path: &Path) -> io::Result<Box<dyn io::Read + Send>> {
        let calls = "module \"a\" { source = \"./a\" }\nmodule \"b\" { source = \"./b\" }";
        Ok(Box::new(if path.iter().count() < 15 { calls } else { "" }.as_bytes()))
    }

    fn info(&self, _: &Path) -> io::Result<FileInfo> {
        Ok(FileInfo::File { size: 0, executable: false })
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileInfo)>> {
        Ok(vec![("main.stack.hcl".into(), self.info(folder)?)])
    }
}

#[test]
fn links_cannot_multiply_folders_without_end() {
    let errors = Stack::load(Arc::new(Linked), "prod").err().unwrap_or_default();
    assert!(errors.len() == 1 && errors[0].summary.contains("10000 folders"), "{errors:?}");
}

#[test]
fn a_failure_inside_a_module_reaches_what_depends_on_it() {
    let run = run_folders(
        r#"module "m" { source = "./m" };resource "t_x" "z" { depends_on = [module.m] }
        #folder m;resource "t_x" "a" {;count = 2;v = [1][count.index];}"#,
    );
    assert!(run.errors.len() == 1 && messages(&run.errors).contains("module.m.t_x.a[1]: "));
    assert!(run.declared["t_x.z"].after.fate().has(Fate::FAILED));
}
