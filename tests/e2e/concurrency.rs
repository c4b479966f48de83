//! Steps side by side within a run, and runs side by side on one state.

use std::time::Duration;

use example_api::{Method, Moment};

use crate::harness::{Project, team};

/// Time for a request beyond the limit to show itself. Too short a wait can only miss a fault.
const STRAGGLER_WAIT: Duration = Duration::from_millis(300);

const FORTY_TEAMS: &str = r#"
resource "rest_object" "team" {
  count = 40
  path  = "/teams"
  body  = { id = "team-${count.index}" }
}
"#;

#[track_caller]
fn assert_in_flight(project: &Project, arguments: &str, method: Method, width: usize) {
    let latch = project.hold(Moment::Before, method);
    let mut running = project.start(arguments);
    running.until(|| latch.arrivals() >= width);
    std::thread::sleep(STRAGGLER_WAIT);
    assert_eq!(latch.arrivals(), width, "requests in flight during {arguments}");
    latch.open();
    running.finish().succeeded();
}

#[test]
fn thirty_two_steps_run_at_once_by_default() {
    let project = Project::new(FORTY_TEAMS);
    assert_in_flight(&project, "apply --auto-approve", Method::POST, 32);
    assert_eq!(project.api.objects().count(), 40);
}

#[test]
fn parallelism_sets_the_width_of_creates_reads_and_deletes() {
    let project = Project::new(FORTY_TEAMS);
    assert_in_flight(&project, "apply --auto-approve --parallelism 5", Method::POST, 5);
    assert_in_flight(&project, "plan --parallelism 7", Method::GET, 7);
    assert_in_flight(&project, "destroy --auto-approve --parallelism 3", Method::DELETE, 3);
    assert_eq!(project.api.objects().count(), 0);
}

#[test]
fn a_step_waits_for_its_dependency_to_finish() {
    let blocks = [team("parent", ""), team("child", "parent = rest_object.parent.id"), team("unrelated", "")];
    let project = Project::new(&blocks.concat());
    assert_in_flight(&project, "apply --auto-approve", Method::POST, 2);
    assert_eq!(project.writes()[2..], ["POST /teams child"]);
}

#[test]
fn a_second_apply_is_refused_while_the_first_holds_the_lock() {
    let project = Project::new(&team("core", ""));
    let latch = project.hold(Moment::Before, Method::POST);
    let mut first = project.start("apply --auto-approve");
    first.until(|| latch.arrivals() == 1);

    project.apply().failed_with(&["is locked by", &first.id().to_string(), "--lock-timeout"]);

    latch.open();
    first.finish().succeeded();
    assert_eq!(project.writes(), ["POST /teams core"]);
    project.assert_settled();
}

#[test]
fn a_killed_apply_leaves_no_lock_and_loses_no_object() {
    let project = Project::new(&team("core", "seats = 5"));
    let latch = project.hold(Moment::After, Method::POST);
    let mut doomed = project.start("apply --auto-approve");
    doomed.until(|| latch.arrivals() == 1);
    doomed.kill();
    latch.open();

    project.apply().succeeded();
    assert_eq!(project.writes(), ["POST /teams core"]);
    assert_eq!(project.recorded(), ["rest_object.core"]);
}
