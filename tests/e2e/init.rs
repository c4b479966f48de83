//! `cofferdam init`.

use std::fs;

use crate::harness::{Outcome, Project};

fn run(project: &Project, arguments: &str) -> Outcome {
    Outcome::of(project.command(arguments).env_remove("COFFERDAM_GRANTS"))
}

#[test]
fn an_empty_folder_gets_a_stack_that_applies_offline() {
    let project = Project::empty();
    run(&project, "init").succeeded().printed("main.stack.hcl and grants.hcl");
    run(&project, "apply --auto-approve").succeeded().printed("2 added");
    assert!(
        fs::read_to_string(project.folder().join("out/greeting.txt")).unwrap().starts_with("Hello, world!")
    );
    run(&project, "init").succeeded().printed("has a grant");
    assert_eq!(project.api.take_requests().len(), 0);
}

#[test]
fn proposed_grants_fit_the_stack_and_wait_to_be_trusted() {
    let project = Project::with_token(None);
    project.write_first_stack();
    fs::remove_file(project.folder().join("grants.hcl")).unwrap();
    run(&project, "init")
        .succeeded()
        .printed(&format!("http \"{}\"", project.api.url()))
        .printed("dir \"out\"");
    run(&project, "plan").failed_with(&["cofferdam trust"]);
    assert_eq!(project.api.take_requests().len(), 0);
    run(&project, "trust").succeeded();
    run(&project, "apply --auto-approve").succeeded().printed("5 added");
}

#[test]
fn grants_that_exist_are_left_as_they_are() {
    let project = Project::empty();
    project.write_first_stack();
    project.write("grants.hcl", "# mine\n");
    run(&project, "init").succeeded().printed("grant \"rest\"");
    assert_eq!(fs::read_to_string(project.folder().join("grants.hcl")).unwrap(), "# mine\n");
}
