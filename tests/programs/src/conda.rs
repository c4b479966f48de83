//! Programs from conda-forge.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Command;

/// Installs `packages` in `prefix`, whose `bin` then holds their programs, unless an earlier run did.
pub fn install(prefix: &Path, packages: &[&str]) -> io::Result<()> {
    fs::create_dir_all(prefix.parent().unwrap_or(prefix))?;
    // Tests run side by side, and several may want the same server.
    let lock = File::create(prefix.with_added_extension("lock"))?;
    lock.lock()?;
    let (installed, names) = (prefix.join(".installed"), packages.join(" "));
    if fs::read_to_string(&installed).is_ok_and(|before| before == names) {
        return Ok(());
    }
    eprintln!("installing {names} in {}", prefix.display());
    let status = Command::new("micromamba")
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(prefix)
        .args(packages)
        .stdout(io::stderr())
        .status();
    match status {
        Ok(status) if status.success() => fs::write(installed, names),
        Ok(_) => Err(io::Error::other(format!("micromamba could not install {names}"))),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(io::Error::other(format!(
            "micromamba, which installs {names}, is not on the PATH; install it"
        ))),
        Err(error) => Err(io::Error::other(format!("cannot run micromamba: {error}"))),
    }
}
