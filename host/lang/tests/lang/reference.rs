//! docs/functions.md is made from functions.txt, with each example's real result.

use std::fmt::Write;

use crate::driver::evaluate;
use crate::samples::{REFERENCE, SEPARATOR};

const INTRODUCTION: &str = r#"# Functions

<!-- Made from host/lang/tests/lang/functions.txt by `UPDATE_DOCS=1 cargo test -p cofferdam-lang`. -->

These mean what they do in Terraform, apart from the [differences](language.md#differences-from-terraform).
`name...` is any number of arguments, and `name?` may be left out. Results are shown as JSON. Paths start
at the stack's folder; in the examples `note.txt` holds `hi` and a CRLF, and `greeting.tftpl` holds `Hi ${name}`.
"#;

#[test]
fn every_function_is_defined_once_and_has_an_example() {
    let mut documented = Vec::new();
    for line in REFERENCE.lines().filter(|line| !line.starts_with('#')) {
        let name = line.split_once('(').unwrap().0;
        assert!(line.rsplit_once(SEPARATOR).unwrap().1.contains(&format!("{name}(")), "{line}");
        documented.push(name);
    }
    let mut defined: Vec<_> = cofferdam_lang::function_names().collect();
    defined.sort();
    documented.sort();
    assert_eq!(defined, documented, "give each function one line in functions.txt");
    assert!(defined.windows(2).all(|pair| pair[0] != pair[1]));
}

#[test]
fn the_function_reference_is_up_to_date() {
    let mut page = INTRODUCTION.to_owned();
    for line in REFERENCE.lines() {
        let [signature, summary, example] = line.split(SEPARATOR).collect::<Vec<_>>()[..] else {
            write!(page, "\n#{line}\n\n| Function | Gives | Example | Result |\n| --- | --- | --- | --- |\n")
                .unwrap();
            continue;
        };
        let result = match evaluate("", example).unwrap_or_else(|error| panic!("{example}: {error}")) {
            value if value.contains_secret() => "(secret)".to_owned(),
            value if value.contains_asset() => "(asset)".to_owned(),
            value => format!("`{}`", value.revealed_json()),
        };
        writeln!(page, "| `{signature}` | {summary} | `{example}` | {result} |").unwrap();
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/functions.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    let written = std::fs::read_to_string(path).unwrap();
    assert!(written == page, "docs/functions.md is stale; run this test with UPDATE_DOCS=1");
}
