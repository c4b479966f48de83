//! What counts as a difference, and what becomes of odd ids, secrets and objects that already exist.

use std::fs;

use example_api::{Action, Method, Moment, Reply, StatusCode};
use serde_json::{Value, json};

use crate::harness::{GRANTS, Project, team};

const SECRET: &str = "old&Secret-71c2e9";
const NEW_SECRET: &str = "new-Secret-40b8d3";

/// Answers each write with `object`, as a server does that stores something other than it was sent.
fn answer_writes_with(project: &Project, object: Value) {
    project.api.set_hook(move |moment, request| match moment {
        Moment::After if request.method != Method::GET => Action::Reply(Reply::json(StatusCode::OK, &object)),
        _ => Action::Continue,
    });
}

/// A project with the secret variable `secret`, whose value is in no file, and a grant of `out`.
fn with_secret(blocks: &str) -> Project {
    let project = Project::new(blocks);
    project.write("secret.stack.hcl", "variable \"secret\" {\n  sensitive = true\n}\n");
    let local =
        "grant \"local\" {\n  source = \"builtin:local\"\n  dir \"out\" {\n    write = true\n  }\n}\n";
    project.write("grants.hcl", &format!("{GRANTS}{local}"));
    project
}

fn run_with(project: &Project, command: &str, secret: &str) -> crate::harness::Outcome {
    project.run(&format!("{command} --var secret={secret}")).never_showed("Secret-")
}

fn import(to: &str, id: &str) -> String {
    format!("import {{\n  to = {to}\n  id = {id}\n}}\n")
}

