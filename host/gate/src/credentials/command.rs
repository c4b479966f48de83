//! Runs a credential's command, out of the reach of whoever writes the checkout.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::Command;

use super::LONGEST_VALUE;
use crate::{Environment, Files};

/// Enough for a password manager to ask for a fingerprint.
pub(super) const LONGEST_RUN: Duration = Duration::from_secs(30);
/// Tools read settings and code from their working folder and those above it.
const WORKING_FOLDER: &str = "/";

/// What the command prints. An error finishes the sentence "... needs the command, which".
pub(super) async fn output(
    words: &[String],
    environment: &Environment,
    files: &Files,
    limit: Duration,
) -> Result<Vec<u8>, String> {
    let is_outside = |path: &Path| files.trail(path).is_ok_and(|trail| !trail.enters_project);
    let search = environment("PATH").or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    let folders: Vec<PathBuf> =
        std::env::split_paths(&search).filter(|folder| folder.is_absolute() && is_outside(folder)).collect();
    let (name, arguments) = words.split_first().ok_or("is empty")?;
    let program = if Path::new(name).is_absolute() {
        PathBuf::from(name)
    } else {
        let mut candidates = folders.iter().map(|folder| folder.join(format!("{name}{EXE_SUFFIX}")));
        candidates.find(|path| is_program(path)).ok_or("is not in any folder of PATH outside the project")?
    };
    if !is_outside(&program) {
        return Err("is in the project, or is reached through it".into());
    }
    // An interpreter would run such a file.
    let mut paths =
        arguments.iter().flat_map(|word| [word.as_str(), word.split_once('=').unwrap_or_default().1]);
    if paths.any(|word| {
        word.contains('/')
            && files.trail(&Path::new(WORKING_FOLDER).join(word)).is_ok_and(|trail| trail.enters_project)
    }) {
        return Err("is given a path in the project".into());
    }
    let mut child = Command::new(program)
        .args(arguments)
        .current_dir(WORKING_FOLDER)
        // A script finds its interpreter and its tools by this.
        .env("PATH", std::env::join_paths(folders).unwrap_or_default())
        .env("PWD", WORKING_FOLDER)
        .env_remove("OLDPWD")
        .env_remove("COFFERDAM_KEY")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| format!("cannot be started: {error}"))?;
    let run = async {
        let broken = |error| format!("cannot be read from: {error}");
        let mut printed = Vec::new();
        if let Some(stdout) = child.stdout.take() {
            stdout.take(LONGEST_VALUE as u64 + 1).read_to_end(&mut printed).await.map_err(broken)?;
        }
        if printed.len() > LONGEST_VALUE {
            return Err("printed more than 64 KiB".into());
        }
        let status = child.wait().await.map_err(broken)?;
        if status.success() { Ok(printed) } else { Err(format!("failed ({status})")) }
    };
    tokio::time::timeout(limit, run).await.map_err(|_| format!("did not end within {limit:?}"))?
}

fn is_program(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 == 0 {
        return false;
    }
    metadata.is_file()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_command_that_hangs_is_given_up() {
        let project = tempfile::tempdir().unwrap();
        let files = Files::open(project.path(), Vec::new()).unwrap();
        let (words, environment) =
            (["sleep", "5"].map(String::from), crate::GateOptions::default().environment);
        let printed = output(&words, &environment, &files, Duration::from_millis(20)).await;
        assert_eq!(printed.unwrap_err(), "did not end within 20ms");
    }
}
