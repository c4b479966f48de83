//! Replies that are lost, never come, or say to try again.

use std::sync::atomic::{AtomicUsize, Ordering};

use example_api::{Action, Latch, Method, Moment, Reply, StatusCode};

use super::assert_nothing_left;
use crate::harness::{Project, sorted, team};

const LOOKUP: &str = r#"lookup_field = "name""#;
const DOUBT: &str = "may have taken effect";

/// An object that the server numbers.
fn user(further: &str) -> String {
    format!(
        r#"resource "rest_object" "ada" {{
  path = "/users"
  body = {{ name = "ada" }}
  {further}
}}
"#
    )
}

/// Does `action` to the first `times` creates.
fn upset_creates(project: &Project, when: Moment, times: usize, action: Action) {
    let seen = AtomicUsize::new(0);
    project.api.set_hook(move |moment, request| {
        if moment == when && request.method == Method::POST && seen.fetch_add(1, Ordering::SeqCst) < times {
            action.clone()
        } else {
            Action::Continue
        }
    });
}

#[test]
fn a_lost_reply_with_no_way_to_look_is_settled_by_an_import() {
    let project = Project::new(&user(""));
    upset_creates(&project, Moment::After, 1, Action::Drop);
    project.apply().failed_with(&["rest_object.ada", DOUBT]);
    assert_eq!(project.writes(), ["POST /users"]);

    project.set_stack(&(user("") + &team("unrelated", "")));
    project.apply().failed_with(&["Look for the object on the server", "import {", "to = rest_object.ada"]);
    assert_eq!(project.writes(), ["POST /teams unrelated"]);

    project.write("import.stack.hcl", "import {\n  to = rest_object.ada\n  id = \"/users/1\"\n}\n");
    project.apply().succeeded();
    assert_eq!(project.recorded(), ["rest_object.ada", "rest_object.unrelated"]);
    project.assert_settled();
    project.destroy().succeeded();
    assert_nothing_left(&project);
}

#[test]
fn a_destroy_does_not_pass_over_a_create_in_doubt() {
    let project = Project::new(&user(""));
    upset_creates(&project, Moment::After, 1, Action::Drop);
    project.apply().failed_with(&[DOUBT]);
    project.destroy().failed_with(&["rest_object.ada", "Look for the object on the server"]);
}

#[test]
fn a_create_that_may_have_got_through_is_looked_for_and_not_sent_again() {
    let from_a_proxy = |status| Action::Reply(Reply::empty(status));
    for action in
        [Action::Drop, from_a_proxy(StatusCode::SERVICE_UNAVAILABLE), from_a_proxy(StatusCode::BAD_GATEWAY)]
    {
        let project = Project::new(&user(LOOKUP));
        upset_creates(&project, Moment::After, 1, action);
        project.apply().failed_with(&["rest_object.ada", DOUBT]);
        project.apply().succeeded();
        assert_eq!(project.writes(), ["POST /users"]);
        assert_eq!(project.recorded(), ["rest_object.ada"]);
    }
}

#[test]
fn a_create_that_was_turned_away_is_tried_again() {
    for status in [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE] {
        let project = Project::new(&user(""));
        let later = Reply { headers: vec![("retry-after", "0".into())], ..Reply::empty(status) };
        upset_creates(&project, Moment::Before, 2, Action::Reply(later));
        project.apply().succeeded();
        assert_eq!(project.writes(), ["POST /users"; 3]);
        assert_eq!(project.api.objects().count(), 1);
        project.assert_settled();
    }
}

/// The teams `slow`, which has a second for `operation`, and `other`.
fn impatient(operation: &str, seats: u32) -> String {
    let other = team("other", &format!("seats = {seats}"));
    format!(
        r#"{other}resource "rest_object" "slow" {{
  path = "/teams"
  body = {{ id = "slow", seats = {seats} }}
  timeouts {{
    {operation} = "1s"
  }}
}}
"#
    )
}

/// Runs `command` while writes to `slow` hang at `when`, and then again. Gives the writes of the second run.
#[track_caller]
fn time_out_and_rerun(project: &Project, command: &str, when: Moment) -> Vec<String> {
    project.api.set_hook(move |moment, request| {
        let is_slow = request.path == "/teams/slow" || request.json()["id"] == "slow";
        if moment == when && is_slow && request.method != Method::GET {
            Action::Hold(Latch::default())
        } else {
            Action::Continue
        }
    });
    let command = format!("{command} --auto-approve --parallelism 1");
    project.run(&command).failed_with(&["rest_object.slow", "timed out", DOUBT]);
    let writes = sorted(project.writes());
    assert!(
        matches!(&writes[..], [other, slow] if other.ends_with("other") && slow.ends_with("slow")),
        "{writes:?}"
    );

    project.api.clear_hook();
    project.run(&command).succeeded();
    project.writes()
}

#[test]
fn a_create_that_hangs_times_out_and_the_next_run_recovers() {
    for (when, rerun) in [(Moment::Before, &["POST /teams slow"][..]), (Moment::After, &[])] {
        let project = Project::new(&impatient("create", 1));
        assert_eq!(time_out_and_rerun(&project, "apply", when), rerun);
        assert_eq!(project.recorded(), ["rest_object.other", "rest_object.slow"]);
        project.assert_settled();
    }
}

#[test]
fn an_update_that_hangs_times_out_and_the_next_run_recovers() {
    for (when, rerun) in [(Moment::Before, &["PUT /teams/slow"][..]), (Moment::After, &[])] {
        let project = Project::applied(&impatient("update", 1));
        project.set_stack(&impatient("update", 2));
        assert_eq!(time_out_and_rerun(&project, "apply", when), rerun);
        assert_eq!(project.api.object("teams", "slow").unwrap()["seats"], 2);
        project.assert_settled();
    }
}

#[test]
fn a_delete_that_hangs_times_out_and_the_next_run_recovers() {
    for (when, rerun) in [(Moment::Before, &["DELETE /teams/slow"][..]), (Moment::After, &[])] {
        let project = Project::applied(&impatient("delete", 1));
        assert_eq!(time_out_and_rerun(&project, "destroy", when), rerun);
        assert_nothing_left(&project);
    }
}
