//! Reads and atomic writes.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use cofferdam_sdk::{Content, Context, Failure, Result};
use sha2::{Digest, Sha256};

use crate::Local;

/// Large enough that a host call's cost vanishes.
const PIECE: usize = 64 << 10;

pub struct Reading {
    pub sha256: String,
    pub size: u64,
    /// The content, if it is UTF-8 and within the size asked for.
    pub text: Option<String>,
}

pub fn sha256(content: &Content) -> String {
    match content {
        Content::Text(text) => hex(&Sha256::digest(text)),
        Content::Asset { sha256, .. } => sha256.clone(),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Hashes a file of any size in constant memory. `None` if there is no such file.
pub fn read(path: &str, longest_text: u64) -> Result<Option<Reading>> {
    let failed = |error| failure("read", path, error);
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(failed(error)),
        // Opening a pipe would never return.
        Ok(metadata) if !metadata.is_file() => {
            return Err(failed(io::Error::other("it is not a regular file")));
        }
        Ok(_) => {}
    }
    let mut file = File::open(path).map_err(failed)?;
    let (mut hasher, mut size, mut kept, mut piece) = (Sha256::new(), 0, Vec::new(), vec![0; PIECE]);
    while let count @ 1.. = file.read(&mut piece).map_err(failed)? {
        hasher.update(&piece[..count]);
        size += count as u64;
        if size <= longest_text {
            kept.extend(&piece[..count]);
        }
    }
    let text = String::from_utf8(kept).ok().filter(|_| size <= longest_text);
    Ok(Some(Reading { sha256: hex(&hasher.finalize()), size, text }))
}

/// Where a write goes first. It is named for the instance, so one that a crash left is known as its own.
pub fn draft(cx: &Context<Local>, path: &str) -> PathBuf {
    Path::new(path).with_file_name(format!(".cofferdam-{}.tmp", cx.subject.instance_id))
}

/// Writes beside the file and then moves into place, so that no reader sees half of it.
pub fn write(cx: &Context<Local>, path: &str, content: &Content, overwrite: bool) -> Result<()> {
    let failed = |error| failure("write", path, error);
    let folder = Path::new(path).parent().unwrap_or(Path::new(""));
    if !folder.is_dir() {
        fs::create_dir_all(folder).map_err(failed)?;
    }
    let draft = draft(cx, path);
    fs::remove_file(&draft).ok();
    let mut file = File::create_new(&draft).map_err(failed)?;
    let filled = cx.stream(content, |piece| file.write_all(piece).map_err(failed));
    drop(file);
    let placed = filled.and_then(|()| {
        if overwrite { fs::rename(&draft, path) } else { place_new(&draft, path) }.map_err(failed)
    });
    fs::remove_file(&draft).ok();
    placed
}

/// A link fails if the name is taken, in one step. Where links are not supported, a look must do.
fn place_new(draft: &Path, path: &str) -> io::Result<()> {
    match fs::hard_link(draft, path) {
        Ok(()) => Ok(()),
        Err(_) if fs::symlink_metadata(path).is_ok() => {
            Err(io::Error::other("it already exists; import or adopt it, or move it away"))
        }
        Err(_) => fs::rename(draft, path),
    }
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(failure("delete", &path.to_string_lossy(), error))
        }
        _ => Ok(()),
    }
}

fn failure(verb: &str, path: &str, error: io::Error) -> Failure {
    Failure::rejected(format!("cannot {verb} `{path}`: {error}")).at(&["path"])
}
