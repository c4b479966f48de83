//! The host attaches credentials, and they show up nowhere else.

use example_api::{Action, Reply, StatusCode};

use crate::harness::{GRANTS, Outcome, Project, TOKEN, team};

#[test]
fn a_header_credential_is_sent_with_every_request() {
    let project = Project::with_token(None);
    let credential = r#"header {
        name  = "X-Api-Key"
        value = env("API_TOKEN")
      }"#;
    project.write("grants.hcl", &GRANTS.replace(r#"bearer = env("API_TOKEN")"#, credential));
    project.set_stack(&(team("core", "") + "provider \"rest\" {\n  base_url = \"API_URL\"\n}\n"));

    project.apply().succeeded().never_showed(TOKEN);
    assert_eq!(project.api.objects().count(), 1);
    for request in project.api.take_requests() {
        assert_eq!((request.header("x-api-key"), request.header("authorization")), (Some(TOKEN), None));
    }
    project.assert_no_file_holds(TOKEN);
}

#[test]
fn a_wrong_token_is_an_error_and_not_a_missing_object() {
    let project = Project::applied(&team("core", ""));
    Outcome::of(project.command("apply --auto-approve").env("API_TOKEN", "expired-token-4471"))
        .failed_with(&["rest_object.core", "401"])
        .never_showed("expired-token-4471");
    project.assert_settled();
}

#[test]
fn a_token_that_the_server_echoes_is_not_stored_or_shown() {
    let project = Project::applied(&team("core", "seats = 5"));
    // The drift causes an update, whose result is stored.
    project.api.objects().get_mut("teams", "core").unwrap()["seats"] = TOKEN.into();
    project.api.objects().get_mut("teams", "core").unwrap()["created_at"] = TOKEN.into();
    project.apply().succeeded().never_showed(TOKEN);
    assert_eq!(project.writes(), ["PUT /teams/core"]);
    project.assert_no_file_holds(TOKEN);

    project
        .api
        .set_hook(|_, _| Action::Reply(Reply::error(StatusCode::FORBIDDEN, &format!("{TOKEN} is revoked"))));
    project.run("plan").failed_with(&["is revoked"]).never_showed(TOKEN);
}
