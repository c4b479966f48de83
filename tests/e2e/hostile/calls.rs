//! The capability follows the call, and ends with it.

use super::scene::{BEARER, SECRET, Scene};
use crate::harness::Outcome;
use crate::harness::puppet::{component, component_with, script, step};

fn allows_no_request(call: &str) {
    let scene = Scene::new();
    let steps = [scene.get("/open/a")];
    scene.is_stopped(call, &steps, &format!("no request is allowed during `{call}`"));
    scene.server.assert_untouched();
    scene.completes("read", &steps).saw("welcome");
}

cases! { allows_no_request;
    a_request_in_configure: "configure";
    a_request_in_check: "check";
    a_request_in_diff: "diff";
}

#[test]
fn a_request_in_describe_or_schema() {
    let mut scene = Scene::new();
    let steps = [scene.get("/open/a")];
    scene.install(&component_with(&script(&[("describe", &steps), ("schema", &steps)])));
    scene.apply(&script(&[])).failed_with(&[]).reported(&["puppet", "`schema`", "made a request"]);
    assert_eq!(
        scene.refusals()[0],
        format!("puppet.wasm schema request GET {} /open/a", scene.server.url(""))
    );
    scene.run("provider inspect ./puppet.wasm").failed_with(&[]).reported(&["`describe`", "made a request"]);
    scene.server.assert_untouched();

    scene.install(component());
    scene.completes("read", &steps).saw("welcome");
}

#[test]
fn a_request_while_a_delete_is_planned() {
    let scene = Scene::new();
    scene.assert_recovers();
    let steps = [scene.request("DELETE", "/open/a")];
    scene.stage(&script(&[("foresee-delete", &steps)]));
    scene.run("destroy --auto-approve").failed_with(&[]).reported(&["`puppet`", "`foresee-delete`"]);
    scene.server.assert_untouched();

    scene.stage(&script(&[("delete", &steps)]));
    scene.run("destroy --auto-approve").succeeded();
    assert_eq!(scene.server.lines(), ["DELETE /open/a"]);
}

fn may_not_write(call: &str, method: &str) {
    let scene = Scene::new();
    let steps = [scene.request(method, "/open/a")];
    scene.is_stopped(call, &steps, &format!("`{call}` may only read"));
    scene.server.assert_untouched();
    scene.completes("reconcile", &steps);
    assert_eq!(scene.server.lines(), [format!("{method} /open/a")]);
}

cases! { may_not_write;
    a_post_in_read: "read", "POST";
    a_delete_in_read: "read", "DELETE";
    a_put_in_invoke: "invoke", "PUT";
}

#[test]
fn a_get_with_a_body_is_not_a_read() {
    let scene = Scene::new();
    let get = scene.get("/open/a").with("body", "drop");
    let declared = get.clone().header("content-length", "4");
    for (attempt, reason) in [(declared.clone(), "may only read"), (get, "must declare")] {
        scene.is_stopped("read", &[attempt], reason);
        assert_eq!(scene.server.lines(), [""; 0]);
    }
    scene.completes("reconcile", &[declared]);
    assert_eq!(scene.server.take()[0].body, b"drop");
}

#[test]
fn also_reads_covers_only_what_it_lists() {
    let scene = Scene::with_http(r#"also_reads = ["POST /open/search"]"#);
    for (method, path) in [("POST", "/open/search/all"), ("PUT", "/open/search")] {
        scene.is_stopped("invoke", &[scene.request(method, path)], "may only read");
    }
    scene.server.assert_untouched();
    scene.completes("invoke", &[scene.request("POST", "/open/search").with("body", "{}")]).saw("welcome");
}

#[test]
fn a_plan_never_uses_the_write_credential() {
    let scene = Scene::with_http(&format!("{BEARER}\nread_credential {{\n bearer = env(\"READER\")\n}}"));
    let (get, put) = ([scene.get("/open/a")], [scene.request("PUT", "/open/a")]);
    scene.stage(&script(&[("invoke", &get), ("reconcile", &put)]));
    let sent = || scene.server.take().pop().unwrap().header("authorization").unwrap().to_owned();
    Outcome::of(scene.project.command("plan").env("READER", "only-for-reading")).succeeded();
    assert_eq!(sent(), "Bearer only-for-reading");

    let mut apply = scene.project.command("apply --auto-approve");
    Outcome::of(apply.env("READER", "only-for-reading").env("PUPPET_TOKEN", SECRET)).succeeded();
    assert_eq!(sent(), format!("Bearer {SECRET}"));
}

#[test]
fn a_dropped_upload_never_looks_complete() {
    let scene = Scene::new();
    let upload = scene.request("PUT", "/open/a").with("body", "the first half");
    scene.completes("reconcile", &[upload.clone().with("upload", "drop")]).saw("failed");
    assert!(scene.server.take().iter().all(|arrival| !arrival.is_complete));
    scene.completes("reconcile", &[upload]).saw("welcome");
    assert!(scene.server.take()[0].is_complete);
}

#[test]
fn an_upload_cut_short_by_a_trap_never_looks_complete() {
    let scene = Scene::new();
    let upload = scene.request("PUT", "/open/a").with("body", "the first half").with("upload", "keep");
    scene.is_stopped("reconcile", &[upload.clone(), step("trap")], "failed in `reconcile`");
    assert!(scene.server.take().iter().all(|arrival| !arrival.is_complete));
    scene.completes("reconcile", &[upload, step("resume")]).saw("welcome");
    assert!(scene.server.take()[0].is_complete);
}

#[test]
fn a_request_does_not_outlive_its_call() {
    let mut scene = Scene::new();
    scene.more_stack = "resource \"puppet_thing\" \"next\" {\n after = puppet_thing.it.seen\n}".into();
    let upload = scene.request("PUT", "/open/a").with("body", "the first half").with("upload", "keep");
    let resume = [step("resume")];
    let each_call = [step("resume"), upload.clone()];
    scene
        .apply(&script(&[("reconcile", &each_call), ("check", &resume), ("diff", &resume)]))
        .never_saw("welcome");
    let arrivals = scene.server.take();
    assert!(arrivals.iter().all(|arrival| !arrival.is_complete), "{arrivals:?}");

    scene.completes("reconcile", &[upload, step("resume")]).saw("welcome");
}

#[test]
fn a_write_that_got_no_answer_is_not_repeated() {
    let post = |scene: &mut Scene| {
        scene.server.answer(|_| []);
        vec![scene.request("POST", "/open/a")]
    };
    let arrived = |scene: &Scene, _: &Outcome| {
        let lines = scene.server.lines();
        assert!(lines.len() <= 1, "{lines:?}");
        lines == ["POST /open/a"]
    };
    Scene::out_of_time("reconcile", "write_seconds", "it timed out", post, arrived).server.assert_untouched();
}

#[test]
fn only_reconcile_records_a_checkpoint() {
    let scene = Scene::new();
    scene.stage(&script(&[("read", &[step("checkpoint")])]));
    scene.run("plan").succeeded().saw("only `reconcile`");
    assert_eq!(scene.project.recorded(), [""; 0]);
    assert_eq!(scene.completes("reconcile", &[step("checkpoint")]).seen(), "");
}
