//! The stack language, judged by the requests that it leads to.

use example_api::VERSION;
use serde_json::json;

use crate::harness::{Outcome, Project, sorted, team};

#[test]
fn a_smaller_count_deletes_the_last_instances() {
    let project = Project::new(
        r#"
variable "teams" {
  type    = number
  default = 3
}
resource "rest_object" "team" {
  count = var.teams
  path  = "/teams"
  body  = { id = "team-${count.index}" }
}
"#,
    );
    project.apply().succeeded();
    assert_eq!(sorted(project.writes()), ["POST /teams team-0", "POST /teams team-1", "POST /teams team-2"]);

    project.run("apply --auto-approve --var teams=1").succeeded();
    assert_eq!(sorted(project.writes()), ["DELETE /teams/team-1", "DELETE /teams/team-2"]);
    assert_eq!(project.recorded(), ["rest_object.team[0]"]);
}

#[test]
fn for_each_touches_only_the_keys_that_changed() {
    let stack = |seats: &str| {
        format!(
            r#"
resource "rest_object" "team" {{
  for_each = {{ {seats} }}
  path     = "/teams"
  body     = {{ id = each.key, seats = each.value }}
}}
"#
        )
    };
    let project = Project::applied(&stack("a = 1, b = 2, c = 3"));
    project.set_stack(&stack("b = 2, c = 4, d = 5"));

    project.apply().succeeded().printed("Resources: 1 added, 1 changed, 1 destroyed.");
    assert_eq!(sorted(project.writes()), ["DELETE /teams/a", "POST /teams d", "PUT /teams/c"]);
    assert_eq!(project.recorded(), ["b", "c", "d"].map(|key| format!("rest_object.team[\"{key}\"]")));
}

#[test]
fn ignore_changes_covers_edits_and_drift_in_that_field_alone() {
    let stack = |fields: &str| {
        format!(
            r#"
resource "rest_object" "core" {{
  path = "/teams"
  body = {{ id = "core", {fields} }}
  lifecycle {{
    ignore_changes = [body.seats]
  }}
}}
"#
        )
    };
    let project = Project::applied(&stack("seats = 5, floor = 1"));
    project.set_stack(&stack("seats = 6, floor = 1"));
    project.assert_settled();
    project.api.objects().get_mut("teams", "core").unwrap()["seats"] = 7.into();
    project.assert_settled();

    project.set_stack(&stack("seats = 6, floor = 2"));
    project.apply().succeeded();
    assert_eq!(project.writes(), ["PUT /teams/core"]);
    let object = project.api.object("teams", "core").unwrap();
    assert_eq!([&object["floor"], &object["seats"]], [2, 7]);
}

#[test]
fn a_data_source_feeds_a_resource_and_is_read_on_every_run() {
    let data = r#"
data "rest_request" "version" {
  method = "GET"
  path   = "/version"
}
data "rest_request" "owner" {
  method = "GET"
  path   = "/users/owner"
}
"#;
    let fields =
        "api = data.rest_request.version.response.version, mail = data.rest_request.owner.response.mail";
    let project = Project::new(&(team("core", fields) + data));
    project.api.objects().insert("users", "owner", json!({ "mail": "old" }));
    project.apply().succeeded();
    assert_eq!(project.writes(), ["POST /teams core"]);
    assert_eq!(project.api.object("teams", "core").unwrap()["api"], VERSION);

    project.api.objects().insert("users", "owner", json!({ "mail": "new" }));
    project.apply().succeeded();
    assert_eq!(project.writes(), ["PUT /teams/core"]);
    assert_eq!(project.api.object("teams", "core").unwrap()["mail"], "new");
}

#[test]
fn variables_come_from_defaults_files_the_environment_and_flags() {
    let names = ["fallback", "file", "environment", "flag"];
    let variables = names.map(|name| format!("variable \"{name}\" {{\n  default = \"default\"\n}}\n"));
    let values = "values = [var.fallback, var.file, var.environment, var.flag]";
    let project = Project::new(&(variables.concat() + &team("core", values)));
    project.write("vars.hcl", "file = \"file\"\nflag = \"file\"\n");

    let mut apply = project.command("apply --auto-approve --var flag=flag");
    Outcome::of(apply.env("COFFERDAM_VAR_environment", "environment")).succeeded();
    let values = &project.api.object("teams", "core").unwrap()["values"];
    assert_eq!(*values, json!(["default", "file", "environment", "flag"]));
}

#[test]
fn expressions_reach_the_server_exactly() {
    let project = Project::applied(
        r#"
locals {
  names = ["ada", "grace", "lin"]
}
resource "rest_object" "core" {
  path = "/teams"
  body = {
    id      = "core"
    members = [for name in local.names : upper(name) if length(name) == 3]
    size    = length(local.names) > 2 ? "large" : "small"
    motto   = "${join("+", local.names)} say \"é\""
    serial  = 9007199254740992 + 1
  }
}
"#,
    );
    let object = project.api.object("teams", "core").unwrap();
    assert_eq!(object["members"], json!(["ADA", "LIN"]));
    assert_eq!(object["size"], "large");
    assert_eq!(object["motto"], "ada+grace+lin say \"é\"");
    assert_eq!(object["serial"], 9_007_199_254_740_993_u64);
    project.assert_settled();
}
