//! Vault's `lookup-self` echoes the token that it was sent. A provider granted it still cannot learn that.

use std::fs;

use crate::harness::puppet::{self, Step, request, script};
use crate::harness::{Outcome, Project};
use crate::server::{Server, program};

const TOKEN: &str = "root-8d2f61c07ab34e59";
const LOOKUP_SELF: &str = "/v1/auth/token/lookup-self";

fn vault() -> Server {
    Server::start(
        // Without this, a library in Vault probes the clouds' metadata addresses.
        program("vault=2.0", "vault").env("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true"),
        &format!("server -dev -dev-listen-address=ADDRESS -dev-root-token-id={TOKEN} -dev-no-store-token"),
        "/v1/sys/health",
    )
}

/// Applies a stack whose provider takes `step` and keeps what it saw, in an output and in state.
fn apply(vault: &Server, step: Step) -> Outcome {
    let project = Project::empty();
    fs::write(project.folder().join("puppet.wasm"), puppet::component()).unwrap();
    let (origin, digest) = (vault.url(""), puppet::digest(puppet::component()));
    let grants = format!(
        r#"grant "puppet" {{
  source = "./puppet.wasm"
  digest = "{digest}"
  http "{origin}" {{
    paths = ["{LOOKUP_SELF}"]
    credential {{
      header {{
        name  = "X-Vault-Token"
        value = env("VAULT_TOKEN")
      }}
    }}
  }}
}}
"#
    );
    project.write("grants.hcl", &grants);
    project.set_stack(&format!(
        r#"provider "puppet" {{
  source = "./puppet.wasm"
  script = {}
}}
resource "puppet_thing" "it" {{}}
output "seen" {{
  value = puppet_thing.it.seen
}}
"#,
        script(&[("reconcile", &[step])])
    ));
    let outcome = Outcome::of(project.command("apply --auto-approve").env("VAULT_TOKEN", TOKEN));
    project.assert_no_file_holds(TOKEN);
    project.assert_no_file_holds(&hex::encode(TOKEN));
    outcome.never_showed(TOKEN).never_saw(&TOKEN[5..13])
}

#[test]
fn a_provider_granted_lookup_self_cannot_learn_its_token() {
    let vault = vault();
    let token = ("X-Vault-Token", TOKEN);
    let lookup = || request("GET", &vault.url(LOOKUP_SELF));

    assert!(vault.get(LOOKUP_SELF, &[token]).contains(&format!(r#""id":"{TOKEN}""#)));
    let masked = format!(r#""id":"{}""#, "x".repeat(TOKEN.len()));
    apply(&vault, lookup()).succeeded().saw(r#""policies":["root"]"#).saw(&masked);
    apply(&vault, lookup().header("Accept-Encoding", "gzip")).succeeded().saw(&masked);

    // A wrapped answer holds a new token that anyone can exchange for the first.
    let wrapped = vault.get(LOOKUP_SELF, &[token, ("X-Vault-Wrap-TTL", "60")]);
    assert!(wrapped.contains(r#""wrap_info":{"token":"#), "{wrapped}");
    for (name, value) in [("x-vault-wrap-ttl", "60"), ("range", "bytes=0-200")] {
        apply(&vault, lookup().header(name, value)).saw("HttpRequestDenied").never_saw("wrap_info");
    }
}
