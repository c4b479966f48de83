//! Paths, judged by their text alone. The host does the confining; this tells "not granted" from "absent".

use cofferdam_sdk::{Failure, Host, Result};

/// A file's path in one spelling.
pub fn normalise(path: &str) -> Result<String> {
    if matches!(path.rsplit('/').next(), Some("" | "." | "..")) || path.contains('\0') {
        return Err(Failure::rejected(format!("{path:?} does not name a file")).at(&["path"]));
    }
    Ok(parts(path).join("/"))
}

/// The normalised path, if a grant covers it.
pub fn granted(host: &dyn Host, path: &str, write: bool) -> Result<String> {
    let path = normalise(path)?;
    if host.directories().iter().any(|folder| contains(folder, &path)) {
        return Ok(path);
    }
    let folder = match path.rsplit_once('/') {
        Some(("", _)) => "/",
        Some((folder, _)) => folder,
        None => ".",
    };
    let block = if write { "{ write = true }" } else { "{}" };
    let message = format!(
        "`{path}` is outside the granted folders; add `dir {folder:?} {block}` to the provider's grant"
    );
    Err(Failure::rejected(message).at(&["path"]))
}

fn contains(folder: &str, path: &str) -> bool {
    parts(path)
        .strip_prefix(&parts(folder)[..])
        .is_some_and(|rest| !matches!(rest.first(), None | Some(&"" | &"..")))
}

/// An absolute path starts with an empty part.
fn parts(path: &str) -> Vec<&str> {
    let mut parts = if path.starts_with('/') { vec![""] } else { Vec::new() };
    for part in path.split('/') {
        match (part, parts.last()) {
            ("" | ".", _) | ("..", Some(&"")) => {}
            ("..", Some(&last)) if last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::contains;

    #[test]
    fn a_folder_contains_only_what_is_under_it() {
        for (folder, path) in
            [("out", "out/a"), ("./out/", "x/../out//b/c"), (".", "a"), ("/", "/a"), ("../x", "../x/a")]
        {
            assert!(contains(folder, path), "{folder} {path}");
        }
        for (folder, path) in [
            ("out", "outer/a"),
            ("out", "out/../a"),
            ("out", "/out/a"),
            ("out", "out"),
            (".", "../a"),
            (".", "/a"),
        ] {
            assert!(!contains(folder, path), "{folder} {path}");
        }
    }
}
