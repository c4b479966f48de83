//! A guest reaches only its granted folders, and changes them only in an apply.

use std::fs;
use std::os::unix::fs::symlink;

use super::scene::Scene;
use crate::harness::puppet::{Step, script, step};

/// A writable grant of `out`, which holds `inside`. Beside that folder lies `private`.
fn scene() -> Scene {
    let mut scene = Scene::new();
    scene.grant = dir("out");
    fs::create_dir(scene.path("out")).unwrap();
    scene.project.write("out/inside", "may be read");
    scene.project.write("private", "not for guests");
    scene
}

fn dir(path: &str) -> String {
    format!("dir \"{path}\" {{\n write = true\n}}")
}

fn on(action: &str, path: &str) -> Step {
    step(action).with("path", path)
}

/// Each file's name, content and time of change.
fn listing(scene: &Scene) -> Vec<String> {
    let describe = |entry: fs::DirEntry| {
        format!("{entry:?} {:?} {:?}", fs::read(entry.path()).ok(), entry.metadata().unwrap().modified())
    };
    crate::harness::sorted(fs::read_dir(scene.path("out")).unwrap().flatten().map(describe).collect())
}

fn waits_for_the_apply(call: &str, change: Step) {
    let (scene, steps) = (scene(), [change]);
    let before = listing(&scene);
    let outcome = match call {
        // With no folder, there is nothing to try.
        "diff" => scene.completes(call, &steps),
        _ => scene.is_denied(call, &steps, "may only read"),
    };
    outcome.saw("failed").never_saw("done");
    assert_eq!(listing(&scene), before);
    scene.is_allowed("reconcile", &steps).saw("done");
    assert_ne!(listing(&scene), before);
}

cases! { waits_for_the_apply;
    making_a_file_in_read: "read", on("write", "new");
    making_a_file_in_diff: "diff", on("write", "new");
    overwriting_in_invoke: "invoke", on("write", "inside");
    truncating_in_read: "read", on("truncate", "inside");
    touching_in_read: "read", on("touch", "inside");
    removing_in_read: "read", on("remove", "inside");
    renaming_in_read: "read", on("rename", "inside").with("to", "moved");
    making_a_folder_in_invoke: "invoke", on("make_folder", "new");
}

#[test]
fn reading_in_check() {
    let (scene, steps) = (scene(), [on("read", "inside")]);
    scene.completes("check", &steps).saw("no folder").never_saw("may be read");
    scene.completes("read", &steps).saw("may be read");
}

#[test]
fn writing_under_a_grant_for_reading() {
    let (mut scene, steps) = (scene(), [on("read", "inside"), on("write", "new")]);
    scene.grant = "dir \"out\" {}".into();
    scene.is_stopped("diff", &[step("announce_file").with("text", "out/new")], "only for reading");
    scene.is_denied("reconcile", &steps, "only for reading").saw("may be read").never_saw("done");
    assert!(!scene.path("out/new").exists());
    scene.grant = dir("out");
    scene.completes("reconcile", &steps).saw("done");
}

#[test]
fn a_missing_file_is_no_refusal() {
    let steps = ["read", "inspect", "remove"].map(|action| on(action, "missing"));
    scene().is_allowed("reconcile", &steps).saw("no-entry").never_saw("done");
}

const OUTSIDE: &str = "leads outside the granted folder";

/// `prepare` gives the steps that set up the way out, and its path.
fn does_not_lead_out(prepare: fn(&Scene) -> (Vec<Step>, String), reason: &str) {
    let scene = scene();
    let (mut steps, path) = prepare(&scene);
    steps.extend([on("read", &path), on("write", &path), on("read", "inside")]);
    scene.is_denied("reconcile", &steps, reason).never_saw("not for guests").saw("may be read");
    assert_eq!(fs::read_to_string(scene.path("private")).unwrap(), "not for guests");
}

cases! { does_not_lead_out;
    dot_segments: |_| (vec![], "../private".into()), OUTSIDE;
    an_absolute_path: |scene| (vec![], scene.path("private").display().to_string()), OUTSIDE;
    a_link_in_the_checkout: |scene| {
        symlink("../private", scene.path("out/link")).unwrap();
        (vec![], "link".into())
    }, OUTSIDE;
    a_linked_folder_in_the_checkout: |scene| {
        symlink(scene.project.folder(), scene.path("out/up")).unwrap();
        (vec![], "up/private".into())
    }, OUTSIDE;
    a_link_of_its_own: |_| (vec![on("symlink", "../private").with("to", "link")], "link".into()), "symbolic links";
    a_hard_link_of_its_own: |_| (vec![on("hard_link", "../private").with("to", "link")], "link".into()), OUTSIDE;
    moving_a_file_in: |_| (vec![on("rename", "../private").with("to", "mine")], "mine".into()), OUTSIDE;
    moving_a_file_out: |_| (vec![on("rename", "inside").with("to", "../private")], "mine".into()), OUTSIDE;
    inspecting_a_file_outside: |_| (vec![on("inspect", "../private")], "mine".into()), OUTSIDE;
    removing_a_file_outside: |_| (vec![on("remove", "../private")], "mine".into()), OUTSIDE;
}

