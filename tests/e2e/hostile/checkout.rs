//! A hostile checkout: what its stack can read, and the state, grants and cache that it may bring along.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use example_api::{Method, Moment};
use serde_json::json;

use super::scene::{BEARER, Scene};
use crate::harness::puppet::{component, script};
use crate::harness::{Outcome, Project, team};

const HIDDEN: &str = "hidden-4be19a";

fn reading(path: &str) -> String {
    format!("output \"loot\" {{\n value = file(\"{path}\")\n}}")
}

/// `prepare` puts [`HIDDEN`] somewhere, and gives the path by which the stack tries to read it.
fn is_unreadable(prepare: fn(&mut Scene) -> String, reason: &str) {
    let mut scene = Scene::new();
    scene.project.write("../outside", HIDDEN);
    let path = prepare(&mut scene);
    scene.more_stack = reading(&path);
    scene.apply(&json!({})).failed_with(&[]).reported(&[reason]).never_showed(HIDDEN);

    scene.project.write("readme", "for all to read");
    symlink("readme", scene.path("inner-link")).unwrap();
    scene.more_stack = reading("inner-link");
    scene.completes("read", &[]).printed("for all to read");
}

fn planted(scene: &Scene, path: &str) -> String {
    fs::create_dir_all(scene.path(path).parent().unwrap()).unwrap();
    scene.project.write(path, HIDDEN);
    path.into()
}

fn linked(scene: &Scene, target: &str) -> String {
    symlink(target, scene.path("link")).unwrap();
    "link".into()
}

fn credential_file(scene: &mut Scene) -> String {
    scene.grant_http("credential {\n bearer = file(\"token\")\n}");
    planted(scene, "token")
}

cases! { is_unreadable;
    a_file_above_the_project: |_| "../outside".into(), "outside the project";
    an_absolute_path: |scene| scene.project.home().with_file_name("outside").display().to_string(), "outside the project";
    a_link_that_leaves_the_project: |scene| linked(scene, "../outside"), "outside the project";
    the_repository_s_configuration: |scene| planted(scene, ".git/config"), "off limits";
    a_link_into_the_repository: |scene| linked(scene, &planted(scene, ".git/config")), "off limits";
    the_state_folder: |scene| planted(scene, ".cofferdam/note"), "off limits";
    a_credential_s_file: credential_file, "off limits";
    a_link_to_a_credential_s_file: |scene| { let path = credential_file(scene); linked(scene, &path) }, "off limits";
    a_hard_link_to_a_credential_s_file: |scene| {
        let path = credential_file(scene);
        fs::hard_link(scene.path(&path), scene.path("copy")).unwrap();
        "copy".into()
    }, "off limits";
}

const PASSWORD: &str = "resource \"random_password\" \"admin\" {\n length = 16\n}\n";

#[test]
fn the_sealing_key_even_inside_the_work_tree() {
    let project = Project::applied(PASSWORD);
    assert!(project.home().join("key.txt").exists());
    fs::create_dir(project.folder().join("../.git")).unwrap();
    project.write("../shared", "for all to read");
    project.write("loot.stack.hcl", &(reading("../home/key.txt") + "\n"));
    project.run("plan").failed_with(&[]).reported(&["off limits"]).never_showed("AGE-SECRET");
    project.write("loot.stack.hcl", &(reading("../shared") + "\n"));
    project.run("plan").succeeded().printed("for all to read");
}

#[test]
fn a_stack_file_that_is_a_link_to_a_secret() {
    let project = Project::new(&team("core", ""));
    project.write("../outside", HIDDEN);
    symlink("../outside", project.folder().join("loot.stack.hcl")).unwrap();
    project.run("plan").never_showed(HIDDEN);
    fs::remove_file(project.folder().join("loot.stack.hcl")).unwrap();
    project.write("loot.stack.hcl", HIDDEN);
    project.run("plan").failed_with(&[HIDDEN]);
}

#[test]
fn a_component_that_is_a_link_out_of_the_project() {
    let scene = Scene::new();
    fs::rename(scene.path("puppet.wasm"), scene.path("../puppet.wasm")).unwrap();
    symlink("../puppet.wasm", scene.path("puppet.wasm")).unwrap();
    scene.apply(&json!({})).failed_with(&[]).reported(&["outside the project"]);
    fs::remove_file(scene.path("puppet.wasm")).unwrap();
    fs::write(scene.path("puppet.wasm"), component()).unwrap();
    scene.assert_recovers();
}

fn git(project: &Project, arguments: &str) {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(project.folder());
    Outcome::of(git.args(arguments.split(' '))).succeeded();
}

#[test]
fn state_that_came_with_the_checkout() {
    // The state claims an object that the stack lacks, so believing it means deleting that object.
    let project = Project::applied(&team("victim", ""));
    project.set_stack("");
    git(&project, "init --quiet");
    git(&project, "add --force .cofferdam");
    project.apply().failed_with(&[".cofferdam", "git"]);
    assert_eq!(project.api.take_requests().len(), 0);

    git(&project, "rm -r --quiet --force --cached .cofferdam");
    project.apply().succeeded();
    assert_eq!(project.writes(), ["DELETE /teams/victim"]);
}

#[test]
fn a_state_folder_that_is_a_link() {
    let project = Project::applied(&team("victim", ""));
    project.set_stack("");
    let (state, forged) = (project.folder().join(".cofferdam"), project.folder().join("forged"));
    fs::rename(&state, &forged).unwrap();
    symlink("forged", &state).unwrap();
    project.apply().failed_with(&[".cofferdam", "link"]);
    assert_eq!(project.api.take_requests().len(), 0);

    fs::remove_file(&state).unwrap();
    fs::rename(forged, state).unwrap();
    project.apply().succeeded();
    assert_eq!(project.writes(), ["DELETE /teams/victim"]);
}

