//! Plans and runs as JSON and Markdown, and the options that choose how much is shown.

use example_api::{Action, Method, Reply, StatusCode};
use serde_json::{Value, json};

use crate::harness::{Outcome, Project, team};

const SECRET: &str = "hunter2-5c1e";

fn with_a_secret() -> Project {
    let variable = format!("variable \"key\" {{\n  default = \"{SECRET}\"\n  sensitive = true\n}}\n");
    let output = "output \"id\" {\n  value = rest_object.core.id\n}\n";
    Project::new(&(variable + output + &team("core", "key = var.key")))
}

/// Checks that the events are all that was printed, and gives them.
#[track_caller]
fn events(outcome: Outcome, status: i32, types: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}\n{outcome}"));
    let events: Vec<Value> = outcome.stdout.lines().map(parse).collect();
    let found: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    assert_eq!((outcome.status, &*found.join(" "), &*outcome.stderr), (Some(status), types, ""), "{outcome}");
    outcome.never_showed(SECRET);
    events
}

#[test]
fn a_saved_plan_and_state_as_json() {
    let project = with_a_secret();
    project.run("plan --out saved").succeeded();
    let plan = project.run("show saved --json").succeeded().never_showed(SECRET).json();
    let change = &plan["resource_changes"][0]["change"];
    assert_eq!(change["actions"], json!(["create"]));
    assert_eq!(change["after"]["body"], json!({ "id": "core", "key": null }));
    assert_eq!(change["after_sensitive"]["body"], json!({ "key": true }));
    assert_eq!(plan["variables"], json!({ "key": { "value": null, "sensitive": true } }));
    assert_eq!([&plan["applyable"], &plan["complete"], &plan["errored"]], [true, true, false]);

    events(project.run("apply saved --json"), 0, "version apply_start apply_complete change_summary outputs");
    let state = project.run("show --json").succeeded().never_showed(SECRET).json();
    assert_eq!(state["values"]["root_module"]["resources"][0]["values"]["id"], "core");
    assert_eq!(state["values"]["outputs"]["id"]["value"], "core");
}

#[test]
fn each_command_streams_events() {
    let project = with_a_secret();
    let planned = "version planned_change change_summary outputs";
    let applied = format!("{planned} apply_start apply_complete change_summary outputs");
    // The diagnostic says that a key was made to seal the plan.
    let saved = planned.replace("version", "version diagnostic");
    events(project.run("plan --json --out saved --detailed-exitcode"), 2, &saved);
    let apply = events(project.run("apply --json --auto-approve"), 0, &applied);
    assert_eq!(apply[7]["outputs"]["id"]["value"], "core");
    events(
        project.run("refresh --json --auto-approve"),
        0,
        "version change_summary outputs change_summary outputs",
    );
    let destroy = events(project.run("destroy --json --auto-approve"), 0, &applied);
    assert_eq!(
        [&destroy[6]["changes"]["operation"], &destroy[6]["changes"]["remove"]],
        [&json!("destroy"), &json!(1)]
    );
}

#[test]
fn failures_are_events_however_early() {
    let project = Project::new(&team("core", ""));
    for arguments in
        ["apply", "destroy", "refresh", "apply missing", "plan --no-such-option", "-C missing plan"]
    {
        let failed = events(project.run(&format!("{arguments} --json")), 1, "version diagnostic");
        assert_eq!(failed[1]["@level"], "error");
    }
    let mut untrusted = project.command("apply --json --auto-approve");
    events(Outcome::of(untrusted.env_remove("COFFERDAM_GRANTS")), 1, "version diagnostic diagnostic");
    project.assert_no_writes();

    project.api.set_hook(|_, request| match request.method {
        Method::POST => Action::Reply(Reply::error(StatusCode::FORBIDDEN, "no")),
        _ => Action::Continue,
    });
    let types = "version planned_change change_summary apply_start apply_errored diagnostic";
    events(project.run("apply --json --auto-approve"), 1, types);

    project.set_stack("locals {\n  a = = 1\n}\n");
    let failed = events(project.run("plan --json"), 1, "version diagnostic");
    assert_eq!(failed[1]["diagnostic"]["range"]["start"]["line"], 2);
}

#[test]
fn markdown_is_the_same_from_plan_and_from_show() {
    let project = with_a_secret();
    let planned = project.run("plan --markdown --out saved").succeeded().never_showed(SECRET);
    assert!(planned.stdout.starts_with("**Plan: 1 to add") && planned.stdout.ends_with("</details>\n"));
    assert_eq!(project.run("show saved --markdown").succeeded().stdout, planned.stdout);
    project.run("plan --markdown --untrusted").succeeded().printed("Create (1)");
    project.run("show --markdown").failed_with(&["FILE"]);
}

#[test]
fn options_choose_how_much_is_shown() {
    let project = with_a_secret();
    project.run("apply --auto-approve --summary").succeeded().printed("1 to add").never_showed("will be");
    project.run("plan --show-unchanged").succeeded().printed("rest_object.core is unchanged");
    project.run("plan --replace rest_object.core --out saved").succeeded().never_showed("1. ");
    project.run("show saved --show-replacement-steps").succeeded().printed("#   1. ");
    project
        .run("destroy --auto-approve --show-variables")
        .succeeded()
        .printed("Variables:")
        .never_showed(SECRET);
}
