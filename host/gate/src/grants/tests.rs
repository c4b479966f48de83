use std::path::Path;

use cofferdam_model::{Diagnostics, SourceFile};

use super::Grants;

pub(crate) fn read(text: &str) -> Result<Grants, Diagnostics> {
    Grants::read(&text.parse().unwrap(), &SourceFile::new("grants.hcl", text), Path::new("/nowhere"))
}

fn errors(text: &str) -> Vec<String> {
    read(text).unwrap_err().iter().map(ToString::to_string).collect()
}

#[test]
fn allowances_are_canonical_lines() {
    let text = r#"grant "rest" {
      source = "builtin:rest"
      dir "./out/" { write = true }
      http "HTTPS" {
        paths      = ["/b", "/a/**"]
        methods    = ["POST", "GET"]
        also_reads = ["POST /b"]
        private    = true
        credential { bearer = env("TOKEN") }
      }
    }"#;
    let lines = read(&text.replace("HTTPS", "https://API.test:443")).unwrap().allowances();
    let expected = [
        "authenticate requests to https://api.test with `authorization: Bearer $TOKEN`",
        "reach https://api.test at a private address",
        "read and write the folder \"out\"",
        "send GET, POST to https://api.test/a/**",
        "send GET, POST to https://api.test/b",
        "send POST to https://api.test/b during a plan",
    ];
    assert_eq!(lines, expected.map(|line| format!("rest (builtin:rest) may {line}")));
}

#[test]
fn all_errors_come_at_once_with_places_and_near_names() {
    let found =
        errors("grant \"p\" {\n  sorce = \"builtin:p\"\n  dir \"out\" { write = \"yes\" }\n}\nlimit {}\n");
    let expected = [
        "grants.hcl:1:1: this `grant` block needs `source`\nFor example: source = \"builtin:rest\"",
        "grants.hcl:2:3: unknown setting `sorce` in the grants\nDid you mean `source`?",
        "grants.hcl:3:23: `write` must be true or false\nWrite it without quotes.",
        "grants.hcl:5:1: unknown block `limit` in the grants\nDid you mean `limits`?",
    ];
    assert_eq!(found, expected);
}

#[test]
fn unsafe_and_meaningless_grants_are_refused() {
    for (origin, setting, expected) in [
        ("http://a.test", "credential { bearer = env(\"T\") }", "unencrypted"),
        ("http://10.0.0.1", "read_credential { bearer = env(\"T\") }", "unencrypted"),
        ("http://169.254.169.254", "", "cannot be granted"),
        ("https://a.test/v1", "", "belongs in `paths`"),
        ("https://a.test", "methods = [\"CONNECT\"]", "never allowed"),
        ("https://a.test", "headers = [\"Host\"]", "cannot be granted"),
        ("https://a.test", "also_reads = [\"POST /a*\"]", "whole segments"),
        ("https://a.test", "ca = \"ca.pem\"", "cannot read"),
        ("https://a.test", "credential {}", "exactly one of"),
        ("https://a.test", "credential = env(\"T\")", "Write it as a block"),
    ] {
        let http = format!("http \"{origin}\" {{\npaths = [\"/\"]\n{setting}\n}}");
        let found = errors(&format!("grant \"p\" {{\nsource = \"builtin:p\"\n{http}\n}}"));
        assert!(matches!(&found[..], [only] if only.contains(expected)), "{found:?}");
    }
    assert!(errors("grant \"p\" { source = \"p.wasm\" }")[0].contains("`digest` and `unpinned`"));
    assert!(errors(&"grant \"p\" { source = \"builtin:p\" }\n".repeat(2))[0].contains("two grants"));
}

#[test]
fn a_token_written_in_the_file_is_not_quoted_back() {
    let http = "http \"https://a.test\" {\npaths = []\ncredential { bearer = \"hunter22\" }\n}";
    let found = read(&format!("grant \"p\" {{\nsource = \"builtin:p\"\n{http}\n}}")).unwrap_err();
    assert!(found[0].place.is_none());
    assert_eq!(
        found[0].summary,
        "grants.hcl:5:23: a credential's value must be env(\"NAME\"), file(\"PATH\") or command([...])"
    );
}
