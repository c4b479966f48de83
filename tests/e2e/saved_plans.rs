//! `plan --out`, `apply FILE` and `show`.

use std::fs;

use crate::harness::{Project, team};

#[test]
fn a_saved_plan_applies_what_was_reviewed_whatever_the_files_say_now() {
    let project =
        Project::new(&(team("core", "seats = var.seats, motto = file(\"motto\")") + "variable \"seats\" {}"));
    project.write("motto", "planned");
    project.run("plan --out plan.bin --var seats=5").succeeded().printed("cofferdam apply plan.bin");
    project.write("motto", "edited");
    project.set_stack(&team("other", ""));
    project.write("vars.hcl", "syntax error");
    project.run("show plan.bin").succeeded().printed("rest_object.core").printed("planned");
    project.run("apply plan.bin").succeeded().printed("1 added");
    assert_eq!(project.writes(), ["POST /teams core"]);
    let core = project.api.objects().get_mut("teams", "core").unwrap().clone();
    assert_eq!((core["seats"].as_str(), core["motto"].as_str()), (Some("5"), Some("planned")));
    project.run("show").succeeded().printed("# rest_object.core:");
}

#[test]
fn a_saved_plan_is_refused_when_it_no_longer_fits() {
    let project = Project::applied(&team("core", "seats = 1"));
    project.set_stack(&team("core", "seats = 2"));
    project.run("plan --out plan.bin").succeeded();
    project.run("apply plan.bin --stage prod").failed_with(&["is for stage `default`"]);
    project.run("apply plan.bin --var a=b").failed_with(&["cannot be used with"]);

    let stranger = Project::applied(&team("other", ""));
    fs::copy(project.folder().join("plan.bin"), stranger.folder().join("plan.bin")).unwrap();
    stranger.run("apply plan.bin").failed_with(&["another state"]);
    project.assert_no_writes();
    stranger.assert_settled();

    project.run("apply plan.bin").succeeded();
    assert_eq!(project.writes(), ["PUT /teams/core"]);
    project.run("apply plan.bin").failed_with(&["state has changed"]);
    project.assert_settled();
}

#[test]
fn a_file_that_is_no_whole_plan_says_so() {
    let project = Project::new(&team("core", ""));
    project.run("plan --out plan.bin").succeeded();
    let text = fs::read_to_string(project.folder().join("plan.bin")).unwrap();
    for (content, message) in [
        (&text[..text.len() / 2], "is damaged"),
        (&text.replacen("plan 1", "plan 12", 1), "another version of Cofferdam"),
        (
            &text.replace("\"rest\":\"sha256:", "\"rest\":\"sha256:0"),
            "other versions of the bundled providers",
        ),
        ("", "is not a saved plan"),
    ] {
        project.write("bad.bin", content);
        project.run("apply bad.bin").failed_with(&[message]);
    }
    project.assert_no_writes();
}

#[test]
fn a_plan_with_a_secret_is_sealed_whole() {
    let project = Project::new(
        &(team("core", "password = var.password") + "variable \"password\" { sensitive = true }"),
    );
    project.run("plan --out plan.bin --var password=correct-horse").succeeded();
    project.assert_no_file_holds("correct-horse");
    assert!(fs::read(project.folder().join("plan.bin")).unwrap().starts_with(b"age-encryption.org/"));
    project.run("show plan.bin").succeeded().never_showed("correct-horse");
    project.run("apply plan.bin").succeeded().never_showed("correct-horse");
    assert_eq!(project.api.objects().get_mut("teams", "core").unwrap()["password"], "correct-horse");
    project.assert_no_file_holds("correct-horse");
}

#[test]
fn a_saved_plan_runs_one_round_and_says_that_more_is_left() {
    let project = Project::new(
        r#"resource "random_id" "suffix" { byte_length = 2 }
        resource "rest_object" "team" {
          for_each = toset([random_id.suffix.hex])
          path     = "/teams"
          body     = { id = each.key }
        }"#,
    );
    project.run("plan --out plan.bin").succeeded();
    assert_eq!(project.run("apply plan.bin").status, Some(2));
    project.assert_no_writes();
    project.run("plan --out plan.bin").succeeded();
    project.run("apply plan.bin").succeeded();
    assert_eq!(project.writes().len(), 1);
}

#[test]
fn a_plan_that_cannot_be_applied_cannot_be_saved() {
    let project = Project::new(&team("core", ""));
    for flag in ["--untrusted", "--offline"] {
        project.run(&format!("plan {flag} --out plan.bin")).failed_with(&["cannot be used with"]);
    }
}

#[test]
fn a_secret_that_only_a_file_of_the_plan_holds_seals_it_too() {
    let project = Project::new(&(team("core", "") + &team("later", "key = sensitive(file(\"key.txt\"))")));
    project.write("key.txt", "correct-horse");
    project.run("plan --out plan.bin --exclude rest_object.later").succeeded();
    assert!(fs::read(project.folder().join("plan.bin")).unwrap().starts_with(b"age-encryption.org/"));
}

#[test]
fn neither_a_plan_nor_the_audit_log_is_written_over_state() {
    let project = Project::applied(&team("core", ""));
    let before = project.state_bytes();
    for flag in ["--out", "--audit"] {
        project.run(&format!("plan {flag} .cofferdam/default.db")).failed_with(&["state's own files"]);
        assert!(project.state_bytes() == before, "{flag}");
    }
}
