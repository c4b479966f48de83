use crate::driver::evaluate;

#[test]
fn expressions_give_their_values_or_errors() {
    let mut wrong = Vec::new();
    for line in include_str!("expressions.txt").lines() {
        let (expression, expected) = line.split_once("  ==>  ").unwrap();
        match (evaluate("", expression).map(|value| value.revealed_json()), expected.strip_prefix("ERROR ")) {
            (Ok(json), None) if json == expected => {}
            (Err(message), Some(part)) if message.contains(part) => {}
            (got, _) => wrong.push(format!("{line}\n    gave {got:?}")),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn heredocs_are_dedented_and_stripped() {
    for (expression, expected) in [
        ("<<E\n a\\n \"${1}\" $${b}\nE", " a\\n \"1\" ${b}\n"),
        ("<<-E\n    a\n\n      b ${1}\n    E", "a\n\n  b 1\n"),
        ("<<-E\n  %{if true}\n    a\n  %{endif}\n  E", "\n  a\n\n"),
        ("<<E\n%{for x in [1, 2] ~}\n  - ${x}\n%{endfor ~}\nE", "  - 1\n  - 2\n"),
        ("join(\"|\", [<<E\nE\n, <<E\nb\nE\n])", "|b\n"),
    ] {
        assert_eq!(evaluate("", expression).unwrap().as_str(), Some(expected), "{expression}");
    }
}
