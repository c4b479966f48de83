//! conftest judges `show --json` with a policy that is written as it would be for Terraform.

use crate::harness::{Project, team};
use crate::server::program;

const POLICY: &str = r#"package main

deny contains message if {
	some resource in input.resource_changes
	resource.type == "rest_object"
	resource.change.after.body.seats > 10
	message := sprintf("%s has too many seats", [resource.address])
}

deny contains message if {
	some resource in input.resource_changes
	"delete" in resource.change.actions
	message := sprintf("%s would be deleted", [resource.address])
}
"#;

#[track_caller]
fn assert_verdict(project: &Project, blocks: &str, status: i32, words: &str) {
    project.set_stack(blocks);
    project.run("plan --out saved").succeeded();
    project.write("plan.json", &project.run("show saved --json").succeeded().stdout);
    let mut conftest = program("conftest=0.68", "conftest");
    conftest.args(["test", "--no-color", "--policy", "policy.rego", "plan.json"]);
    let output = conftest.current_dir(project.folder()).env("HOME", project.home()).output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stdout).contains(words), "{output:?}");
}

#[test]
fn conftest_denies_a_plan_that_breaks_a_policy_and_passes_one_that_does_not() {
    let project = Project::applied(&team("core", "seats = 5"));
    project.write("policy.rego", POLICY);
    assert_verdict(&project, &team("core", "seats = 50"), 1, "rest_object.core has too many seats");
    assert_verdict(&project, "", 1, "rest_object.core would be deleted");
    assert_verdict(&project, &team("core", "seats = 9"), 0, "2 tests, 2 passed");
}
