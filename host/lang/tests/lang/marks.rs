//! Unknowns, secrets and origins.

use cofferdam_model::Fate;

use crate::driver::{evaluate, scopes};

const THINGS: &str = r#"
resource "t_x" "a" { on = true }
resource "t_x" "b" { tags = { k = "v" } }
resource "t_x" "n" { count = 2 }
locals { secret = sensitive("hunter2") }
"#;

#[test]
fn a_value_has_the_origins_of_what_decided_it_and_no_others() {
    for (expression, expected) in [
        ("t_x.n[1].id", "t_x.n[1]"),
        ("length(t_x.n)", ""),
        ("t_x.n[*].id", "t_x.n[0] t_x.n[1]"),
        ("element(t_x.n[*].id, 1)", "t_x.n[1]"),
        ("concat([t_x.a.id], [t_x.b.id])[1]", "t_x.b"),
        ("flatten([[t_x.a.id], [t_x.b.id]])[1]", "t_x.b"),
        ("merge({ a = t_x.a.id }, { b = t_x.b.later }).a", "t_x.a"),
        ("values({ a = t_x.a.id, b = t_x.b.id })[0]", "t_x.a"),
        ("lookup({ a = t_x.a.id, b = t_x.b.id }, \"b\", t_x.n)", "t_x.b"),
        ("lookup(t_x.b.tags, \"absent\", 1)", "t_x.b"),
        ("t_x.a.on ? 1 : t_x.b.id", "t_x.a"),
        ("{ v = 1 }[t_x.b.tags.k]", "t_x.b"),
        ("keys({ (t_x.a.id) = t_x.b.id })", "t_x.a"),
        ("[for x in [1] : x if !t_x.a.on]", "t_x.a"),
        ("try(t_x.a.absent, 1)", "t_x.a"),
        ("can(tonumber(t_x.a.id))", "t_x.a"),
        ("jsonencode([{ a = t_x.a.id }, t_x.b.id])", "t_x.a t_x.b"),
        ("t_x.n[sensitive(1)].id", "t_x.n"),
    ] {
        let value = evaluate(THINGS, expression).unwrap();
        assert_eq!(scopes(&value.deep_marks().origins), expected, "{expression}");
        assert!(!value.contains_unknown(), "{expression}");
    }
}

/// Each gives a value for `X = "hunter2"`.
const USES: &[&str] = &[
    "\"a${X}\"",
    "\"%{for x in [X]}${x}%{endfor}\"",
    "\"%{if X == \"\"}a%{endif}\"",
    "[X] == [1]",
    "X != \"\" && true",
    "-length(X) + 1",
    "{ (X) = 1 }",
    "{ hunter2 = 1 }[X]",
    "t_x.n[length(X) - 7].id",
    "[for x in [1] : x if X == \"\"]",
    "{ for x in [X] : x => 1 }",
    "[for x in toset([X]) : 1]",
    "X[*]",
    "try(tonumber(X), 0)",
    "try(X == \"\" ? 1 : [][0], 2)",
    "try([for x in [1] : [][0] if X != \"\"], 2)",
    "can({}[X])",
    "upper(X)",
    "format(\"%v\", [X])",
    "max(range(length(X))...)",
    "coalesce(substr(X, 0, 0), \"b\")",
    "length(flatten([split(\"\", X)]))",
    "lookup({}, X, 1)",
    "keys(merge({ (X) = 1 }))",
];

#[test]
fn what_comes_of_a_secret_is_secret() {
    for expression in USES.iter().map(|written| written.replace('X', "local.secret")) {
        assert!(evaluate(THINGS, &expression).unwrap().is_secret(), "{expression}");
    }
    assert!(!evaluate(THINGS, "merge({ a = local.secret }, { b = 1 }).b").unwrap().is_secret());
}

#[test]
fn what_comes_of_an_unknown_is_unknown_and_has_its_fate() {
    for expression in USES.iter().map(|written| written.replace('X', "t_x.a.later")) {
        let value = evaluate(THINGS, &expression).unwrap();
        assert!(value.is_unknown() && value.fate().has(Fate::PENDING), "{expression}");
        assert!(scopes(&value.marks().origins).contains("t_x.a"), "{expression}");
    }
}

#[test]
fn no_error_shows_a_secret() {
    for written in [
        "{}[X]",
        "sensitive({ hunter2 = 1 }).hunter3",
        "X + 1",
        "{ for x in [X, \"hunter2\"] : x => 1 }",
        "lookup({}, X)",
        "file(X)",
        "t_x.keyed[X]",
    ] {
        let declarations = format!("{THINGS}resource \"t_x\" \"keyed\" {{ for_each = {{}} }}");
        let message = evaluate(&declarations, &written.replace('X', "local.secret")).unwrap_err();
        assert!(!message.contains("hunter2"), "{message}");
    }
}
