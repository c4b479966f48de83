//! State that cannot be read stops every command, and is left as it is.

use std::fs;

use super::keys::stranger;
use super::{file, key_file, stuck_apply, with_secret};
use crate::harness::{Project, team};

/// Where SQLite's header keeps the low byte of `user_version`.
const VERSION_BYTE: usize = 63;

#[track_caller]
fn assert_refused(project: &Project, words: &str) {
    let before = project.state_bytes();
    for command in ["plan", "apply --auto-approve", "destroy --auto-approve"] {
        project.run(command).failed_with(&[words]);
        assert!(project.state_bytes() == before, "{command} changed state");
    }
    project.assert_no_writes();
}

#[test]
fn a_damaged_truncated_or_newer_file_is_refused() {
    let project = with_secret();
    let sound = fs::read(file(&project, "db")).unwrap();
    let changed = |at: usize| {
        let mut bytes = sound.clone();
        bytes[at] ^= 2;
        bytes
    };
    let in_a_row = sound.windows(5).rposition(|window| window == b"plain").unwrap();
    for (bytes, words) in [
        (changed(in_a_row), "is damaged"),
        (changed(0), "is damaged"),
        (sound[..sound.len() / 2].to_vec(), "is damaged"),
        (Vec::new(), "is damaged"),
        (changed(VERSION_BYTE), "newer Cofferdam"),
    ] {
        fs::write(file(&project, "db"), bytes).unwrap();
        assert_refused(&project, words);
    }
    fs::write(file(&project, "db"), &sound).unwrap();
    project.assert_settled();
}

#[test]
fn a_missing_or_wrong_key_is_refused() {
    let project = with_secret();
    fs::remove_file(key_file(&project)).unwrap();
    assert_refused(&project, "there is no key");
    assert!(!key_file(&project).exists());
    let (wrong, _) = stranger();
    fs::write(key_file(&project), &wrong).unwrap();
    assert_refused(&project, "a different key");
    assert_eq!(fs::read_to_string(key_file(&project)).unwrap(), wrong);
}

/// `first` applied, and a run killed while creating `second`. Also gives the database from before that run.
fn killed() -> (Project, Vec<u8>) {
    let project = Project::applied(&team("first", ""));
    let backup = fs::read(file(&project, "db")).unwrap();
    project.set_stack(&(team("first", "") + &team("second", "")));
    stuck_apply(&project).kill();
    project.api.take_requests();
    (project, backup)
}

#[test]
fn a_log_that_is_lost_after_a_kill_is_noticed() {
    let (project, _) = killed();
    let log = fs::read(file(&project, "db-wal")).unwrap();
    fs::write(file(&project, "db-wal"), &log[..log.len() / 2]).unwrap();
    assert_refused(&project, "latest commits are missing");
    fs::remove_file(file(&project, "db-wal")).unwrap();
    assert_refused(&project, "latest commits are missing");

    fs::write(file(&project, "db-wal"), log).unwrap();
    project.apply().succeeded();
    project.assert_settled();
    assert!(!file(&project, "db-serial").exists());
}

#[test]
fn a_backup_opens_in_place_of_a_killed_run() {
    let (project, backup) = killed();
    for extension in ["db-wal", "db-shm"] {
        fs::remove_file(file(&project, extension)).unwrap();
    }
    project.run("state list").failed_with(&["latest commits are missing"]);
    fs::write(file(&project, "db"), backup).unwrap();
    assert_eq!(project.recorded(), ["rest_object.first"]);
}

#[test]
fn a_copy_of_a_killed_runs_folder_opens() {
    let (project, _) = killed();
    let copy = project.state_bytes();
    project.apply().succeeded();
    fs::remove_dir_all(project.folder().join(".cofferdam")).unwrap();
    fs::create_dir(project.folder().join(".cofferdam")).unwrap();
    copy.iter().for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    project.apply().succeeded();
    project.assert_settled();
}
