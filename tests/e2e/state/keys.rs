//! Recipients, and getting by without the key.

use std::fs;

use super::{SECRET, key_file, with_secret};
use crate::harness::{Outcome, Project};

/// Someone's secret key and public key.
pub fn stranger() -> (String, String) {
    let project = Project::empty();
    let public = mine(&project);
    (fs::read_to_string(key_file(&project)).unwrap(), public)
}

fn mine(project: &Project) -> String {
    project.run("state recipients --mine").succeeded().stdout.trim().into()
}

fn plan_with(project: &Project, key: &str) -> Outcome {
    Outcome::of(project.command("plan").env("COFFERDAM_KEY", key))
}

#[test]
fn rekey_adds_and_removes_a_recipient() {
    let (project, (key, public)) = (with_secret(), stranger());
    let own = mine(&project);
    plan_with(&project, &key).failed_with(&["a different key"]);
    project.write("team.txt", &format!("# The team\n{own}\n{public}\n"));
    project.run("state rekey --recipients-file team.txt").succeeded().printed("1 added, 0 removed");
    assert_eq!(project.run("state recipients").succeeded().stdout, format!("{own}\n{public}\n"));
    plan_with(&project, &key).succeeded().printed("No changes.");

    project.run("state rekey").failed_with(&["recipients other than you"]);
    project.run(&format!("state rekey --recipient {own}")).succeeded().printed("0 added, 1 removed");
    plan_with(&project, &key).failed_with(&["a different key"]);
    project.run("state rekey").succeeded().printed("1 recipient: 0 added, 0 removed");
    project.assert_settled();
    project.assert_no_file_holds(SECRET);
}

#[test]
fn rekey_locks_its_caller_out_only_when_told_to() {
    let (project, (key, public)) = (with_secret(), stranger());
    let before = project.state_bytes();
    project.run(&format!("state rekey --recipient {public}")).failed_with(&["locked out"]);
    project.run("state rekey --recipient nonsense").failed_with(&["--recipient number 1"]);
    assert!(project.state_bytes() == before);
    project.run(&format!("state rekey --recipient {public} --lock-me-out")).succeeded();
    project.run("plan").failed_with(&["a different key"]);
    plan_with(&project, &key).succeeded().printed("No changes.");
}

#[test]
fn a_lost_key_costs_only_the_sealed_records() {
    let project = with_secret();
    fs::remove_file(key_file(&project)).unwrap();
    assert_eq!(project.run("state list --sealed").succeeded().stdout, "rest_object.vault\n");
    project.run("state mv rest_object.vault rest_object.safe").succeeded();
    project.run("state rekey").failed_with(&["there is no key"]);
    project.run("state rm rest_object.safe").succeeded().printed("Forgot the output password");
    assert!(!key_file(&project).exists());

    project.api.objects().remove("teams", "vault");
    project.apply().succeeded();
    assert_eq!(project.writes(), ["POST /teams vault"]);
    assert_eq!(project.run("state recipients").succeeded().stdout.trim(), mine(&project));
    project.assert_settled();
}

#[test]
fn a_moved_secret_still_opens() {
    let project = with_secret();
    let key = fs::read(key_file(&project)).unwrap();
    fs::remove_file(key_file(&project)).unwrap();
    project.run("state mv rest_object.vault rest_object.safe").succeeded();
    project.run("state rm --outputs").succeeded().printed("Forgot the output password");
    fs::write(key_file(&project), key).unwrap();
    project.destroy().succeeded();
    assert_eq!(project.writes(), ["DELETE /teams/vault", "DELETE /teams/plain"]);
}
