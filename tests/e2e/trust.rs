//! Grants that were only found in the project count once the user has accepted them.

use std::fs;

use crate::harness::{GRANTS, Outcome, Project, team};

fn run_with_found_grants(project: &Project, arguments: &str) -> Outcome {
    Outcome::of(project.command(arguments).env_remove("COFFERDAM_GRANTS"))
}

#[test]
fn found_grants_are_refused_even_with_auto_approve() {
    let project = Project::new(&team("core", ""));
    for arguments in ["plan", "apply --auto-approve"] {
        run_with_found_grants(&project, arguments).failed_with(&["grants.hcl", "cofferdam trust"]);
    }
    assert_eq!(project.api.take_requests().len(), 0);
}

#[test]
fn trust_shows_what_is_allowed_and_accepts_it() {
    let project = Project::new(&team("core", ""));
    let trust = run_with_found_grants(&project, "trust").succeeded();
    trust.printed(&project.api.url()).printed("/teams/**").printed("API_TOKEN");

    run_with_found_grants(&project, "apply --auto-approve").succeeded();
    assert_eq!(project.writes(), ["POST /teams core"]);
}

#[test]
fn changed_grants_must_be_accepted_again() {
    let project = Project::new(&team("core", ""));
    run_with_found_grants(&project, "trust").succeeded();
    project.write("grants.hcl", &GRANTS.replace("/users/**", "/admins/**"));

    run_with_found_grants(&project, "plan").failed_with(&["cofferdam trust"]);
    assert_eq!(project.api.take_requests().len(), 0);
    run_with_found_grants(&project, "trust").succeeded().printed("/admins/**");
    run_with_found_grants(&project, "plan").succeeded().printed("Plan: 1 to add");
}

#[test]
fn acceptance_belongs_to_the_user_and_not_the_project() {
    let project = Project::new(&team("core", ""));
    run_with_found_grants(&project, "trust").succeeded();

    let other_user = Project::empty();
    let mut plan = project.command("plan");
    Outcome::of(plan.env_remove("COFFERDAM_GRANTS").env("COFFERDAM_HOME", other_user.home()))
        .failed_with(&["cofferdam trust"]);
}

#[test]
fn named_grants_need_no_acceptance() {
    let project = Project::new(&team("core", ""));
    fs::rename(project.folder().join("grants.hcl"), project.folder().join("../operator.hcl")).unwrap();
    run_with_found_grants(&project, "apply --auto-approve --grants ../operator.hcl").succeeded();
    assert_eq!(project.writes(), ["POST /teams core"]);
}

#[test]
fn a_stack_that_needs_no_capability_needs_no_grants() {
    let project = Project::empty();
    project.set_stack("resource \"random_password\" \"admin\" {\n  length = 16\n}\n");
    run_with_found_grants(&project, "apply --auto-approve").succeeded();
    assert_eq!(project.recorded(), ["random_password.admin"]);
}
