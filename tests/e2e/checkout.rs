//! Files that the operator names inside a checkout which someone else wrote.

use std::fs;
use std::os::unix::fs::symlink;

use crate::harness::{Project, team};

#[test]
fn a_variable_file_cannot_link_out_of_the_checkout() {
    let project = Project::new("variable \"size\" {}\noutput \"size\" { value = var.size }");
    let outside = project.folder().with_file_name("outside.hcl");
    fs::write(&outside, "size = \"from-outside\"").unwrap();
    symlink(&outside, project.folder().join("linked.hcl")).unwrap();
    project
        .run("plan --var-file linked.hcl")
        .failed_with(&["outside the project"])
        .never_showed("from-outside");
    project.run("plan --var-file ../outside.hcl").succeeded().printed("from-outside");
}

#[test]
fn the_audit_log_is_not_written_through_a_link() {
    let project = Project::new(&team("core", ""));
    let victim = project.folder().with_file_name("victim");
    fs::create_dir(&victim).unwrap();
    symlink(&victim, project.folder().join("logs")).unwrap();
    symlink(victim.join("file"), project.folder().join("audit.jsonl")).unwrap();
    for name in ["logs/file", "audit.jsonl"] {
        project.run(&format!("plan --audit {name}")).failed_with(&["is a link"]);
    }
    assert_eq!(fs::read_dir(&victim).unwrap().count(), 0);
    project.run("plan --audit plain.jsonl").succeeded();
    assert!(fs::read_to_string(project.folder().join("plain.jsonl")).unwrap().contains("/teams/core"));
}

#[test]
fn an_untrusted_plan_refuses_the_checkouts_own_grants() {
    let project = Project::new(&team("core", ""));
    for arguments in [["init", "-q"], ["add", "."]] {
        assert!(
            std::process::Command::new("git")
                .args(arguments)
                .current_dir(project.folder())
                .status()
                .unwrap()
                .success()
        );
    }
    project.run("plan --untrusted").failed_with(&["part of the untrusted checkout"]);
    assert_eq!(project.api.take_requests().len(), 0);
    fs::copy(project.folder().join("grants.hcl"), project.folder().with_file_name("base.hcl")).unwrap();
    project.run("plan --untrusted --grants ../base.hcl").succeeded().printed("1 to add");
}
