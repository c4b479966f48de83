//! The same expressions in OpenTofu and in Cofferdam's evaluator.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use cofferdam_model::Value;

use crate::samples::{FILES, SEPARATOR, examples, generated};
use crate::{driver, server};

const GENERATED: usize = 1500;

/// The value of each expression, or `None` for an error, from one apply.
fn in_opentofu(expressions: &BTreeSet<&str>) -> Vec<Option<Value>> {
    let folder = tempfile::tempdir().unwrap();
    let attempts: String =
        expressions.iter().map(|written| format!("try(jsonencode({written}), null),\n")).collect();
    let main = format!("output \"all\" {{\nsensitive = true\nvalue = [\n{attempts}]\n}}\n");
    for (name, content) in FILES.iter().chain(&[("main.tf", main.as_str())]) {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let output = server::program("opentofu=1.11.5", "tofu")
        .args(["apply", "-auto-approve", "-input=false", "-no-color"])
        .current_dir(&folder)
        .env("HOME", folder.path())
        .env("CHECKPOINT_DISABLE", "1")
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let state: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.path().join("terraform.tfstate")).unwrap()).unwrap();
    let results = state["outputs"]["all"]["value"].as_array().unwrap();
    results.iter().map(|json| json.as_str().map(|json| Value::from_json(json).unwrap())).collect()
}

/// Each expression that differs, with words from the manual's sentence that says so.
fn exceptions() -> BTreeMap<&'static str, &'static str> {
    include_str!("differences.txt").lines().map(|line| line.split_once(SEPARATOR).unwrap()).collect()
}

#[test]
fn the_manual_lists_each_difference() {
    let (_, section) =
        include_str!("../../docs/language.md").split_once("## Differences from Terraform").unwrap();
    let section = section.split("\n## ").next().unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    for (expression, words) in exceptions() {
        assert!(section.contains(words), "{expression}: the manual does not say \"{words}\"");
    }
}

#[test]
fn expressions_mean_what_they_do_in_opentofu() {
    let (exceptions, generated) = (exceptions(), generated(3, GENERATED));
    let mut expressions: BTreeSet<_> = include_str!("expressions.txt").lines().chain(examples()).collect();
    expressions.extend(generated.iter().map(String::as_str).chain(exceptions.keys().copied()));
    let results = in_opentofu(&expressions);
    assert_eq!(results.len(), expressions.len());
    let errors = results.iter().filter(|result| result.is_none()).count();
    println!("{} expressions, {errors} errors, {} differences", results.len(), exceptions.len());
    assert!(errors >= 100 && results.len() - errors >= 500);

    let mut wrong = Vec::new();
    for (expression, theirs) in expressions.into_iter().zip(results) {
        let ours = driver::evaluate("", &format!("jsonencode({expression})"));
        let ours = ours.map(|json| Value::from_json(json.as_str().unwrap()).unwrap());
        match (ours.as_ref().ok() == theirs.as_ref(), exceptions.contains_key(expression)) {
            (true, true) => wrong.push(format!("{expression}\n    no longer differs")),
            (false, false) => {
                let (ours, theirs) =
                    (ours.map(|value| value.revealed_json()), theirs.map(|value| value.revealed_json()));
                wrong.push(format!("{expression}\n    gave {ours:?}, and in OpenTofu {theirs:?}"));
            }
            _ => {}
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
