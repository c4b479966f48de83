//! Nothing is written without a person at a terminal or `--auto-approve`.

use crate::harness::{Project, Running, team};

#[test]
fn apply_and_destroy_are_refused_without_a_terminal() {
    let project = Project::applied(&team("old", ""));
    project.set_stack(&team("new", ""));
    for arguments in ["apply", "destroy"] {
        for input in ["", "yes\n"] {
            Running::start(&mut project.command(arguments), input).finish().failed_with(&["--auto-approve"]);
        }
    }
    project.assert_no_writes();
    assert_eq!(project.recorded(), ["rest_object.old"]);
}

#[test]
fn an_apply_with_nothing_to_do_needs_no_approval() {
    let project = Project::applied(&team("core", ""));
    project.run("apply").succeeded().printed("No changes.");
    project.assert_no_writes();
}

#[test]
fn output_that_is_not_for_a_terminal_is_plain_lines() {
    let project = Project::new(&team("core", ""));
    project.apply().succeeded().printed("rest_object.core").never_showed("\x1b").never_showed("\r");
}