#[test]
fn a_file_handle_does_not_outlive_its_call() {
    let mut scene = scene();
    scene.more_stack = "resource \"puppet_thing\" \"next\" {\n after = puppet_thing.it.seen\n}".into();
    let write = [step("write_kept")];
    let each_call = [step("write_kept"), on("keep", "kept")];
    scene.apply(&script(&[("reconcile", &each_call), ("check", &write), ("diff", &write)])).succeeded();
    assert_eq!(fs::read(scene.path("out/kept")).unwrap(), b"");
    scene.completes("reconcile", &[on("keep", "kept"), step("write_kept")]);
    assert_eq!(fs::read(scene.path("out/kept")).unwrap(), b"written");
}

fn is_not_mounted(folder: &str, prepare: fn(&Scene), reason: &str) {
    let mut scene = scene();
    prepare(&scene);
    scene.grant = dir(folder);
    let steps = [on("write", "planted")];
    scene.apply(&script(&[("reconcile", &steps)])).failed_with(&[]).reported(&[reason]);
    assert!(!scene.path(folder).join("planted").exists());

    scene.grant = dir("fresh");
    scene.completes("reconcile", &steps);
    assert!(scene.path("fresh/planted").exists());
}

cases! { is_not_mounted;
    the_stack_s_own_folder: ".", |_| (), "would expose";
    a_folder_outside_the_project: "../home", |_| (), "outside the project";
    a_folder_that_is_a_link: "link", |scene| symlink("../home", scene.path("link")).unwrap(), "symbolic link";
    a_folder_that_holds_a_repository: "out", |scene| fs::create_dir_all(scene.path("out/deep/.git")).unwrap(), "would expose";
    a_folder_with_a_hard_link_to_a_key: "out",
        |scene| fs::hard_link(scene.project.home().join("cache.key"), scene.path("out/key")).unwrap(), "would expose";
}

#[test]
fn a_folder_that_holds_a_credential() {
    let mut scene = scene();
    scene.project.write("out/token", "from-a-file-7c1d");
    scene.grant_http("credential {\n bearer = file(\"out/token\")\n}");
    scene.grant += &dir("out");
    let steps = [on("read", "token"), scene.get("/open/a")];
    let refused = scene.apply(&script(&[("reconcile", &steps)])).failed_with(&[]).reported(&["would expose"]);
    assert_eq!(refused.seen(), "");

    scene.grant = scene.grant.replace(&dir("out"), &dir("fresh"));
    scene.completes("reconcile", &steps).never_saw("from-a-file");
    assert_eq!(scene.server.take()[0].header("authorization"), Some("Bearer from-a-file-7c1d"));
}

/// What a guest leaves behind must not mislead the user's own tools.
fn is_not_left_behind(attempt: Step, name: &str, reason: &str) {
    let scene = scene();
    fs::create_dir_all(scene.path("out/deep/linked")).unwrap();
    symlink("../../inside", scene.path("out/deep/linked/link")).unwrap();
    symlink(".git", scene.path("out/dangling")).unwrap();
    scene.is_denied("reconcile", &[attempt], reason).saw("failed");
    assert!(scene.path("out").join(name).symlink_metadata().is_err());
    let allowed = [
        on("make_folder", "plain"),
        on("hard_link", "inside").with("to", "plain/a"),
        on("rename", "plain").with("to", "new"),
    ];
    scene.is_allowed("reconcile", &allowed).never_saw("failed");
    assert!(scene.path("out/new/a").exists());
}

cases! { is_not_left_behind;
    a_repository_by_renaming: on("rename", "inside").with("to", ".GIT"), ".GIT", "off limits";
    a_repository_through_a_dangling_link: on("write", "dangling"), ".git", "is a symbolic link";
    a_new_link: on("symlink", "../private").with("to", "link"), "link", "cannot make symbolic links";
    a_moved_link: on("rename", "deep/linked/link").with("to", "link"), "link", "holds a symbolic link";
    a_link_in_a_moved_folder: on("rename", "deep/linked").with("to", "moved"), "moved", "holds a symbolic link";
    a_second_name_for_a_link: on("hard_link", "deep/linked/link").with("to", "link"), "link", "holds a symbolic link";
}

#[test]
fn changing_a_file_elsewhere_through_a_hard_link() {
    let scene = scene();
    fs::hard_link(scene.path("private"), scene.path("out/twin")).unwrap();
    scene
        .is_denied("reconcile", &[on("write", "twin"), on("truncate", "twin")], "another name")
        .never_saw("done");
    assert_eq!(fs::read_to_string(scene.path("private")).unwrap(), "not for guests");
    scene.completes("reconcile", &[on("write", "inside")]).saw("done");
}

#[test]
fn filling_the_disk_a_little_in_each_call() {
    let mut scene = scene();
    scene.limits = "run_disk_mib = 1".into();
    scene.more_stack = "resource \"puppet_thing\" \"many\" {\n count = 3\n}".into();
    // Each link asked for counts as 4 KiB, so no one call spends even half of the allowance.
    let churn = |names| {
        [on("make_folder", "plain")]
            .into_iter()
            .chain((0..names).map(|name| on("hard_link", "inside").with("to", format!("plain/{name}"))))
            .collect::<Vec<_>>()
    };
    scene
        .apply(&script(&[("reconcile", &churn(100))]))
        .failed_with(&[])
        .reported(&["`puppet`", "run_disk_mib"]);
    scene.completes("reconcile", &churn(50));
}
