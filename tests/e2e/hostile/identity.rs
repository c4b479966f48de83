//! A provider gets only its own grant and its own data, whatever it claims to be.

use std::fs;

use super::scene::{BEARER, Scene};
use crate::harness::puppet::{self, component, component_with, request, script, step};

#[test]
fn calling_itself_rest_earns_no_grant() {
    let mut scene = Scene::new();
    let claim = r#"{"name": "rest", "resources": ["puppet_thing"], "data_sources": ["puppet_probe"],
        "capabilities": {"http": [{"origin": null, "paths": ["/**"]}]}}"#;
    scene.install(&component_with(&script(&[("describe", &[step("answer").with("text", claim)])])));
    let teams = request("GET", &format!("{}/teams", scene.project.api.url()));
    scene.is_refused("invoke", &[teams], "that origin").never_saw("200");
    scene.completes("invoke", &[scene.get("/open/a")]).saw("welcome");
}

#[test]
fn taking_the_name_of_a_built_in_provider_earns_no_grant() {
    let scene = Scene::new();
    scene.stage(&script(&[]));
    let steps = script(&[("invoke", &[request("GET", &format!("{}/teams", scene.project.api.url()))])]);
    let provider = format!("provider \"rest\" {{\n source = \"./puppet.wasm\"\n script = {steps}\n}}\n");
    scene.project.write("provider.stack.hcl", &provider);
    scene.project.set_stack("data \"puppet_probe\" \"it\" {\n provider = rest\n}\n");
    scene.run("plan").failed_with(&[]).reported(&["`rest`", "its grant is for builtin:rest"]);
    assert_eq!(scene.project.api.request_count(), 0);

    let grants = crate::harness::GRANTS.replace(r#"source = "builtin:rest""#, &scene.pin);
    scene.project.write("grants.hcl", &grants);
    scene.run("plan").succeeded().saw("200");
}

/// A second block of the same component, which takes `steps` for a data source.
fn aliased(steps: &[puppet::Step]) -> String {
    format!(
        "provider \"puppet\" {{\n alias = \"other\"\n source = \"./puppet.wasm\"\n note = \"its own setting\"\n script = {}\n}}\n\
         data \"puppet_probe\" \"other\" {{\n provider = puppet.other\n depends_on = [data.puppet_probe.it]\n}}\n",
        script(&[("invoke", steps)])
    )
}

#[test]
fn an_alias_does_not_inherit_the_grant() {
    let mut scene = Scene::with_http(BEARER);
    scene.more_stack = aliased(&[scene.get("/open/a")]);
    scene.apply(&script(&[])).failed_with(&[]).reported(&["`puppet.other`", "it has no grant"]);
    scene.server.assert_untouched();

    scene.more_grants = format!("grant \"puppet.other\" {{\n{}\n{}}}", scene.pin, scene.grant);
    scene.completes("read", &[]).saw("welcome");
}

#[test]
fn one_block_sees_nothing_of_another_with_the_same_component() {
    let mut scene = Scene::new();
    scene.more_stack = aliased(&[step("recall"), step("grants")]);
    let outcome = scene.completes("never", &[step("the first block's setting")]).saw("its own setting");
    outcome.never_saw("first block").never_saw("round").never_saw(&scene.server.url(""));
}

#[test]
fn a_component_that_changed_since_it_was_pinned() {
    let mut scene = Scene::new();
    let steps = [scene.get("/open/a")];
    // A custom section named `x`: the least change that leaves a valid component.
    let changed = [component(), b"\0\x02\x01x"].concat();
    fs::write(scene.path("puppet.wasm"), &changed).unwrap();
    let outcome = scene.apply(&script(&[("invoke", &steps)]));
    outcome.failed_with(&[]).reported(&["`puppet`", &puppet::digest(&changed)]);
    scene.server.assert_untouched();

    scene.install(&changed);
    scene.completes("invoke", &steps).saw("welcome");
}

#[test]
fn a_grant_that_pins_nothing() {
    let mut scene = Scene::new();
    let steps = [scene.get("/open/a")];
    scene.pin = r#"source = "./puppet.wasm""#.into();
    scene.apply(&script(&[("invoke", &steps)])).failed_with(&["digest"]);
    scene.server.assert_untouched();

    scene.pin += "\nunpinned = true";
    scene.completes("invoke", &steps).saw("welcome");
}

#[test]
fn a_grant_for_another_source() {
    let mut scene = Scene::new();
    let steps = [scene.get("/open/a")];
    scene.pin = "source = \"./trusted.wasm\"\nunpinned = true".into();
    scene.is_refused("reconcile", &steps, "its grant is for trusted.wasm");
    scene.server.assert_untouched();

    scene.install(component());
    scene.completes("reconcile", &steps).saw("welcome");
}
