//! Builds the bundled providers with a nested cargo.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const TARGET: &str = "wasm32-wasip2";

/// Settings of the outer build that would make the guests differ from one outer build to the next,
/// or that are meant for the host's target.
const OUTER_SETTINGS: &[&str] = &[
    "CARGO_BUILD_",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_INCREMENTAL",
    "CARGO_PROFILE_",
    "CARGO_TARGET_DIR",
    "CLIPPY_",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTC_WRAPPER",
    "RUSTFLAGS",
];

/// Builds the guest `workspace` under `outer_target`, and returns the folder of its components.
pub fn build(workspace: &Path, outer_target: &Path) -> Result<PathBuf, String> {
    require_target()?;
    // The outer cargo holds the lock on its own folder.
    let target = outer_target.join("guest-providers");
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(workspace).args(["build", "--release", "--locked", "--target", TARGET, "--target-dir"]);
    for (name, _) in env::vars_os() {
        if OUTER_SETTINGS.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            cargo.env_remove(name);
        }
    }
    let status = cargo.arg(&target).status().map_err(|error| format!("cannot run cargo: {error}"))?;
    if !status.success() {
        return Err("the bundled providers did not build".into());
    }
    Ok(target.join(TARGET).join("release"))
}

fn require_target() -> Result<(), String> {
    let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()
        .map_err(|error| format!("cannot run rustc: {error}"))?;
    if Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir() {
        return Ok(());
    }
    Err(format!("the bundled providers need the {TARGET} target. Run: rustup target add {TARGET}"))
}
