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
        ("https://a.test", "credential {\naws {}\n}", "`aws` is not supported"),
        ("https://a.test", "credential { bearer = command([\"./mint\"]) }", "never runs from the project"),
        ("https://a.test", "credential { bearer = command([]) }", "list of plain strings"),
        ("https://a.test", "credential {\nbasic {\nusername = \"a\"\npassword = \"b\"\n}\n}", "must be env"),
        (
            "http://localhost",
            "credential {\nclient_certificate {\ncertificate = \"a\"\nkey = \"b\"\n}\n}",
            "cannot be used",
        ),
        (
            "https://a.test",
            "credential {\noauth2 {\ntoken_url = \"http://b.test\"\nclient_id = \"a\"\nclient_secret = env(\"S\")\n}\n}",
            "unencrypted",
        ),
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

#[test]
fn a_stage_has_its_own_grants_and_no_other_stage_is_allowed() {
    let grant = |name, dir| format!("grant \"{name}\" {{\nsource = \"builtin:p\"\ndir \"{dir}\" {{}}\n}}\n");
    let general = grant("p", "all") + &grant("q", "all");
    assert!(read(&general).unwrap().of_stage("any").is_ok());
    let grants =
        read(&format!("{general}stage \"dev\" {{}}\nstage \"prod\" {{\n{}}}", grant("p", "own"))).unwrap();
    let folder = |stage, name: &str| {
        let found =
            grants.of_stage(stage).unwrap().into_iter().find(|grant| grant.provider.to_string() == name);
        found.unwrap().dirs[0].path.clone()
    };
    assert_eq!([folder("prod", "p"), folder("prod", "q"), folder("dev", "p")], ["own", "all", "all"]);
    assert_eq!(
        grants.of_stage("default").unwrap_err().summary,
        "the grants do not allow the stage `default`"
    );
    assert!(grants.allowances().contains(&"in stage prod, p (builtin:p) may read the folder \"own\"".into()));
}

#[test]
fn limits_and_the_proxy_are_read_and_shown() {
    let grants = read("limits { read_seconds = 7 }\nnetwork { proxy = \"http://proxy.test:3128\" }").unwrap();
    assert_eq!(grants.limits().read_time.as_secs(), 7);
    assert_eq!(
        grants.allowances(),
        ["requests go through the proxy http://proxy.test:3128", "the limit read_seconds is 7"]
    );
}

#[test]
fn the_files_of_every_stage_are_secret() {
    let http = "http \"https://a.test\" {\npaths = []\ncredential { bearer = file(\"token\") }\n}";
    let grants = read(&format!("stage \"a\" {{\ngrant \"p\" {{\nsource = \"builtin:p\"\n{http}\n}}\n}}"));
    assert_eq!(grants.unwrap().secret_files(), [Path::new("/nowhere/token")]);
}

#[test]
fn what_cannot_be_honoured_is_refused_once() {
    for (text, expected) in [
        ("state {}", "`state` is not supported"),
        ("policy = \"a\"", "`policy` is not supported"),
        ("registries = []", "`registries` is not supported"),
        ("outputs = []", "`outputs` is not supported"),
        ("grant \"p\" {\nsource = \"p.wasm\"\nsigned_by = \"key.pub\"\n}", "`signed_by` is not supported"),
        ("grant \"p\" {\nsource = \"builtin:p\"\nkubeconfig {}\n}", "`kubeconfig` is not supported"),
        ("limits { read_seconds = -1 }", "positive whole number"),
        ("limits { read_seconds = 1.5 }", "positive whole number"),
        ("limits { read_seconds = 0 }", "must be from 1"),
        ("limits { read_second = 1 }", "Did you mean `read_seconds`"),
        ("network { proxy = \"https://proxy.test\" }", "expected http://"),
        ("network { proxy = \"http://169.254.169.254\" }", "cannot be granted"),
        ("stage \"a\" {}\nstage \"a\" {}", "appears twice"),
        ("stage \"*\" {}", "one stage's name"),
    ] {
        let found = errors(text);
        assert!(matches!(&found[..], [only] if only.contains(expected)), "{found:?}");
    }
}
