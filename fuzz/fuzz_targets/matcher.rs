//! A URL that the gate allows is within the grant, for a browser's parser and for any server.

#![no_main]

#[path = "../../host/gate/tests/gate/readings.rs"]
mod readings;

use std::sync::{Arc, LazyLock};

use cofferdam_gate::{Files, Gate, GateOptions, Grants, Permit};
use cofferdam_model::{SourceFile, Write};
use url::{Position, Url};

use crate::readings::{PATHS, assert_granted};

/// Only ever asked, so nothing is sent.
static PERMIT: LazyLock<Arc<Permit>> = LazyLock::new(|| {
    let blocks = ["https://api.test", "http://*.b.test:81"]
        .map(|origin| format!("http \"{origin}\" {{\n{PATHS}\n}}\n"));
    let file = SourceFile::new(
        "grants.hcl",
        format!("grant \"p\" {{\nsource = \"builtin:p\"\n{}}}", blocks.concat()),
    );
    let folder = tempfile::tempdir().unwrap();
    let grants = Grants::read(&cofferdam_lang::parse(&file).unwrap(), &file, folder.path()).unwrap();
    let files = Arc::new(Files::open(folder.path(), Vec::new()).unwrap());
    let gate = Gate::new(grants, "default", files, GateOptions::default()).unwrap();
    gate.permit(&"p".parse().unwrap(), &"builtin:p".parse().unwrap(), "").unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    for url in
        [text.to_owned(), format!("https://api.test{text}"), format!("http://{text}.b.test:81/version")]
    {
        if PERMIT.permits(&Write::Http { method: "PUT".into(), url: url.clone() }).is_err() {
            continue;
        }
        let parsed = match Url::parse(&url) {
            // A label such as `xn--a` is not valid Punycode, but to DNS it is a name like any other.
            Err(url::ParseError::IdnaError) if url.to_ascii_lowercase().contains("xn--") => continue,
            parsed => parsed.expect(&url),
        };
        let labels: Vec<_> = parsed.host_str().expect(&url).split('.').collect();
        let origin = (parsed.scheme(), &labels[..], parsed.port_or_known_default());
        assert!(
            matches!(origin, ("https", ["api", "test"], Some(443)) | ("http", [_, "b", "test"], Some(81))),
            "{url}"
        );
        assert!(parsed.username().is_empty() && parsed.password().is_none(), "{url}");
        assert_granted(&parsed[Position::BeforePath..Position::AfterQuery]);
        // And as written, which is how it leaves.
        let rest = url.split('#').next().unwrap().split_once("://").expect(&url).1;
        assert_granted(&rest[rest.find('/').expect(&url)..]);
    }
});
