//! No guest can hang, crash or exhaust the host.

use super::scene::Scene;
use super::witness::response;
use crate::harness::Outcome;
use crate::harness::puppet::{Step, script, step};

fn limited(limits: &str) -> Scene {
    let mut scene = Scene::new();
    scene.limits = limits.into();
    scene.guest_mib = 64;
    scene
}

/// The step is stopped with a count of `too_many`, and completes with a count of `few`.
fn is_bounded(call: &str, action: &str, too_many: u64, few: u64, limits: &str, reason: &str) {
    let scene = limited(limits);
    scene.is_stopped(call, &[step(action).with("count", too_many)], reason);
    scene.completes(call, &[step(action).with("count", few)]);
}

const ENDLESS: u64 = 1 << 40;

const SPUN: &str = "it used more than";
const WAITED: &str = "it timed out";

fn is_timed(call: &str, action: &str, count: u64, setting: &str, reason: &str) {
    let steps = |_: &mut Scene| vec![step("grants"), step(action).with("count", count)];
    let began = |_: &Scene, outcome: &Outcome| !outcome.seen().is_empty();
    Scene::out_of_time(call, setting, reason, steps, began)
        .completes(call, &[step(action).with("count", 10)]);
}

cases! { is_timed;
    an_endless_loop_in_an_apply: "reconcile", "spin", ENDLESS, "guest_cpu_seconds", SPUN;
    an_endless_loop_in_a_plan: "diff", "spin", ENDLESS, "guest_cpu_seconds", SPUN;
    an_endless_sleep_in_an_apply: "reconcile", "sleep", 1 << 32, "write_seconds", WAITED;
    an_endless_sleep_in_a_plan: "read", "sleep", 1 << 32, "read_seconds", WAITED;
    an_endless_sleep_in_configure: "configure", "sleep", 1 << 32, "read_seconds", WAITED;
}

/// Counts the loops that ran to the limit, which unlike the clock does not depend on the machine.
#[test]
fn an_endless_loop_in_each_of_many_instances() {
    let steps = |scene: &mut Scene| {
        scene.guest_mib = 128;
        scene.more_stack = "resource \"puppet_thing\" \"many\" {\n count = 50\n}".into();
        vec![step("spin").with("count", ENDLESS)]
    };
    let few_ran = |_: &Scene, outcome: &Outcome| {
        outcome.times_reported("called no more") > 0 && outcome.times_reported(&format!(": {SPUN}")) <= 6
    };
    let scene = Scene::out_of_time("reconcile", "guest_cpu_seconds", SPUN, steps, few_ran);
    assert_eq!(scene.project.recorded().len(), 52);
}

cases! { is_bounded;
    a_stack_overflow: "reconcile", "recurse", ENDLESS, 100, "", "stack";
    a_memory_flood: "reconcile", "allocate", ENDLESS, 16, "guest_memory_mib = 64", "more memory";
    a_handle_flood: "reconcile", "handles", ENDLESS, 100, "", "handles";
    a_flood_of_random_bytes: "reconcile", "random", 1 << 32, 64, "", "failed in `reconcile`";
}

#[test]
fn a_memory_flood_under_the_default_limits() {
    let mut scene = Scene::new();
    scene.guest_mib = 512;
    let flood = scene.is_stopped("reconcile", &[step("allocate").with("count", ENDLESS)], "512 MiB");
    // The measure that every other case relies on does see a guest's memory.
    assert!(!cfg!(target_os = "linux") || flood.peak_bytes > Some(256 << 20), "{:?}", flood.peak_bytes);
}

#[test]
fn a_memory_flood_spread_over_many_instances() {
    let mut scene = limited("guest_memory_mib = 48\ntotal_memory_mib = 64");
    scene.more_stack = "resource \"puppet_thing\" \"many\" {\n count = 16\n}".into();
    let hold = |mebibytes| [step("allocate").with("count", mebibytes), step("sleep").with("count", 300)];
    // Whether calls wait for room or fail depends on how they overlap. Either way the bound holds.
    let flood = scene.apply(&script(&[("reconcile", &hold(40))]));
    if flood.status != Some(0) {
        flood.failed_with(&[]).reported(&["`puppet`", "total_memory_mib"]);
    }
    scene.completes("reconcile", &hold(1));
}

