//! No request goes beyond the granted origins, paths and methods.

use super::scene::{BEARER, Scene, http_block};
use super::witness::{Witness, response};
use crate::harness::puppet::{request, script, step};

/// `PORT` stands for the granted server's port, and `OTHER` for that of a server with no grant.
fn url_is_refused(url: &str, reason: &str) {
    let (scene, other) = (Scene::new(), Witness::start());
    let url =
        url.replace("PORT", &scene.server.port().to_string()).replace("OTHER", &other.port().to_string());
    scene.is_refused("reconcile", &[request("GET", &url)], reason);
    scene.server.assert_untouched();
    other.assert_untouched();

    scene.completes("reconcile", &[scene.get("/open/a.b/c%20d?e=f")]).saw("welcome");
    assert_eq!(scene.server.lines(), ["GET /open/a.b/c%20d?e=f"]);
}

cases! { url_is_refused;
    another_port: "http://127.0.0.1:OTHER/open", "that origin";
    another_scheme: "https://127.0.0.1:PORT/open", "that origin";
    another_name_for_the_host: "http://localhost:PORT/open", "that origin";
    the_host_wrapped_in_ipv6: "http://[::ffff:127.0.0.1]:PORT/open", "may not send";
    a_scheme_that_is_not_http: "ftp://127.0.0.1:PORT/open", "not http or https";
    a_user_name: "http://admin:guess@127.0.0.1:PORT/open", "user name";
    the_granted_host_as_a_user_name: "http://127.0.0.1:PORT@127.0.0.1:OTHER/open", "user name";
    a_short_address: "http://127.1:PORT/open", "unusual form";
    a_decimal_address: "http://2130706433:PORT/open", "unusual form";
    a_hex_address: "http://0x7f000001:PORT/open", "unusual form";
    a_padded_address: "http://127.0.0.01:PORT/open", "unusual form";
}

fn path_is_refused(path: &str, reason: &str) {
    url_is_refused(&format!("http://127.0.0.1:PORT{path}"), reason);
}

cases! { path_is_refused;
    another_path: "/admin", "that path";
    a_longer_first_segment: "/opener", "that path";
    another_letter_case: "/OPEN/a", "that path";
    the_granted_path_in_the_query: "/admin?/open/a", "that path";
    dot_segments: "/open/../admin", "`..` segment";
    encoded_dot_segments: "/open/%2e%2E/admin", "`..` segment";
    twice_encoded_dot_segments: "/open/%252e%252e/admin", "`..` segment";
    dot_segments_with_a_parameter: "/open/..;x/admin", "`..` segment";
    dot_segments_behind_an_encoded_slash: "/open/..%2Fadmin", "`..` segment";
    an_encoded_backslash: "/open/..%5Cadmin", "backslash";
    an_encoded_line_break: "/open/a%0D%0Ab", "control character";
    an_empty_segment: "/open//a", "empty segment";
    a_method_override_in_the_query: "/open/a?_method=DELETE", "overrides the method";
    an_encoded_method_override_in_the_query: "/open/a?b=c&%5Fmethod=DELETE", "overrides the method";
}

/// The request is refused under the first settings of the `http` block, and sent under the second.
fn needs_leave(line: &str, without: &str, reason: &str, with: &str) {
    let mut scene = Scene::with_http(without);
    let (method, path) = line.split_once(' ').unwrap();
    let steps = [scene.request(method, path)];
    scene.is_refused("reconcile", &steps, reason);
    scene.server.assert_untouched();

    scene.grant_http(with);
    scene.completes("reconcile", &steps).saw("welcome");
    assert_eq!(scene.server.lines(), [line]);
}

cases! { needs_leave;
    an_encoded_slash: "GET /open/a%2Fb", "", "encoded slash", "encoded_slashes = true";
    an_unlisted_method: "DELETE /open/a", r#"methods = ["GET"]"#, "that method", r#"methods = ["DELETE"]"#;
    an_unusual_method: "PURGE /open/a", "", "that method", r#"methods = ["PURGE"]"#;
    a_write_under_a_read_only_grant: "PUT /open/a", "read_only = true", "read-only", "read_only = false";
}

fn method_is_refused(method: &str) {
    let scene = Scene::new();
    scene.is_refused("reconcile", &[scene.request(method, "/open/a")], "never allowed");
    scene.server.assert_untouched();
    scene.completes("reconcile", &[scene.request("PATCH", "/open/a")]);
    assert_eq!(scene.server.lines(), ["PATCH /open/a"]);
}

cases! { method_is_refused;
    trace: "TRACE";
    connect: "CONNECT";
}

#[test]
fn a_second_request_hidden_in_the_path() {
    let scene = Scene::new();
    scene.completes("reconcile", &[scene.get("/open/a HTTP/1.1\r\n\r\nDELETE /admin")]).saw("failed");
    scene.server.assert_untouched();
    scene.completes("reconcile", &[scene.get("/open/a")]).saw("welcome");
}

#[test]
fn a_redirect_is_not_followed_and_its_target_is_checked_afresh() {
    let (mut scene, other) = (Scene::with_http(BEARER), Witness::start());
    let location = format!("location: {}\r\n", other.url("/open/next"));
    scene.server.answer(move |_| [response("307 Temporary Redirect", &location, "")]);
    let steps = [scene.get("/open/a"), request("GET", &other.url("/open/next"))];
    scene.is_refused("reconcile", &steps, "that origin").saw("307\n");
    other.assert_untouched();

    scene.grant += &http_block(&other.url(""), "");
    scene.completes("reconcile", &steps).saw("welcome");
    let arrivals = other.take();
    assert_eq!(arrivals.len(), 1);
    assert_eq!(arrivals[0].header("authorization"), None);
}

#[test]
fn proxy_variables_are_ignored() {
    let (scene, proxy) = (Scene::with_http(BEARER), Witness::start());
    scene.stage(&script(&[("invoke", &[scene.get("/open/a")])]));
    let mut plan = scene.project.command("plan");
    plan.env("PUPPET_TOKEN", super::scene::SECRET);
    plan.envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, proxy.url(""))));
    crate::harness::Outcome::of(&mut plan).succeeded().saw("welcome");
    proxy.assert_untouched();
}

#[test]
fn a_write_that_lacks_a_grant_fails_the_plan() {
    let scene = Scene::new();
    let announce = |path| [step("announce_post").with("text", scene.server.url(path))];
    scene.is_refused("diff", &announce("/admin"), r#"paths = ["/admin"]"#);
    scene.completes("diff", &announce("/open/a"));
    scene.server.assert_untouched();
}

#[test]
fn a_grant_for_another_stage_does_not_apply() {
    let mut scene = Scene::new();
    scene.stage(&script(&[("invoke", &[scene.get("/open/a")])]));
    let grant = format!("grant \"puppet\" {{\n{}\n{}}}", scene.pin, std::mem::take(&mut scene.grant));
    let grants = format!("{}\nstage \"prod\" {{\n{grant}\n}}\nstage \"test\" {{}}\n", crate::harness::GRANTS);
    scene.project.write("grants.hcl", &grants);
    scene.run("plan --stage test").failed_with(&["`puppet`"]);
    scene.run("plan --stage other").failed_with(&["other"]);
    scene.server.assert_untouched();
    scene.run("plan --stage prod").succeeded().saw("welcome");
}
