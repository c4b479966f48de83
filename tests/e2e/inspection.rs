//! The commands that only look: `output`, `state` and `validate`.

use serde_json::json;

use crate::harness::{Outcome, Project, team};

const OUTPUTS: &str = r#"
output "name" {
  value = rest_object.core.id
}
output "seats" {
  value = rest_object.core.response.seats
}
"#;

fn with_outputs() -> Project {
    Project::applied(&(team("core", "seats = 5") + OUTPUTS))
}

#[test]
fn outputs_are_printed_plain_raw_and_as_json() {
    let project = with_outputs();
    let stdout = |arguments| project.run(arguments).succeeded().stdout;
    assert_eq!(stdout("output"), "name = \"core\"\nseats = 5\n");
    assert_eq!(stdout("output name"), "\"core\"\n");
    assert_eq!(stdout("output --raw name"), "core");
    assert_eq!(project.run("output --json seats").succeeded().json(), 5);
    assert_eq!(
        project.run("output --json").succeeded().json(),
        json!({
            "name": { "sensitive": false, "type": "string", "value": "core" },
            "seats": { "sensitive": false, "type": "number", "value": 5 },
        })
    );
    assert_eq!(project.api.take_requests().len(), 0);
}

#[test]
fn a_name_that_is_not_in_state_is_an_error() {
    let project = with_outputs();
    project.run("output colour").failed_with(&["colour"]);
    project.run("state show rest_object.absent").failed_with(&["rest_object.absent"]);
}

#[test]
fn state_is_listed_and_shown_without_a_request() {
    let project = Project::applied(&(team("b", "seats = 4217") + &team("a", "seats = 8653")));
    assert_eq!(project.run("state list").succeeded().stdout, "rest_object.a\nrest_object.b\n");
    project.run("state show rest_object.b").succeeded().printed("seats").printed("4217").never_showed("8653");
    assert_eq!(project.api.take_requests().len(), 0);
}

#[test]
fn the_stack_can_be_named_from_another_folder() {
    let project = Project::applied(&team("core", ""));
    for arguments in ["-C ../stack state list", "state list -C ../stack"] {
        let outcome = Outcome::of(project.command(arguments).current_dir(project.home()));
        assert_eq!(outcome.succeeded().stdout, "rest_object.core\n");
    }
}

#[test]
fn validate_needs_no_credential_and_sends_nothing() {
    let project = Project::new(&(team("core", "seats = 5") + OUTPUTS));
    Outcome::of(project.command("validate").env_remove("API_TOKEN")).succeeded();
    assert_eq!(project.api.take_requests().len(), 0);
}

#[test]
fn validate_finds_bad_references_and_inputs() {
    let project = Project::new(&team("core", "parent = rest_object.absent.id"));
    project.run("validate").failed_with(&["rest_object.absent", "main.stack.hcl:3"]);
    project.set_stack(&team("core", "").replace("body", "bdoy"));
    project.run("validate").failed_with(&["bdoy", "main.stack.hcl:3"]);
}
