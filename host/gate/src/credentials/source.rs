//! Reads one value. An error finishes the sentence "... needs SOURCE, which", and never quotes the value.

use std::io::Read;
use std::path::Path;

use secrecy::SecretString;

use super::{LONGEST_VALUE, command};
use crate::grants::SecretSource;
use crate::{Environment, Files};

pub(super) async fn fetch(
    source: &SecretSource,
    environment: &Environment,
    files: &Files,
) -> Result<SecretString, String> {
    match source {
        SecretSource::Command { words, .. } => {
            text(&command::output(words, environment, files, command::LONGEST_RUN).await?)
        }
        _ => stored(source, environment, files),
    }
}

/// A value that is there to be read, without running anything.
pub(super) fn stored(
    source: &SecretSource,
    environment: &Environment,
    files: &Files,
) -> Result<SecretString, String> {
    match source {
        SecretSource::Literal(text) => Ok(text.as_str().into()),
        SecretSource::Env { name, .. } => text(environment(name).ok_or("is not set")?.as_encoded_bytes()),
        SecretSource::File { path, .. } => text(&file(path, files)?),
        SecretSource::Command { .. } => Err("has not been run".into()),
    }
}

fn file(path: &Path, files: &Files) -> Result<Vec<u8>, String> {
    let unreadable = |error| format!("cannot be read: {error}");
    let trail = files.trail(path).map_err(unreadable)?;
    // Whoever writes the checkout could point it at any file of the user's, and have that sent.
    if trail.follows_project_link {
        return Err("is reached through a symbolic link in the project".into());
    }
    // Opening a pipe would wait for ever.
    if !std::fs::metadata(&trail.end).map_err(unreadable)?.is_file() {
        return Err("is not a regular file".into());
    }
    let mut bytes = Vec::new();
    let file = std::fs::File::open(&trail.end).map_err(unreadable)?;
    file.take(LONGEST_VALUE as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

fn text(bytes: &[u8]) -> Result<SecretString, String> {
    if bytes.len() > LONGEST_VALUE {
        return Err("is longer than 64 KiB".into());
    }
    let file = cofferdam_model::SourceFile::decode("", bytes).map_err(|_| "is not UTF-8 text")?;
    // Secret stores and `$(cat ...)` often leave a line end behind.
    match file.text.trim_ascii() {
        "" => Err("is empty".into()),
        text => Ok(text.into()),
    }
}

pub(super) fn is_one_line(text: &str) -> bool {
    !text.contains(char::is_control)
}
