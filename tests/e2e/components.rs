//! Components as files: inspecting them, and compiling them in a child process.

use std::io::Write;
use std::process::Stdio;

use crate::harness::{Outcome, Project};

#[test]
fn a_built_in_provider_is_inspected_without_a_stack() {
    let project = Project::empty();
    (project.run("provider inspect builtin:local").succeeded())
        .printed("local_file")
        .printed("to read and write")
        .printed("wasi:filesystem/types");
    let report = project.run("provider inspect builtin:rest --json").succeeded().json();
    assert!(report["digest"].as_str().unwrap().starts_with("sha256:"));
    assert!(report["imports"].as_array().unwrap().iter().any(|import| import["reach"] == "http"));
}

#[test]
fn a_file_that_is_no_provider_says_why() {
    let project = Project::empty();
    for (content, reason) in [
        ("text", "it is not WebAssembly"),
        ("\0asm\x01\0\0\0", "it is a core WebAssembly module"),
        ("\0asm\x0d\0\x01\0\x01", "unexpected end"),
        ("\0asm\x0d\0\x01\0", "does not export `cofferdam:provider/lifecycle`"),
    ] {
        project.write("p.wasm", content);
        project.run("provider inspect p.wasm").failed_with(&["`p.wasm`", reason]);
    }
    project.run("provider inspect missing.wasm").failed_with(&["cannot read the provider `missing.wasm`"]);
}

#[test]
fn a_cache_or_its_key_inside_the_project_is_not_used() {
    let project = Project::empty();
    project.write("p.wasm", "\0asm\x0d\0\x01\0");
    let (inside, outside) = (project.folder().join("own"), project.home().join("own"));
    for (home, cache, is_used) in
        [(&inside, &outside, false), (&project.home(), &inside, false), (&project.home(), &outside, true)]
    {
        let mut inspect = project.command("provider inspect p.wasm");
        Outcome::of(inspect.env("COFFERDAM_HOME", home).env("COFFERDAM_CACHE", cache))
            .failed_with(&["export"]);
        assert_eq!(cache.exists(), is_used, "{home:?} {cache:?}");
    }
}

#[test]
fn the_compiler_stops_when_its_parent_is_gone() {
    // Empty custom sections, enough to keep the compiler busy for far longer than it takes to notice.
    let wasm = [b"\0asm\x0d\0\x01\0".to_vec(), b"\0\x01\0".repeat(20_000_000)].concat();
    let mut compiler = Project::empty().command("compile-component");
    let mut child = compiler.current_dir("/").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(&[&(wasm.len() as u64).to_le_bytes(), &wasm[..]].concat()).unwrap();
    drop(input);
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.success(), output.stdout.len()), (false, 0));
}
