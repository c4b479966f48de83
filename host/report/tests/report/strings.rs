//! Differences within strings.

use cofferdam_model::*;
use insta::assert_snapshot;

use crate::fixture::*;

fn changes(strings: &[(&str, Option<&str>, &str)]) -> String {
    let mut update = step("t.a", Action::Update, "{}", "{}");
    let before = strings.iter().filter_map(|(name, before, _)| Some((*name, Value::from((*before)?))));
    update.before.as_mut().unwrap().inputs = Value::map(before);
    update.after.as_mut().unwrap().inputs =
        Value::map(strings.iter().map(|(name, _, after)| (*name, Value::from(*after))));
    shown(&plan_of(vec![update]))
}

#[test]
fn by_line() {
    assert_snapshot!(changes(&[
        ("edited", Some("1\n2\n3\n4\n5\n6\n7\n8\n9\n"), "1\n2\n3\nfour\nfive\n6\n7\n8\n9\n"),
        ("grown", Some("one"), "one\ntwo\n"),
        ("line_ends", Some("a\r\nb\n"), "a\nb"),
        ("new", None, "a\n  b\n"),
    ]));
}

#[test]
fn by_structure() {
    assert_snapshot!(changes(&[
        ("edited", Some(r#"{"a": [1, 2], "b": "x:y", "c": 1}"#), r#"{"a": [1, 3, 2], "b": "x:y", "c": 2}"#),
        ("nested", None, r#"{"inner": "{\"a\": 1}"}"#),
        ("repeated_key", Some(r#"{"a": 1}"#), r#"{"a": "hidden", "a": 2}"#),
        ("reshaped", Some("[1]"), r#"{"a": 1}"#),
        ("respaced", Some(r#"{"a": 1}"#), r#"{"a":1}"#),
        ("rounded", Some("[0.10000000000000000001, 1]"), "[0.10000000000000000002, 2]"),
    ]));
}

#[test]
fn edits_far_apart_in_a_huge_text_stay_small() {
    let before: String = (0..50_000).map(|number| format!("line {number}\n")).collect();
    let after = format!("first\n{}last\n", before.replace("line 25000\n", ""));
    assert_snapshot!(changes(&[("text", Some(&before), &after)]));
}

#[test]
fn awkward_texts_give_output_in_proportion() {
    let repeats = |modulus| (0..50_000).map(|number| format!("{}\n", number % modulus)).collect::<String>();
    let deep = |depth| format!("{}{}1{}", "[".repeat(depth), "1,".repeat(10_000), "]".repeat(depth));
    for (before, after) in [(repeats(2), repeats(3)), (deep(90), deep(91)), (deep(5000), deep(5001))] {
        assert!(changes(&[("text", Some(&before), &after)]).len() < 10 * (before.len() + after.len()));
    }
}
