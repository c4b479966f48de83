//! Exactly what a user sees for each class of error: standard output, standard error and status.

use std::fs;

use example_api::{Method, Moment};
use insta::assert_snapshot;
use regex_lite::Regex;

use crate::harness::{Outcome, Project, team};

/// A pattern for each thing that differs between runs or builds, and what stands for it.
const VARYING: [(&str, &str); 4] = [
    (r"sha256:\w+", "DIGEST"),
    (r"\d{4}-[\d-]+T[\d:]+Z", "TIME"),
    (r"process \d+", "process PID"),
    (r"os error \d+", "os error N"),
];

/// The failure, without what varies.
#[track_caller]
fn seen(project: &Project, outcome: Outcome) -> String {
    let folder = project.folder().canonicalize().unwrap().display().to_string();
    let text = outcome.failed_with(&[]).to_string();
    let text = text.replace(&project.api.address().to_string(), "SERVER").replace(&folder, "STACK");
    VARYING
        .iter()
        .fold(text, |text, (pattern, word)| Regex::new(pattern).unwrap().replace_all(&text, *word).into())
}

fn planning(blocks: &str) -> String {
    let project = Project::new(blocks);
    seen(&project, project.run("plan"))
}

fn with_output(expression: &str) -> String {
    planning(&format!("locals {{\n  seats = 5\n}}\noutput \"o\" {{\n  value = {expression}\n}}\n"))
}

#[test]
fn syntax() {
    assert_snapshot!(with_output("= 5"));
}

#[test]
fn reference() {
    assert_snapshot!(with_output("[local.saets, var.nothing]"));
}

#[test]
fn wrong_type() {
    assert_snapshot!(with_output("local.seats + [1]"));
}

#[test]
fn function() {
    assert_snapshot!(with_output("uper(\"a\")") + &with_output("upper(\"a\", \"b\")"));
}

#[test]
fn variable() {
    let project = Project::new("variable \"seats\" {\n  type = number\n}\n");
    let runs = ["plan", "plan --var seats=many", "plan --var seats=1 --var saets=1"];
    assert_snapshot!(runs.map(|arguments| seen(&project, project.run(arguments))).concat());
}

#[test]
fn unknown_type() {
    assert_snapshot!(planning(&team("core", "").replace("rest_object", "rest_objcet")));
}

#[test]
fn bad_input() {
    assert_snapshot!(planning(&team("core", "").replace("  body", "  immutible = [\"id\"]\n  body")));
}

#[test]
fn provider_complaint() {
    assert_snapshot!(planning(&team("core", "").replace("/teams", "/teams?page=1")));
}

#[test]
fn cycle() {
    assert_snapshot!(planning(
        &(team("hen", "a = rest_object.egg.id") + &team("egg", "a = rest_object.hen.id"))
    ));
}

#[test]
fn grant_missing() {
    let project = Project::new(&team("core", "").replace("/teams", "/admins"));
    let too_narrow = seen(&project, project.run("plan"));
    project.write("grants.hcl", "");
    assert_snapshot!(too_narrow + &seen(&project, project.run("plan")));
}

#[test]
fn credential_missing() {
    let project = Project::new(&team("core", ""));
    assert_snapshot!(seen(&project, Outcome::of(project.command("plan").env_remove("API_TOKEN"))));
}

#[test]
fn server_down() {
    let mut project = Project::applied(&team("core", ""));
    project.api.go_down().unwrap();
    assert_snapshot!(seen(&project, project.run("plan")));
}

#[test]
fn lock() {
    let project = Project::new(&team("core", ""));
    let latch = project.hold(Moment::Before, Method::POST);
    let mut holder = project.start("apply --auto-approve");
    holder.until(|| latch.arrivals() > 0);
    let text = seen(&project, project.run("plan"));
    latch.open();
    holder.finish().succeeded();
    assert_snapshot!(text);
}

#[test]
fn state() {
    let project = Project::applied(&team("core", ""));
    for path in project.state_bytes().keys() {
        fs::write(path, "This is no database. ".repeat(100)).unwrap();
    }
    assert_snapshot!(seen(&project, project.run("plan")));
}

#[test]
fn protection() {
    let protected =
        team("core", "").replace("  body", "  lifecycle {\n    prevent_destroy = true\n  }\n  body");
    let project = Project::applied(&protected);
    assert_snapshot!(seen(&project, project.destroy()));
}

#[test]
fn name_taken() {
    let project = Project::applied(&team("core", ""));
    fs::remove_dir_all(project.folder().join(".cofferdam")).unwrap();
    assert_snapshot!(seen(&project, project.apply()));
}

#[test]
fn validation() {
    assert_snapshot!(planning(
        r#"variable "seats" {
  default = 0
  validation {
    condition     = var.seats > 0
    error_message = "A team needs a seat."
  }
}
"#
    ));
}
