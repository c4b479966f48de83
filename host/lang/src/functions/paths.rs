//! Paths, which use `/` on every system, and searching folders.

use std::io::ErrorKind;
use std::path::Path;

use cofferdam_model::{FileInfo, Kind, Value};
use globset::{GlobBuilder, GlobSetBuilder};

use super::files::{STEPS_TO_OPEN, loader, unreadable};
use super::{Call, Function, Returned, Stop, TEXT, function, text};

/// Bytes. The time to compile and match a pattern grows with this.
const LONGEST_PATTERN: usize = 1024;
/// Compiling a pattern takes about this many steps for each of its bytes.
const STEPS_TO_COMPILE: usize = 100;

pub(super) const FUNCTIONS: &[Function] = &[
    function("basename", &[TEXT], Kind::String, basename),
    function("dirname", &[TEXT], Kind::String, |_, args| {
        let path = text(&args[0]);
        Ok(clean(&path[..path.rfind('/').map_or(0, |slash| slash + 1)]).into())
    }),
    function("abspath", &[TEXT], Kind::String, |_, args| match text(&args[0]) {
        path if path.starts_with('/') => Ok(clean(path).into()),
        _ => {
            Err(Stop::argument(0, "the result would differ between machines; use the relative path as it is"))
        }
    }),
    function("fileset", &[TEXT, TEXT], Kind::Set, fileset),
];

fn basename(_: &mut Call, args: &[Value]) -> Returned {
    let path = text(&args[0]);
    let root = if path.is_empty() { "." } else { "/" };
    Ok(path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(root).into())
}

/// The shortest way to write a path, judging by its text alone.
fn clean(path: &str) -> String {
    let (is_absolute, mut names) = (path.starts_with('/'), Vec::new());
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if is_absolute || names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    match is_absolute {
        true => format!("/{}", names.join("/")),
        false if names.is_empty() => ".".to_owned(),
        false => names.join("/"),
    }
}

fn fileset(call: &mut Call, args: &[Value]) -> Returned {
    let pattern = clean(text(&args[1]).trim_start_matches('/'));
    if pattern.len() > LONGEST_PATTERN {
        return Err(Stop::argument(1, format!("the pattern is longer than {LONGEST_PATTERN} bytes")));
    }
    call.budget.spend(STEPS_TO_COMPILE * pattern.len())?;
    let glob = GlobBuilder::new(&pattern)
        .literal_separator(true)
        .backslash_escape(true)
        .empty_alternates(true)
        .build();
    let matcher = glob.and_then(|glob| GlobSetBuilder::new().add(glob).build());
    let matcher = matcher.map_err(|error| Stop::quoting(1, "the pattern is not valid", error.kind()))?;
    // Only the folders that could hold a match are listed.
    let literal = &pattern[..pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len())];
    let start = &literal[..literal.rfind('/').map_or(0, |slash| slash + 1)];
    let deepest = if pattern.contains("**") { usize::MAX } else { pattern.matches('/').count() };
    let base = Some(text(&args[0])).filter(|base| !base.is_empty()).unwrap_or(".");
    let (mut folders, mut found) = (vec![start.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        let path = clean(&format!("{base}/{folder}"));
        let listed = match loader(call)?.list(Path::new(&path)) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => continue,
            listed => listed.map_err(|error| unreadable(&path, error))?,
        };
        for (name, info) in listed {
            let path = format!("{folder}{name}");
            call.budget.spend(STEPS_TO_OPEN + path.len())?;
            match info {
                FileInfo::Folder if path.matches('/').count() < deepest => folders.push(path + "/"),
                FileInfo::File { .. } if matcher.is_match(&path) => found.push(path.into()),
                _ => {}
            }
        }
    }
    Ok(Value::set(found))
}
