//! Runs that are cut short, by a signal, a server or a disk, and the runs that carry on after them.

mod full_disk;
mod kills;
mod replies;
mod signals;
mod tripwire;

use crate::harness::{Project, sorted};

/// `count` independent teams, with ids that the client chooses.
fn teams(count: usize) -> String {
    format!(
        r#"resource "rest_object" "team" {{
  count = {count}
  path  = "/teams"
  body  = {{ id = "team-${{count.index}}" }}
}}
"#
    )
}

/// Checks that the server and state hold [`teams`], and that each was sent once in all.
#[track_caller]
fn assert_teams_made_once(project: &Project, count: usize) {
    let creates = (0..count).map(|index| format!("POST /teams team-{index}"));
    assert_eq!(sorted(project.writes()), sorted(creates.collect()));
    assert_eq!((project.api.objects().count(), project.recorded().len()), (count, count));
    project.assert_settled();
}

#[track_caller]
fn assert_nothing_left(project: &Project) {
    assert_eq!(project.api.objects().count(), 0);
    assert_eq!(project.recorded(), [""; 0]);
}