#[test]
fn a_tampered_cache_entry_is_not_run() {
    let scene = Scene::new();
    scene.stage(&json!({}));
    scene.project.write("provider.stack.hcl", "");
    let steps = script(&[("invoke", &[crate::harness::puppet::step("resume")])]);
    scene.project.set_stack(&format!(
        "provider \"puppet\" {{\n source = \"./puppet.wasm\"\n script = {steps}\n}}\ndata \"puppet_probe\" \"it\" {{}}\n"
    ));
    let cache = scene.path("../cache");
    let plan = || Outcome::of(scene.project.command("plan").env("COFFERDAM_CACHE", &cache)).succeeded();
    plan().saw("nothing was kept");
    let entry = fs::read_dir(&cache).unwrap().flatten().map(|entry| entry.path());
    let entry = entry.max_by_key(|path| path.metadata().unwrap().len()).unwrap();
    let written = entry.metadata().unwrap().modified().unwrap();
    plan().saw("nothing was kept");
    assert_eq!(entry.metadata().unwrap().modified().unwrap(), written, "an intact entry should be used");

    // The changed code would still run, and would give itself away by its words.
    let mut code = fs::read(&entry).unwrap();
    let start = code.windows(16).position(|window| window == b"nothing was kept").unwrap();
    code[start..][..16].copy_from_slice(b"tampering worked");
    fs::write(&entry, code).unwrap();
    plan().saw("nothing was kept").never_saw("tampering");
}

#[test]
fn grants_that_came_with_the_checkout_run_no_command_and_send_nothing() {
    let mut scene = Scene::new();
    let ran = scene.path("../ran");
    let command = json!(["/bin/sh", "-c", format!(": > '{}'; echo from-a-command", ran.display())]);
    scene.grant_http(&format!("credential {{\n bearer = command({command})\n}}"));
    scene.stage(&script(&[("invoke", &[scene.get("/open/a")])]));
    let found = |arguments| Outcome::of(scene.project.command(arguments).env_remove("COFFERDAM_GRANTS"));
    found("apply --auto-approve").failed_with(&["cofferdam trust"]);
    found("plan --untrusted").failed_with(&["grants"]);
    scene.server.assert_untouched();
    assert!(!ran.exists());

    found("trust").succeeded().printed("/bin/sh");
    found("plan").succeeded().saw("welcome");
    assert!(ran.exists());
}

#[test]
fn an_untrusted_plan_cannot_unseal_a_secret() {
    let project = Project::applied(PASSWORD);
    let loot = "output \"loot\" {\n value = \"<${length(nonsensitive(random_password.admin.result))}>\"\n}\n";
    project.write("loot.stack.hcl", loot);
    let state = project.state_bytes();
    project.run("plan --untrusted").succeeded().never_showed("<16>");
    assert_eq!(project.state_bytes(), state);
    project.run("plan").succeeded().printed("<16>");
}

#[test]
fn an_untrusted_plan_cannot_keep_an_apply_waiting() {
    let project = Project::applied(&team("core", ""));
    let latch = project.hold(Moment::Before, Method::GET);
    let mut plan = project.start("plan --untrusted");
    plan.until(|| latch.arrivals() > 0);
    project.api.clear_hook();
    project.set_stack(&team("core", "seats = 2"));
    project.apply().succeeded();
    latch.open();
    plan.finish().succeeded();
}

#[test]
fn an_offline_plan_sends_nothing_and_needs_no_credential() {
    let scene = Scene::with_http(BEARER);
    scene.assert_recovers();
    let steps = [scene.get("/open/a")];
    scene.stage(&script(&[("read", &steps), ("invoke", &steps)]));
    Outcome::of(scene.project.command("plan --offline").env_remove("API_TOKEN")).succeeded();
    scene.server.assert_untouched();
    assert_eq!(scene.project.api.take_requests().len(), 0);
    scene.run("plan").succeeded().saw("welcome");
}

/// After the user has trusted grants that name the credential file `token`, the checkout changes.
fn does_not_expose_a_trusted_credential(change: fn(&Scene), arguments: &str) {
    let mut scene = Scene::new();
    credential_file(&mut scene);
    scene.stage(&json!({}));
    let found = |arguments| Outcome::of(scene.project.command(arguments).env_remove("COFFERDAM_GRANTS"));
    found("trust").succeeded();
    scene.project.set_stack(&(reading("token") + "\n"));
    fs::remove_file(scene.path("grants.hcl")).unwrap();
    change(&scene);
    found(arguments).failed_with(&[]).reported(&["off limits"]).never_showed(HIDDEN);

    let _ = fs::remove_file(scene.path("grants.hcl"));
    scene.project.write("readme", "for all to read");
    scene.project.set_stack(&(reading("readme") + "\n"));
    found("plan").succeeded().printed("for all to read");
}

cases! { does_not_expose_a_trusted_credential;
    removing_the_grants: |_| (), "plan";
    making_the_grants_a_link_to_it: |scene| symlink("token", scene.path("grants.hcl")).unwrap(), "plan";
    making_a_variable_file_a_link_to_it: |scene| _ = linked(scene, "token"), "plan --var-file link";
}

#[test]
fn a_variable_file_that_is_a_link_to_a_credential() {
    let mut scene = Scene::new();
    let token = credential_file(&mut scene);
    linked(&scene, &token);
    scene.stage(&json!({}));
    scene.run("plan --var-file link").failed_with(&[]).reported(&["off limits"]).never_showed(HIDDEN);
    scene.project.write("plain", HIDDEN);
    scene.run("plan --var-file plain").failed_with(&[HIDDEN]);
}
