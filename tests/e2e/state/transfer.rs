//! Exports and imports.

use std::fs;

use serde_json::{Value, json};

use super::{SECRET, file, key_file, with_secret};
use crate::harness::{Project, team};

/// The export, without what an import itself changes.
fn contents(project: &Project) -> Value {
    let mut export = project.run("state export").succeeded().json();
    export.as_object_mut().unwrap().retain(|name, _| name != "serial" && name != "history");
    export
}

#[test]
fn an_export_carries_everything_and_needs_no_key() {
    let project = with_secret();
    let (before, key) = (contents(&project), fs::read(key_file(&project)).unwrap());
    fs::remove_file(key_file(&project)).unwrap();
    project.run("state export saved.json").succeeded().printed("Exported 2 records");
    fs::remove_dir_all(project.folder().join(".cofferdam")).unwrap();
    project.run("state import saved.json").succeeded().printed("Imported 2 records");
    assert_eq!(contents(&project), before);
    project.run("state history").succeeded().printed("apply").printed("state import");
    project.assert_no_file_holds(SECRET);

    fs::write(key_file(&project), key).unwrap();
    project.assert_settled();
    project.destroy().succeeded();
    assert_eq!(project.writes(), ["DELETE /teams/vault", "DELETE /teams/plain"]);
}

#[test]
fn an_import_that_would_lose_something_is_refused() {
    let project = Project::applied(&team("first", ""));
    let older = project.run("state export").succeeded().stdout;
    project.set_stack(&(team("first", "") + &team("second", "")));
    project.apply().succeeded();
    let mut newer = project.run("state export").succeeded().json();
    newer["format"] = json!(2);
    let other = Project::applied(&team("first", "")).run("state export").succeeded().stdout;
    let before = project.state_bytes();
    for (text, words) in [
        (&newer.to_string()[..], "newer Cofferdam"),
        (&other, "a different state"),
        (&older[..older.len() / 2], "not a valid state export"),
        (&older, "older than the state"),
    ] {
        project.write("saved.json", text);
        project.run("state import saved.json").failed_with(&[words]);
        assert!(project.state_bytes() == before, "{words}");
    }
    for name in ["default.db", "unborn.db"] {
        project.run(&format!("state export .cofferdam/{name}")).failed_with(&["state's own files"]);
    }

    project.run("state import --force saved.json").succeeded().printed("backup-1.json");
    assert_eq!(project.recorded(), ["rest_object.first"]);
    project.run(&format!("state import --force {}", file(&project, "backup-1.json").display())).succeeded();
    assert_eq!(project.recorded(), ["rest_object.first", "rest_object.second"]);
}

#[test]
fn an_export_is_the_way_back_from_a_damaged_file() {
    let project = with_secret();
    project.run("state export saved.json").succeeded();
    fs::write(file(&project, "db"), "ruined").unwrap();
    project.run("state import saved.json").failed_with(&["is damaged", "--force"]);
    project.run("state import --force saved.json").succeeded();
    assert_eq!(fs::read(file(&project, "backup-1.db")).unwrap(), b"ruined");
    project.assert_settled();
}

#[test]
fn an_import_makes_a_saved_plan_stale() {
    let project = Project::applied(&team("first", ""));
    let export = project.run("state export").succeeded().stdout;
    project.write("saved.json", &format!("\u{feff}{}", export.replace('\n', "\r\n")));
    project.set_stack(&team("first", "size = 2"));
    project.run("plan --out change.plan").succeeded();
    project.run("state import saved.json").succeeded();
    project.run("apply change.plan").failed_with(&["changed"]);
    project.assert_no_writes();
}

/// The file stands for every export that users have kept, so it is never regenerated.
#[test]
fn an_export_of_format_1_imports_and_plans_empty() {
    let project = Project::new(&(team("parent", "") + &team("child", "parent = rest_object.parent.id")));
    project.api.objects().insert("teams", "parent", json!({ "id": "parent" }));
    project.api.objects().insert("teams", "child", json!({ "id": "child", "parent": "parent" }));
    project.write("saved.json", include_str!("format-1.json"));
    project.run("state import saved.json").succeeded().printed("Imported 2 records");
    project.assert_settled();
    project.destroy().succeeded();
    assert_eq!(project.writes(), ["DELETE /teams/child", "DELETE /teams/parent"]);
}
