//! The binary under test, and the compile cache that all tests share.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

use super::{Outcome, Project, TOKEN};

pub fn path() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| {
        let path = std::env::var_os("COFFERDAM_BIN").map_or_else(build, PathBuf::from);
        path.canonicalize().unwrap_or_else(|error| panic!("cannot find {}: {error}", path.display()))
    });
    &PATH
}

pub fn cache() -> PathBuf {
    shared_folder().join("cache")
}

/// The key that authenticates the cache, which by then holds the bundled providers.
pub fn cache_key() -> &'static Path {
    static KEY: LazyLock<PathBuf> = LazyLock::new(warm_cache);
    &KEY
}

fn shared_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("e2e")
}

fn warm_cache() -> PathBuf {
    let home = shared_folder().join("home");
    fs::create_dir_all(&home).unwrap();
    // Some runners give each test a process of its own.
    let lock = File::create(shared_folder().join("lock")).unwrap();
    lock.lock().unwrap();

    let project = Project::without_cache_key(Some(TOKEN));
    project.write_first_stack();
    // A plan that fails is for the tests to report; only the key is needed here.
    let outcome = Outcome::of(project.command("plan").env("COFFERDAM_HOME", &home));
    let key = home.join("cache.key");
    assert!(key.exists(), "the first plan made no cache key\n{outcome}");
    key
}

fn build() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "-p", "cofferdam", "--message-format=json-render-diagnostics"]);
    // Some build scripts watch what cargo sets for a test, and would run again.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|start| name.to_string_lossy().starts_with(start)) {
            cargo.env_remove(name);
        }
    }
    let output = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "`cargo build -p cofferdam` failed");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .find_map(|message| message.unwrap()["executable"].as_str().map(PathBuf::from))
        .expect("cargo reported no executable")
}
