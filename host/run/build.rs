//! Builds the bundled providers, and writes the table that embeds them.

mod guest_build;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use sha2::{Digest, Sha256};

const BUNDLED: [&str; 3] = ["local", "random", "rest"];

fn main() -> ExitCode {
    match embed() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn embed() -> Result<(), Box<dyn Error>> {
    let workspace = Path::new("../../guest-providers");
    println!("cargo::rerun-if-changed=../../wit");
    for entry in fs::read_dir(workspace)? {
        let path = entry?.path();
        if !path.ends_with("target") {
            println!("cargo::rerun-if-changed={}", path.display());
        }
    }

    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. Every profile shares the one build of the guests.
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let built = guest_build::build(workspace, out.ancestors().nth(4).unwrap_or(&out))?;

    let mut table = String::new();
    for name in BUNDLED {
        // A copy, so that a later build of the guests cannot part the bytes from their digest.
        let file = format!("{name}.wasm");
        let bytes = fs::read(built.join(&file)).map_err(|error| format!("cannot read {file}: {error}"))?;
        fs::write(out.join(&file), &bytes)?;
        let digest = format!("sha256:{}", hex::encode(Sha256::digest(&bytes)));
        table +=
            &format!("Builtin {{ name: {name:?}, bytes: include_bytes!({file:?}), digest: {digest:?} }},\n");
    }
    Ok(fs::write(out.join("builtins.rs"), format!("&[\n{table}]\n"))?)
}
