//! `examples/first-stack`, which uses all three bundled providers and a secret.

use std::fs;

use example_api::VERSION;
use serde_json::{Value, json};

use crate::harness::{Outcome, Project, TOKEN, sorted};

fn first_stack() -> Project {
    let project = Project::empty();
    project.write_first_stack();
    project
}

fn password(project: &Project) -> String {
    project.api.object("accounts", "1").unwrap()["password"].as_str().unwrap().to_owned()
}

#[test]
fn a_plan_only_reads() {
    let project = first_stack();
    project.run("plan").succeeded().printed("Plan: 5 to add, 0 to change, 0 to destroy.");

    let requests = project.api.take_requests();
    assert!(requests.iter().all(|request| request.method == "GET"), "{requests:#?}");
    for path in ["/projects/billing", "/projects/website", "/version"] {
        assert!(requests.iter().any(|request| request.path == path), "no GET {path} in {requests:#?}");
    }
    assert!(!project.folder().join("out").exists());
    assert_eq!(project.recorded(), [""; 0]);
}

#[test]
fn it_is_applied_settles_and_is_destroyed() {
    let project = first_stack();
    project.apply().succeeded().printed("Apply complete! Resources: 5 added, 0 changed, 0 destroyed.");
    assert_eq!(
        sorted(project.writes()),
        ["POST /accounts", "POST /projects billing", "POST /projects website"]
    );
    assert_eq!(project.api.object("projects", "billing").unwrap()["quota"], 25);
    assert_eq!(project.api.object("accounts", "1").unwrap()["project"], "website");
    assert_eq!(password(&project).chars().count(), 32);
    assert_eq!(project.run("output --raw deployer_id").succeeded().stdout, "1");
    let inventory = project.folder().join("out/inventory.json");
    assert_eq!(
        serde_json::from_slice::<Value>(&fs::read(&inventory).unwrap()).unwrap(),
        json!({ "server": VERSION, "projects": ["billing", "website"] })
    );

    project.assert_settled();

    project.destroy().succeeded().printed("Destroy complete! Resources: 5 destroyed.");
    assert_eq!(
        sorted(project.writes()),
        ["DELETE /accounts/1", "DELETE /projects/billing", "DELETE /projects/website"]
    );
    assert!(!inventory.exists());
    assert_eq!(project.recorded(), [""; 0]);
}

#[test]
fn every_request_carries_the_token() {
    let project = first_stack();
    for arguments in ["plan", "apply --auto-approve", "plan", "destroy --auto-approve"] {
        project.run(arguments).succeeded();
        let requests = project.api.take_requests();
        assert!(!requests.is_empty(), "{arguments} sent nothing");
        for request in requests {
            assert_eq!(request.header("authorization"), Some(&*format!("Bearer {TOKEN}")), "{request:?}");
        }
    }
}

#[test]
fn no_file_or_output_holds_the_token_or_the_password() {
    let project = first_stack();
    let first = project.apply();
    let password = password(&project);
    let check = |outcome: Outcome| {
        outcome.succeeded().never_showed(TOKEN).never_showed(&password);
        project.assert_no_file_holds(TOKEN);
        project.assert_no_file_holds(&password);
    };
    check(first);

    // Drift makes the plan show the object that holds the password.
    project.api.objects().get_mut("accounts", "1").unwrap()["project"] = "other".into();
    for arguments in [
        "plan",
        "apply --auto-approve",
        "output",
        "output --json",
        "state show rest_object.deployer",
        "state show random_password.deployer",
        "destroy --auto-approve",
    ] {
        check(project.run(arguments));
    }
}

#[test]
fn a_changed_file_is_written_again() {
    let project = first_stack();
    project.apply().succeeded();
    let inventory = project.folder().join("out/inventory.json");
    let written = fs::read_to_string(&inventory).unwrap();
    fs::write(&inventory, "edited").unwrap();

    project.run("plan").succeeded().printed("local_file.inventory");
    assert_eq!(fs::read_to_string(&inventory).unwrap(), "edited");
    project.apply().succeeded();
    assert_eq!(fs::read_to_string(&inventory).unwrap(), written);
}

#[test]
fn in_ci_a_secret_needs_a_key_before_any_write() {
    let project = first_stack();
    Outcome::of(project.command("apply --auto-approve").env("CI", "true")).failed_with(&["COFFERDAM_KEY"]);
    project.assert_no_writes();
    assert!(!project.home().join("key.txt").exists());
}