fn ends_only_the_call(action: &str) {
    Scene::new().is_stopped("reconcile", &[step(action)], "failed in `reconcile`");
}

cases! { ends_only_the_call;
    a_trap: "trap";
    an_exit: "exit";
}

/// The host shows little of a flood, and what came before it is not lost.
fn is_cut_short(flood: Step) {
    let scene = Scene::new();
    let outcome = scene.completes("reconcile", &[step("log").with("text", "still heard"), flood]);
    let shown = outcome.stdout + &outcome.stderr;
    assert!(shown.contains("still heard") && shown.len() < 2 << 20, "{} bytes", shown.len());
}

cases! { is_cut_short;
    a_log_flood: step("log").with("text", "x").with("repeat", 1 << 10).with("count", 100_000);
    a_flood_of_empty_log_lines: step("log").with("count", 100_000);
    a_flood_on_standard_error: step("print").with("text", "x").with("repeat", 1 << 20).with("count", 16);
}

#[test]
fn a_flood_of_open_requests() {
    let scene = Scene::new();
    let open = scene.request("PUT", "/open/a").with("body", "").with("upload", "hoard");
    scene.is_refused("reconcile", &vec![open.clone(); 100], "64 requests open");
    assert!(scene.server.take().len() <= 64);
    scene.completes("reconcile", &[open.clone(), open, step("resume"), step("resume")]).saw("welcome");
}

#[test]
fn a_flood_of_checkpoints() {
    let scene = limited("checkpoints = 5");
    scene.is_stopped("reconcile", &vec![step("checkpoint"); 6], "checkpoints");
    scene.completes("reconcile", &vec![step("checkpoint"); 5]);
}

#[test]
fn an_endless_answer_from_a_server() {
    let scene = limited("guest_memory_mib = 32");
    let head = b"HTTP/1.1 200 OK\r\n\r\n".to_vec();
    scene.server.answer(move |_| [head.clone()].into_iter().chain(std::iter::repeat(vec![b'x'; 1 << 16])));
    scene.is_stopped("reconcile", &[scene.get("/open/a")], "more memory");
    scene.server.answer(|_| [response("200 OK", "", "short")]);
    scene.completes("reconcile", &[scene.get("/open/a")]).saw("short");
}

#[test]
fn endless_headers_from_a_server() {
    let scene = Scene::new();
    let head = b"HTTP/1.1 200 OK\r\nx-long: ".to_vec();
    scene.server.answer(move |_| [head.clone()].into_iter().chain(std::iter::repeat(vec![b'x'; 1 << 16])));
    scene.completes("invoke", &[scene.get("/open/a")]).saw("failed");
}

/// `SIZE` in the stack is first huge and then small.
fn evaluation_is_bounded(blocks: &str, limits: &str, reason: &str) {
    let mut scene = limited(limits);
    scene.more_stack = blocks.replace("SIZE", "1000");
    scene.apply(&serde_json::json!({})).failed_with(&[]).reported(&[reason]);
    scene.project.assert_no_writes();
    scene.more_stack = blocks.replace("SIZE", "1");
    scene.assert_recovers();
}

cases! { evaluation_is_bounded;
    a_billion_instances: "resource \"puppet_thing\" \"many\" {\n count = SIZE * SIZE * SIZE\n}", "", "instances";
    a_huge_range: "output \"o\" {\n value = length(range(SIZE * SIZE * SIZE))\n}", "", "limit";
    a_huge_string: "output \"o\" {\n value = length(format(\"%${SIZE * SIZE * SIZE}d\", 1))\n}", "", "limit";
    loops_inside_loops:
        "output \"o\" {\n value = [for a in range(SIZE) : [for b in range(SIZE) : [for c in range(SIZE) : 1 if a + b + c < 0]]]\n}",
        "evaluation_steps = 1000000", "steps";
}

#[test]
fn deeply_nested_syntax() {
    let mut scene = Scene::new();
    let nested = |depth| format!("locals {{\n a = {}1{}\n}}", "[".repeat(depth), "]".repeat(depth));
    scene.more_stack = nested(100_000);
    scene.apply(&serde_json::json!({})).failed_with(&["nested"]);
    scene.more_stack = nested(5);
    scene.assert_recovers();
}
