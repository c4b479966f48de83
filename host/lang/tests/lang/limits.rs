use cofferdam_lang::Inputs;
use cofferdam_model::{Limits, Purpose};

use crate::driver::{Run, drive, evaluate, load_within, messages};

fn run_within(limits: Limits, text: &str) -> Run {
    drive(
        &load_within(limits, &[("main.stack.hcl", text)]).unwrap().bind(&Inputs::default()).unwrap(),
        Purpose::Run,
    )
}

fn nest(open: &str, middle: &str, close: &str, levels: usize) -> String {
    format!("{}{middle}{}", open.repeat(levels), close.repeat(levels))
}

fn on_a_main_threads_stack(test: fn()) {
    std::thread::Builder::new().stack_size(8 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn hostile_syntax_is_refused() {
    on_a_main_threads_stack(|| {
        let keys: String = (0..20_100).map(|key| format!("k{key}=1,")).collect();
        for (expression, expected) in [
            (nest("[", "", "]", 50_000), "nest"),
            (nest("\"${", "1", "}\"", 50_000), "nest"),
            (nest("!", "true", "", 50_000), "nest"),
            (nest("true ? 1 : ", "1", "", 50_000), "nest"),
            (format!("\"{}\"", nest("%{if true}", "", "%{endif}", 50_000)), "nest"),
            (nest("1 + ", "1", "", 50_000), "128"),
            (nest("", "[]", "[*]", 50_000), "splats"),
            (nest("", "{}", ".a", 50_000), "no attribute"),
            (nest("1 + 1 + (", "\"", "", 60), "nested too deeply"),
            (nest("1 + 1 + \"${", "\"", "", 60), "nested too deeply"),
            (format!("{{{keys}}}"), "20000 keys"),
        ] {
            let message = evaluate("", &expression).unwrap_err();
            assert!(message.contains(expected), "{} gave {message}", &expression[..40]);
        }
    });
}

#[test]
fn the_deepest_syntax_allowed_evaluates() {
    on_a_main_threads_stack(|| {
        let sum = nest("", "0", " + 1", 128);
        for (open, close) in
            [("[for x in [1] : ", "][0]"), ("try(", ")"), ("{ a = ", " }.a"), ("\"${", "}\"")]
        {
            assert_eq!(evaluate("", &nest(open, &sum, close, 60)).unwrap().revealed_json(), "128");
        }
    });
}

#[test]
fn runaway_values_are_refused_and_cannot_be_caught() {
    let limits = Limits { weight: 1 << 20, ..Limits::default() };
    let chain = |link: &str, length: usize| -> String {
        let links =
            (0..length).map(|n| format!("l{} = {}\n", n + 1, link.replace('X', &format!("local.l{n}"))));
        format!("locals {{\nl0 = \"ab\"\n{}}}", links.collect::<String>())
    };
    for (link, length, expected) in [
        ("[X]", 100, "levels deep"),
        ("[X, X]", 40, "larger than"),
        ("\"${X}${X}\"", 40, "larger than"),
        ("try(range(1e15), 1)", 1, "larger than"),
        ("format(\"%999999999999s\", X)", 1, "larger than"),
        ("indent(1e12, \"\\n\")", 1, "larger than"),
        ("setproduct([for n in range(9) : range(99)]...)", 1, "larger than"),
        ("replace(X, \"\", X)", 9, "larger than"),
        ("join(X, range(9999))", 3, "larger than"),
    ] {
        let message = messages(&run_within(limits, &chain(link, length)).errors);
        assert!(message.contains(expected), "{link} gave {message}");
    }
}

#[test]
fn steps_and_instances_are_limited() {
    let limits = Limits { steps: 100_000, instances: 10, ..Limits::default() };
    let looping = "locals {\na = can([for x in range(300) : [for y in range(300) : x]])\nb = 1\n}";
    let errors = run_within(limits, looping).errors;
    assert!(errors.len() == 1 && errors[0].summary.contains("100000 steps"), "{errors:?}");
    let many = "resource \"t_x\" \"a\" { count = 6 }\nresource \"t_x\" \"b\" { count = 6 }";
    assert!(messages(&run_within(limits, many).errors).contains("10 instances"));
}

#[test]
fn a_search_pays_for_the_repeats_in_its_pattern() {
    let limits = Limits { steps: 100_000, ..Limits::default() };
    let searching = |pattern| format!(r#"locals {{ a = regexall("{pattern}", format("%20000s", "")) }}"#);
    assert!(run_within(limits, &searching("( {1,2})b")).errors.is_empty());
    assert!(messages(&run_within(limits, &searching("( {1,400})b")).errors).contains("100000 steps"));
}

#[test]
fn work_is_linear_where_large_blocks_meet() {
    const COUNT: usize = 1000;
    let text = format!(
        r#"resource "t_x" "b" {{
          count      = {COUNT}
          depends_on = [t_x.a]
          splat      = element(t_x.a[*].id, count.index)
          looped     = [for n in range({COUNT}) : t_x.a[n].id][count.index]
          size       = length(t_x.a)
        }}
        resource "t_x" "a" {{ count = {COUNT} }}"#
    );
    let run = run_within(Limits { steps: 200 * COUNT as u64, ..Limits::default() }, &text);
    assert_eq!((messages(&run.errors), run.declared.len()), (String::new(), 2 * COUNT));
    assert!(run.needs.values().map(Vec::len).sum::<usize>() < 10 * COUNT);
    assert_eq!(
        run.declared["t_x.b[7]"].inputs.revealed_json(),
        r#"{"looped":"t_x.a[7]","size":1000,"splat":"t_x.a[7]"}"#
    );
}
