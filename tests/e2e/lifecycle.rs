//! Which writes each kind of change causes, and in what order.

use example_api::{Action, Moment, Reply, StatusCode};
use serde_json::json;

use crate::harness::{Project, sorted, team};

/// A team whose region is immutable, and a user whose `team` can be updated.
fn team_with_member(id: &str, region: &str) -> String {
    format!(
        r#"
resource "rest_object" "team" {{
  path      = "/teams"
  body      = {{ id = "{id}", region = "{region}" }}
  immutable = ["region"]
}}
resource "rest_object" "member" {{
  path = "/users"
  body = {{ id = "ada", team = rest_object.team.id }}
}}
"#
    )
}

#[test]
fn a_create_looks_first() {
    let project = Project::new(&team("core", "seats = 5"));
    project.apply().succeeded().printed("Apply complete! Resources: 1 added, 0 changed, 0 destroyed.");

    let requests = project.api.take_requests();
    let lines: Vec<_> =
        requests.iter().map(|request| format!("{} {}", request.method, request.path)).collect();
    assert_eq!(lines, ["GET /teams/core", "POST /teams"]);
    assert_eq!(requests[1].json(), json!({ "id": "core", "seats": 5 }));
    project.assert_settled();
}

#[test]
fn a_changed_field_is_updated_in_place() {
    let project = Project::applied(&(team("core", "seats = 5") + &team("other", "")));
    project.set_stack(&(team("core", "seats = 6") + &team("other", "")));

    project.run("plan").succeeded().printed("Plan: 0 to add, 1 to change, 0 to destroy.");
    project.assert_no_writes();
    project.apply().succeeded().printed("Resources: 0 added, 1 changed, 0 destroyed.");
    assert_eq!(project.writes(), ["PUT /teams/core"]);
    assert_eq!(project.api.object("teams", "core").unwrap()["seats"], 6);
    project.assert_settled();
}

#[test]
fn a_replacement_under_a_new_id_creates_first() {
    let project = Project::applied(&team_with_member("old", "eu"));
    project.set_stack(&team_with_member("new", "us"));

    project.apply().succeeded().printed("Resources: 1 added, 1 changed, 1 destroyed.");
    assert_eq!(project.writes(), ["POST /teams new", "PUT /users/ada", "DELETE /teams/old"]);
    assert_eq!(project.api.object("users", "ada").unwrap()["team"], "new");
    project.assert_settled();
}

#[test]
fn a_replacement_under_the_same_id_deletes_first() {
    let project = Project::applied(&team_with_member("core", "eu"));
    project.set_stack(&team_with_member("core", "us"));

    project.apply().succeeded();
    assert_eq!(project.writes(), ["DELETE /teams/core", "POST /teams core"]);
    assert_eq!(project.api.object("teams", "core").unwrap()["region"], "us");
    project.assert_settled();
}

#[test]
fn a_removed_block_is_deleted() {
    let project = Project::applied(&(team("kept", "") + &team("dropped", "")));
    project.set_stack(&team("kept", ""));

    project.run("plan").succeeded().printed("Plan: 0 to add, 0 to change, 1 to destroy.");
    project.assert_no_writes();
    project.apply().succeeded();
    assert_eq!(project.writes(), ["DELETE /teams/dropped"]);
    assert_eq!(project.recorded(), ["rest_object.kept"]);
}

#[test]
fn drift_is_shown_and_corrected() {
    let project = Project::applied(&team("core", "seats = 5"));
    project.api.objects().get_mut("teams", "core").unwrap()["seats"] = 9713.into();

    let state = project.state_bytes();
    project.run("plan").succeeded().printed("9713").printed("Plan: 0 to add, 1 to change, 0 to destroy.");
    assert!(project.state_bytes() == state, "the plan wrote state");
    project.apply().succeeded();
    assert_eq!(project.writes(), ["PUT /teams/core"]);
    assert_eq!(project.api.object("teams", "core").unwrap()["seats"], 5);
}

#[test]
fn a_field_that_the_server_adds_is_not_drift() {
    let project = Project::applied(&team("core", "seats = 5"));
    project.api.objects().get_mut("teams", "core").unwrap()["status"] = "ready".into();
    project.assert_settled();
}

#[test]
fn an_object_that_vanished_is_made_again() {
    let project = Project::applied(&team("core", ""));
    project.api.objects().remove("teams", "core");

    project.apply().succeeded().printed("Resources: 1 added, 0 changed, 0 destroyed.");
    assert_eq!(project.writes(), ["POST /teams core"]);
}

#[test]
fn someone_elses_object_is_neither_taken_nor_destroyed() {
    let project = Project::new(&team("core", "seats = 5"));
    project.api.objects().insert("teams", "core", json!({ "id": "core", "seats": 1 }));

    project.apply().failed_with(&["rest_object.core"]);
    project.destroy().succeeded();
    project.assert_no_writes();
}

#[test]
fn dependencies_are_created_first_and_destroyed_last() {
    // Neither the order of the blocks nor that of their names is the right one.
    let project = Project::new(
        r#"
resource "rest_object" "a" {
  path       = "/teams"
  body       = { id = "third" }
  depends_on = [rest_object.c]
}
resource "rest_object" "b" {
  path = "/teams"
  body = { id = "first" }
}
resource "rest_object" "c" {
  path = "/teams"
  body = { id = "second", parent_made = rest_object.b.response.created_at }
}
"#,
    );
    project.apply().succeeded();
    assert_eq!(project.writes(), ["POST /teams first", "POST /teams second", "POST /teams third"]);
    let object = |id| project.api.object("teams", id).unwrap();
    assert_eq!(object("second")["parent_made"], object("first")["created_at"]);

    project.destroy().succeeded().printed("Destroy complete! Resources: 3 destroyed.");
    assert_eq!(project.writes(), ["DELETE /teams/third", "DELETE /teams/second", "DELETE /teams/first"]);
}

#[test]
fn a_failure_stops_only_what_depends_on_it() {
    let blocks = [team("broken", ""), team("child", "parent = rest_object.broken.id"), team("unrelated", "")];
    let project = Project::new(&blocks.concat());
    project.api.set_hook(|moment, request| match moment {
        Moment::Before if request.json()["id"] == "broken" => {
            Action::Reply(Reply::error(StatusCode::BAD_REQUEST, "no seats left"))
        }
        _ => Action::Continue,
    });
    project.apply().failed_with(&["rest_object.broken", "no seats left"]);
    assert_eq!(sorted(project.writes()), ["POST /teams broken", "POST /teams unrelated"]);
    assert_eq!(project.recorded(), ["rest_object.unrelated"]);

    project.api.clear_hook();
    project.apply().succeeded();
    assert_eq!(project.writes(), ["POST /teams broken", "POST /teams child"]);
}
