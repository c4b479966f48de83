//! What cannot be planned until something else exists, done by one apply in two rounds.

use example_api::{Api, Options};

use crate::harness::{GRANTS, Project, TOKEN, sorted, team};

#[test]
fn a_for_each_over_ids_that_the_server_chooses() {
    let project = Project::new(
        r#"
resource "rest_object" "user" {
  count        = 2
  path         = "/users"
  lookup_field = "name"
  body         = { name = "user-${count.index}" }
}
resource "rest_object" "home" {
  for_each = toset(rest_object.user[*].id)
  path     = "/teams"
  body     = { id = "home-${each.key}" }
}
"#,
    );
    project.run("plan").succeeded().printed("deferred").printed("rest_object.home");
    project.assert_no_writes();

    let outcome = project.apply().succeeded().printed("Resources: 4 added");
    assert_eq!(outcome.stdout.matches("Plan: 2 to add").count(), 2, "{outcome}");
    assert_eq!(
        sorted(project.writes()),
        ["POST /teams home-1", "POST /teams home-2", "POST /users", "POST /users"]
    );
    project.assert_settled();
}

#[test]
fn a_provider_whose_address_comes_from_an_object_not_yet_made() {
    let tenant = Api::start(Options { port: 0, token: Some(TOKEN.into()), record: true }).unwrap();
    let blocks = r#"
provider "rest" {
  alias    = "tenant"
  base_url = rest_object.host.response.url
}
resource "rest_object" "guest" {
  provider = rest.tenant
  path     = "/users"
  body     = { id = "guest" }
}
"#;
    let project = Project::new(&(team("host", &format!("url = {:?}", tenant.url())) + blocks));
    let tenant_grant = GRANTS.replace("\"rest\"", "\"rest.tenant\"").replace("API_URL", &tenant.url());
    project.write("grants.hcl", &format!("{GRANTS}{tenant_grant}"));

    project.run("plan").succeeded().printed("deferred").printed("rest_object.guest");
    assert_eq!(tenant.request_count(), 0);

    project.apply().succeeded().printed("Resources: 2 added");
    assert!(tenant.object("users", "guest").is_some());
    assert!(project.api.take_requests().iter().all(|request| request.path.starts_with("/teams")));
    project.assert_settled();

    project.destroy().succeeded();
    assert_eq!((project.api.objects().count(), tenant.objects().count()), (0, 0));
}
