//! Each mistake gets a clear message and exit status 1, and changes nothing.

use std::process::Command;

use example_api::{Action, Reply, StatusCode};

use crate::harness::{GRANTS, Outcome, Project, team};

/// A project with state to lose, and a create pending that a careless apply would go on with.
fn with_pending_create() -> Project {
    let project = Project::applied(&team("core", ""));
    project.set_stack(&(team("core", "") + &team("pending", "")));
    project
}

#[track_caller]
fn assert_refused_with(project: &Project, words: &[&str], adjust: impl Fn(&mut Command)) {
    let state = project.state_bytes();
    assert!(!state.is_empty());
    for arguments in ["plan", "apply --auto-approve"] {
        let mut command = project.command(arguments);
        adjust(&mut command);
        Outcome::of(&mut command).failed_with(words);
        assert!(project.state_bytes() == state, "{arguments} changed the bytes of state");
        project.assert_no_writes();
    }
    assert_eq!(project.recorded(), ["rest_object.core"]);
}

#[track_caller]
fn assert_refused(project: &Project, words: &[&str]) {
    assert_refused_with(project, words, |_| ());
}

#[test]
fn a_syntax_error() {
    let project = with_pending_create();
    project.write("bad.stack.hcl", "locals {\n  seats = = 5\n}\n");
    assert_refused(&project, &["bad.stack.hcl:2", "seats = = 5"]);
}

#[test]
fn an_unknown_type() {
    let project = with_pending_create();
    project.write("bad.stack.hcl", &team("other", "").replace("rest_object", "rest_objcet"));
    assert_refused(&project, &["bad.stack.hcl:1", r#"resource "rest_objcet" "other""#, "rest_object"]);
}

#[test]
fn a_misspelt_input() {
    let project = with_pending_create();
    project.write("bad.stack.hcl", &team("other", "").replace("  body", "  immutible = [\"id\"]\n  body"));
    assert_refused(&project, &["bad.stack.hcl:3", "immutible = [\"id\"]", "immutable"]);
}

#[test]
fn a_cycle() {
    let project = with_pending_create();
    let blocks = team("hen", "from = rest_object.egg.id") + &team("egg", "from = rest_object.hen.id");
    project.write("bad.stack.hcl", &blocks);
    assert_refused(&project, &["bad.stack.hcl", "rest_object.hen", "rest_object.egg"]);
}

#[test]
fn a_provider_with_no_grant() {
    let project = with_pending_create();
    project.write("grants.hcl", "");
    assert_refused(&project, &[r#"grant "rest""#, &project.api.url()]);
}

#[test]
fn a_path_outside_the_grant() {
    let project = with_pending_create();
    project.write("bad.stack.hcl", &team("intruder", "").replace("/teams", "/admins"));
    let words = ["rest_object.intruder", "GET", "/admins/intruder", r#"grant "rest""#];
    project.run("plan").failed_with(&words);
    let requests = project.api.take_requests();
    assert!(requests.iter().all(|request| request.path.starts_with("/teams")), "{requests:#?}");
    assert_refused(&project, &words);

    project.write("grants.hcl", &GRANTS.replace("/users/**", "/admins/**"));
    project.apply().succeeded();
    assert!(project.api.object("admins", "intruder").is_some());
}

#[test]
fn a_missing_environment_variable() {
    let project = with_pending_create();
    assert_refused_with(&project, &["API_TOKEN"], |command| {
        command.env_remove("API_TOKEN");
    });
}

#[test]
fn a_server_that_is_down() {
    let mut project = with_pending_create();
    project.api.go_down().unwrap();
    assert_refused(&project, &["rest_object.", &project.api.address().to_string(), "connect"]);
}

#[test]
fn a_read_that_fails_does_not_mean_gone() {
    let project = with_pending_create();
    for reply in [
        Reply::error(StatusCode::FORBIDDEN, "no"),
        Reply::error(StatusCode::INTERNAL_SERVER_ERROR, "no"),
        Reply::new(StatusCode::OK, "text/html", "<html>Please log in</html>"),
    ] {
        project.api.set_hook(move |_, request| match &*request.path {
            "/teams/core" => Action::Reply(reply.clone()),
            _ => Action::Continue,
        });
        assert_refused(&project, &["rest_object.core"]);
    }
}
