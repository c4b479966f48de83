//! A disk that fills up during a run. A limit on the size of files stands in for one, and needs no privileges.

use std::process::Command;

use super::{assert_nothing_left, assert_teams_made_once, teams};
use crate::harness::{Outcome, Project, team};

const TEAMS: usize = 150;

/// In the shell's blocks: enough for a provider's memory image, which counts as a file, and for some
/// commits. They end at different points of a commit.
const LIMITS: [usize; 3] = [800, 807, 814];

/// With SIGXFSZ ignored, a write past the limit fails as it would on a full disk.
#[track_caller]
fn run_out_of_room(project: &Project, subcommand: &str, blocks: usize) {
    let command = project.command(&format!("{subcommand} --auto-approve --parallelism 2"));
    let mut limited = Command::new("/bin/sh");
    limited
        .args(["-c", &format!(r#"trap '' XFSZ; ulimit -f {blocks}; exec "$0" "$@" >/dev/null"#)])
        .arg(command.get_program())
        .args(command.get_args())
        .current_dir(project.folder())
        .env_clear()
        .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let outcome = Outcome::of(&mut limited).failed_with(&["cannot write the state", "the disk has room"]);
    assert_eq!(outcome.stderr.matches("cannot write the state").count(), 1, "{outcome}");
}

#[test]
fn an_apply_carries_on_once_there_is_room() {
    for blocks in LIMITS {
        let project = Project::new(&teams(TEAMS));
        run_out_of_room(&project, "apply", blocks);
        assert!((1..TEAMS).contains(&project.api.objects().count()), "the disk did not fill midway");
        // An object with no intent would be refused here as someone else's.
        project.apply().succeeded();
        assert_teams_made_once(&project, TEAMS);
    }
}

#[test]
fn a_write_whose_intent_does_not_fit_is_not_sent() {
    let large = team("large", &format!("notes = {:?}", "x".repeat(1 << 20)));
    for project in [Project::new(""), Project::applied(&team("large", ""))] {
        project.set_stack(&large);
        run_out_of_room(&project, "apply", LIMITS[0]);
        project.assert_no_writes();
        project.apply().succeeded();
        assert_eq!(project.writes().len(), 1);
    }
}

#[test]
fn a_destroy_finds_every_object_that_was_sent() {
    for blocks in LIMITS {
        let project = Project::new(&teams(TEAMS));
        run_out_of_room(&project, "apply", blocks);
        project.destroy().succeeded();
        assert_nothing_left(&project);
    }
}

#[test]
fn a_destroy_carries_on_once_there_is_room() {
    let project = Project::applied(&teams(TEAMS));
    run_out_of_room(&project, "destroy", LIMITS[0]);
    assert!((1..TEAMS).contains(&project.api.objects().count()));
    project.destroy().succeeded();
    assert_nothing_left(&project);
}
