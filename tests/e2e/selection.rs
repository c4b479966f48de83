//! The flags and commands that plan something other than the whole stack.

use std::fs;

use crate::harness::{Project, team};

#[test]
fn target_exclude_and_replace_choose_the_writes() {
    let project =
        Project::new(&[team("a", ""), team("b", "parent = rest_object.a.id"), team("c", "")].concat());
    project.run("apply --auto-approve --exclude rest_object.a").succeeded();
    assert_eq!(project.writes(), ["POST /teams c"]);
    project.run("apply --auto-approve --target rest_object.b").succeeded();
    assert_eq!(project.writes(), ["POST /teams a", "POST /teams b"]);
    project.run("apply --auto-approve --replace rest_object.c").succeeded();
    assert_eq!(project.writes(), ["DELETE /teams/c", "POST /teams c"]);
    project.run("destroy --auto-approve --target rest_object.a").succeeded();
    assert_eq!(project.writes(), ["DELETE /teams/b", "DELETE /teams/a"]);
    assert!(project.run("plan --target rest_object.d").succeeded().stderr.contains("matches nothing"));
}

#[test]
fn refresh_records_drift_and_writes_nothing() {
    let project = Project::applied(
        &(team("core", "seats = 5") + "output \"seats\" { value = rest_object.core.response.seats }"),
    );
    project.api.objects().get_mut("teams", "core").unwrap()["seats"] = 9.into();
    project.run("refresh").failed_with(&["--auto-approve"]);
    project.run("refresh --auto-approve").succeeded().printed("seats = 9");
    project.assert_no_writes();
    project.apply().succeeded().printed("seats = 5");
}

#[test]
fn a_sweep_leaves_recorded_objects_alone() {
    let project = Project::applied(&team("core", ""));
    project.run("sweep --auto-approve").succeeded().printed("0 destroyed");
    project.assert_settled();
}

#[test]
fn generated_configuration_imports_without_a_change() {
    let project = Project::applied(&team(
        "core",
        r#"motto = "$${not} \"a\" template\n", tags = { "for" = 1, "x y" = [1, null, "\u001b"] }"#,
    ));
    fs::remove_dir_all(project.folder().join(".cofferdam")).unwrap();
    project.set_stack("import {\n to = rest_object.core\n id = \"/teams/core\"\n}");
    project.run("plan").failed_with(&["--generate-config-out"]);
    project.run("plan --generate-config-out notes.txt").failed_with(&["would not be part of the stack"]);
    project
        .run("plan --generate-config-out provider.stack.hcl")
        .failed_with(&["provider.stack.hcl", "exists"]);
    project
        .run("plan --generate-config-out new.stack.hcl")
        .succeeded()
        .printed("1 to import, 0 to add, 0 to change");
    assert!(
        fs::read_to_string(project.folder().join("new.stack.hcl")).unwrap().contains("path = \"/teams\"")
    );
    project.apply().succeeded();
    project.assert_settled();
}