#[test]
fn a_rewritten_value_is_not_drift_but_a_later_change_to_it_is() {
    let project = Project::new(&team("core", r##"colour = "#FF0000""##));
    let stored = json!({ "id": "core", "colour": "ff0000", "status": { "ready": true } });
    answer_writes_with(&project, stored.clone());
    project.apply().succeeded();
    project.api.objects().insert("teams", "core", stored.clone());
    assert_eq!(project.writes(), ["POST /teams core"]);
    project.assert_settled();

    project.api.objects().get_mut("teams", "core").unwrap()["colour"] = "00ff00".into();
    project.apply().succeeded().printed("00ff00");
    assert_eq!(project.writes(), ["PUT /teams/core"]);
    project.api.objects().insert("teams", "core", stored);
    project.assert_settled();
}

#[test]
fn reordered_keys_are_no_change() {
    let project = Project::applied(&team("core", "a = 1, b = { x = 1, y = 2 }"));
    project.set_stack(&team("core", "b = { y = 2, x = 1 }, a = 1"));
    let reply = Reply::new(StatusCode::OK, "application/json", r#"{"id":"core","b":{"y":2,"x":1},"a":1}"#);
    project.api.set_hook(move |_, _| Action::Reply(reply.clone()));
    project.assert_settled();
}

#[test]
fn an_optional_field_is_added_and_removed() {
    let project = Project::applied(&team("core", ""));
    for (fields, stored) in [("seats = 5", json!(5)), ("", Value::Null)] {
        project.set_stack(&team("core", fields));
        project.apply().succeeded();
        assert_eq!(project.writes(), ["PUT /teams/core"]);
        assert_eq!(project.api.object("teams", "core").unwrap()["seats"], stored);
        project.assert_settled();
    }
}

#[test]
fn an_id_above_two_to_the_53_keeps_every_digit() {
    const ID: u64 = 9_007_199_254_740_993;
    let project = Project::new(
        r#"
resource "rest_object" "ada" {
  path = "/users"
  body = { login = "ada" }
}
output "ids" {
  value = "${rest_object.ada.id} ${rest_object.ada.response.id}"
}
"#,
    );
    let stored = json!({ "id": ID, "login": "ada" });
    answer_writes_with(&project, stored.clone());
    project.apply().succeeded();
    project.api.clear_hook();
    project.api.objects().insert("users", &ID.to_string(), stored);
    project.run("output").succeeded().printed(&format!("{ID} {ID}"));
    project.destroy().succeeded();
    assert_eq!(project.writes(), ["POST /users".to_owned(), format!("DELETE /users/{ID}")]);
}

#[test]
fn an_odd_id_is_one_path_segment_or_an_error() {
    let stack = |id| {
        format!(
            "resource \"rest_object\" \"odd\" {{\n  path = \"/teams\"\n  body = {{ id = \"{id}\" }}\n}}\n"
        )
    };
    let project = Project::new(&stack("../users/ada"));
    project.apply().failed_with(&["could name another object"]);
    project.assert_no_writes();

    project.set_stack(&stack("a/b"));
    project.apply().failed_with(&["encoded_slashes = true"]);
    project.write("grants.hcl", &GRANTS.replace("    paths", "    encoded_slashes = true\n    paths"));
    for (id, segment) in [("a?b#c d", "a%3Fb%23c%20d"), ("a/b", "a%2Fb")] {
        project.set_stack(&stack(id));
        project.apply().succeeded();
        assert_eq!(project.writes(), [format!("POST /teams {id}")]);
        project.assert_settled();
        project.destroy().succeeded();
        assert_eq!(project.writes(), [format!("DELETE /teams/{segment}")]);
    }
}

#[test]
fn a_secret_that_comes_back_in_a_field_or_an_id_stays_hidden() {
    let project = with_secret(
        r#"
resource "rest_object" "db" {
  path = "/users"
  body = { password = var.secret }
}
output "response" {
  value = rest_object.db.response
}
"#,
    );
    let id = format!("key-{SECRET}");
    let stored = json!({ "id": id, "password": SECRET, "url": format!("db://ada:{SECRET}@db") });
    answer_writes_with(&project, stored.clone());
    run_with(&project, "apply --auto-approve", SECRET).succeeded();
    project.api.clear_hook();
    project.api.objects().insert("users", &id, stored);

    run_with(&project, "plan", NEW_SECRET).succeeded().printed("1 to change");
    run_with(&project, "apply --auto-approve", NEW_SECRET).succeeded();
    assert_eq!(project.writes(), ["POST /users", "PUT /users/key-old%26Secret-71c2e9"]);
    project.assert_no_file_holds("Secret-");
    // Only the id still holds the old secret.
    run_with(&project, "plan", NEW_SECRET).succeeded().printed("No changes.");
    project.run("state show rest_object.db").succeeded().never_showed("Secret-");
}

#[test]
fn a_secret_that_comes_back_in_an_error_stays_hidden() {
    let project = with_secret(&team("core", "password = var.secret"));
    // Go's encoder escapes `&` like this.
    let body = format!(r#"{{"error":"{} is too weak"}}"#, SECRET.replace('&', "\\u0026"));
    let reply = Reply::new(StatusCode::BAD_REQUEST, "application/json", body);
    project.api.set_hook(move |_, request| match request.method {
        Method::POST => Action::Reply(reply.clone()),
        _ => Action::Continue,
    });
    run_with(&project, "apply --auto-approve", SECRET).failed_with(&["is too weak"]);
    assert_eq!(project.writes(), ["POST /teams core"]);
    project.assert_no_file_holds("Secret-");
}

#[test]
fn an_import_or_an_adoption_writes_only_if_the_object_differs() {
    let imported = team("core", "seats = 5") + &import("rest_object.core", "\"/teams/core\"");
    let adopted = team("core", "seats = 5").replace("  path", "  lifecycle {\n    adopt = true\n  }\n  path");
    for stack in [imported, adopted] {
        for (stored, writes) in [
            (json!({ "id": "core", "seats": 5, "status": "ready" }), &[][..]),
            (json!({ "id": "core", "seats": 1 }), &["PUT /teams/core"]),
            (json!({ "id": "core" }), &["PUT /teams/core"]),
        ] {
            let project = Project::new(&stack);
            project.api.objects().insert("teams", "core", stored);
            project.apply().succeeded();
            assert_eq!(project.writes(), writes, "{stack}");
            assert_eq!(project.api.object("teams", "core").unwrap()["seats"], 5);
            assert_eq!(project.recorded(), ["rest_object.core"]);
            project.assert_settled();
        }
    }
}

#[test]
fn an_imported_file_is_neither_rewritten_nor_shown() {
    let block = "resource \"local_file\" \"key\" {\n  path = \"out/key\"\n  content = var.secret\n}\n";
    let project = with_secret(&(import("local_file.key", "\"out/key\"") + block));
    let file = project.folder().join("out/key");
    fs::create_dir(project.folder().join("out")).unwrap();
    fs::write(&file, SECRET).unwrap();
    let modified = || fs::metadata(&file).unwrap().modified().unwrap();
    let before = modified();

    run_with(&project, "apply --auto-approve", SECRET).succeeded().printed("0 added, 0 changed");
    assert_eq!(modified(), before);
    run_with(&project, "plan", SECRET).succeeded().printed("No changes.");
    run_with(&project, "destroy --auto-approve", SECRET).succeeded();
    project.assert_no_file_holds("Secret-");
}

#[test]
fn an_imported_password_is_neither_rotated_nor_shown() {
    let block =
        "resource \"random_password\" \"db\" {\n  length = 17\n  min_upper = 1\n  keepers = { a = 1 }\n}\n";
    let user = team("core", "password = random_password.db.result");
    let project = with_secret(&(import("random_password.db", "var.secret") + block + &user));

    run_with(&project, "apply --auto-approve", SECRET).succeeded();
    assert_eq!(project.writes(), ["POST /teams core"]);
    assert_eq!(project.api.object("teams", "core").unwrap()["password"], SECRET);
    run_with(&project, "plan", SECRET).succeeded().printed("No changes.");
    project.assert_no_file_holds("Secret-");
}

#[test]
fn a_password_imported_by_a_plain_id_is_not_shown_either() {
    let block = "resource \"random_password\" \"db\" {\n  length = 17\n}\n";
    let project = Project::new(&(import("random_password.db", &format!("{SECRET:?}")) + block));
    project.apply().succeeded().printed("imported").never_showed("Secret-");
    project.set_stack(block);
    project.assert_settled();
    project.assert_no_file_holds("Secret-");
}
