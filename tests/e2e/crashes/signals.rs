//! Ctrl-C, and the signals with which CI cancels a job.

use example_api::{Latch, Method, Moment};

use super::{assert_teams_made_once, teams};
use crate::harness::{Project, Running};

const TEAMS: usize = 10;
const IN_FLIGHT: usize = 3;

/// An apply that has taken in `signal` while the replies to its first creates are held.
fn stopping(signal: &str) -> (Project, Latch, Running) {
    let project = Project::new(&teams(TEAMS));
    let latch = project.hold(Moment::After, Method::POST);
    let mut running = project.start(&format!("apply --auto-approve --parallelism {IN_FLIGHT}"));
    running.until(|| latch.arrivals() == IN_FLIGHT);
    running.signal(signal);
    running.until_said("stopping after the writes that are under way");
    (project, latch, running)
}

/// No lock is left to wait for, and no object to repair.
#[track_caller]
fn assert_carries_on(project: &Project) {
    assert_eq!(project.api.objects().count(), IN_FLIGHT, "a step began after the signal");
    project.apply().succeeded();
    assert_teams_made_once(project, TEAMS);
}

#[test]
fn one_signal_lets_the_writes_in_flight_finish_and_starts_no_more() {
    for signal in ["INT", "TERM", "HUP"] {
        let (project, latch, running) = stopping(signal);
        latch.open();
        running.finish().failed_with(&[]);
        assert_eq!(project.recorded().len(), IN_FLIGHT);
        project.run("plan").succeeded().never_showed("interrupted");
        assert_carries_on(&project);
    }
}

#[test]
fn a_second_signal_stops_at_once_and_loses_nothing() {
    let (project, latch, running) = stopping("INT");
    running.signal("TERM");
    running.finish().failed_with(&["interrupted"]);
    latch.open();
    project.run("plan").succeeded().printed("An earlier run was interrupted");
    assert_carries_on(&project);
}

#[test]
fn a_kill_while_stopping_loses_nothing() {
    for second in [None, Some("TERM")] {
        let (project, latch, running) = stopping("INT");
        second.inspect(|signal| running.signal(signal));
        assert_ne!(running.kill().status, Some(0));
        latch.open();
        assert_carries_on(&project);
    }
}

#[test]
fn a_signal_while_planning_writes_nothing() {
    let project = Project::new(&teams(TEAMS));
    let latch = project.hold(Moment::Before, Method::GET);
    let mut running = project.start("apply --auto-approve");
    running.until(|| latch.arrivals() > 0);
    running.signal("INT");
    running.finish().failed_with(&["interrupted"]);
    project.assert_no_writes();

    latch.open();
    project.apply().succeeded();
    assert_teams_made_once(&project, TEAMS);
}
