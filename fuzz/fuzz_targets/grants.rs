//! Any bytes are either refused with a message, or are grants that can be shown line by line.

#![no_main]

use std::path::Path;

use cofferdam_gate::Grants;
use cofferdam_model::SourceFile;

/// Places for the input, so that the fuzzer starts inside each kind of block.
const FRAMES: [&str; 9] = [
    "@",
    "limits {\nread_seconds = @\n}",
    "network {\nproxy = \"@\"\n}",
    "stage \"a\" {\ngrant \"p\" {\nsource = \"p.wasm\"\nunpinned = true\n@\n}\n}",
    "grant \"p\" {\nsource = \"builtin:p\"\ndir \"@\" {}\n}",
    "HTTP@\n}\n}",
    "HTTPcredential {\n@\n}\n}\n}",
    "HTTPcredential {\nbearer = @\n}\n}\n}",
    "HTTPcredential {\noauth2 {\nclient_id = \"a\"\nclient_secret = env(\"S\")\ntoken_url = \"@\"\n}\n}\n}\n}",
];
const HTTP: &str = "grant \"p\" {\nsource = \"builtin:p\"\nhttp \"https://a.test\" {\npaths = [\"/\"]\n";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((choice, bytes)) = bytes.split_first() else { return };
    let frame = FRAMES[usize::from(*choice) % FRAMES.len()].replace("HTTP", HTTP);
    let (before, after) = frame.split_once('@').unwrap();
    let read = || {
        let file = SourceFile::decode("grants.hcl", &[before.as_bytes(), bytes, after.as_bytes()].concat())?;
        Grants::read(&cofferdam_lang::parse(&file)?, &file, Path::new("/nonexistent"))
    };
    match read() {
        // A line end would let one allowance pose as two when the user is asked to accept them.
        Ok(grants) => {
            grants.allowances().iter().for_each(|line| assert!(!line.contains(char::is_control), "{line:?}"))
        }
        Err(errors) => {
            assert!(!errors.is_empty() && errors.iter().all(|error| !error.to_string().is_empty()))
        }
    }
});
