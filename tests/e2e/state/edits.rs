//! Moving, forgetting and relocating records, and the lock and history around that.

use example_api::{Action, Api, Method, Moment, Options};

use super::stuck_apply;
use crate::harness::{GRANTS, Project, TOKEN, team};

fn family() -> String {
    team("parent", "") + &team("child", "parent = rest_object.parent.id")
}

#[test]
fn mv_renames_a_record_and_its_edges_without_a_write() {
    let project = Project::applied(&family());
    let before = project.state_bytes();
    project.run("state mv --dry-run rest_object.parent rest_object.elder").succeeded().printed("Would move");
    assert!(project.state_bytes() == before);

    project.run("state mv rest_object.parent rest_object.elder").succeeded();
    assert_eq!(project.recorded(), ["rest_object.child", "rest_object.elder"]);
    project.run("state export").succeeded().never_showed("rest_object.parent");
    project
        .set_stack(&family().replace("object\" \"parent", "object\" \"elder").replace(".parent.", ".elder."));
    project.assert_settled();

    project.set_stack("");
    project.apply().succeeded();
    assert_eq!(project.writes(), ["DELETE /teams/child", "DELETE /teams/parent"]);
}

#[test]
fn a_mistaken_edit_changes_nothing() {
    let project = Project::applied(&family());
    let before = project.state_bytes();
    for (arguments, words) in [
        ("mv rest_object.parnet rest_object.other", "no record of rest_object.parnet"),
        ("mv rest_object.parent rest_object.child", "rest_object.child"),
        ("mv rest_object.parent rest_object.parent", "the same address"),
        ("mv rest_object.parent local_file.parent", "different types"),
        ("mv rest_object.parent module.parent", "one is a module"),
        ("rm rest_object.child rest_object.absent", "no record of rest_object.absent"),
        ("rm --unfinished rest_object.child", "no unfinished create"),
        ("relocate other --auto-approve", "a provider `other`"),
    ] {
        project.run(&format!("state {arguments}")).failed_with(&[words]);
        assert!(project.state_bytes() == before, "{arguments}");
    }
}

#[test]
fn rm_forgets_a_record_and_leaves_its_object() {
    let project = Project::applied(&family());
    project.run("state rm --dry-run rest_object.child").succeeded().printed("Would forget");
    assert_eq!(project.recorded().len(), 2);
    project.run("state rm rest_object.child").succeeded().printed("Forgot rest_object.child");
    assert_eq!(project.recorded(), ["rest_object.parent"]);
    project.set_stack(&team("parent", ""));
    project.assert_settled();
    assert!(project.api.object("teams", "child").is_some());
}

#[test]
fn rm_unfinished_lets_a_create_in_doubt_be_sent_again() {
    let project = Project::new(
        "resource \"rest_object\" \"ada\" {\n path = \"/users\"\n body = { name = \"ada\" }\n}\n",
    );
    project.api.set_hook(|moment, request| {
        match moment == Moment::Before && request.method == Method::POST {
            true => Action::Drop,
            false => Action::Continue,
        }
    });
    project.apply().failed_with(&["rest_object.ada"]);
    project.api.clear_hook();
    project.apply().failed_with(&["state rm --unfinished"]);
    assert_eq!(project.run("state list --unfinished").succeeded().stdout, "rest_object.ada\n");
    project.run("state show rest_object.ada").succeeded().printed("rest_object.ada");

    project.run("state rm --unfinished rest_object.ada").succeeded();
    assert_eq!(project.run("state list --unfinished").succeeded().stdout, "");
    project.apply().succeeded();
    assert_eq!(project.api.objects().count(), 1);
}

#[test]
fn list_old_shows_a_generation_that_awaits_deletion() {
    let project = Project::applied(&family());
    assert_eq!(project.run("state list --old").succeeded().stdout, "");
    project.set_stack(&family().replace("id = \"child\"", "id = \"heir\""));
    let latch = project.hold(Moment::Before, Method::DELETE);
    let mut apply = project.start("apply --auto-approve");
    apply.until(|| latch.arrivals() > 0);
    assert_eq!(project.run("state list --old").succeeded().stdout, "rest_object.child\n");
}

#[test]
fn relocate_follows_a_server_that_moved() {
    let project = Project::applied(&family());
    let moved = Api::start(Options { port: 0, token: Some(TOKEN.into()), record: true }).unwrap();
    for name in ["parent", "child"] {
        moved.objects().insert("teams", name, project.api.object("teams", name).unwrap());
    }
    project.write("grants.hcl", &GRANTS.replace("API_URL", &moved.url()));
    project
        .write("provider.stack.hcl", &format!("provider \"rest\" {{\n  base_url = {:?}\n}}\n", moved.url()));
    project.run("plan").failed_with(&["cofferdam state relocate rest"]);
    project.run("state relocate rest").failed_with(&["needs approval"]);
    project.run("plan").failed_with(&["cofferdam state relocate rest"]);

    project.run("state relocate rest --auto-approve").succeeded().printed("Relocated 2 objects.");
    project.assert_settled();
    assert!(moved.take_requests().iter().all(|request| request.method == Method::GET));
    project.run("state relocate rest --auto-approve").succeeded().printed("Nothing to relocate");
}

#[test]
fn history_lists_the_runs_that_changed_state() {
    let project = Project::applied(&family());
    let before = project.state_bytes();
    project.apply().succeeded();
    assert!(project.state_bytes() == before, "an empty apply wrote state");
    project.run("state rm rest_object.child").succeeded();

    let runs = project.run("state history --json").succeeded().json();
    assert_eq!(runs.as_array().unwrap().len(), 2, "{runs}");
    assert_eq!((&runs[0]["command"], &runs[0]["written"]), (&"apply".into(), &2.into()));
    assert_eq!((&runs[1]["command"], &runs[1]["released"]), (&"state rm".into(), &1.into()));
    project.run("state history").succeeded().printed("2 written, 0 removed");
}

#[test]
fn unlock_names_a_live_holder_and_leaves_its_lock() {
    let project = Project::new(&team("only", ""));
    project.run("state unlock").succeeded().printed("is not locked");
    let apply = stuck_apply(&project);
    project.run("state unlock").failed_with(&["is locked by", &apply.id().to_string()]);
    project.run("state rm rest_object.only").failed_with(&["is locked by"]);
    apply.kill();
    project.run("state unlock").succeeded().printed("is not locked");
}
