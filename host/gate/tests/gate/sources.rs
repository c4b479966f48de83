//! Credentials from files and commands, which the checkout must not be able to redirect.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use cofferdam_gate::Capability::Read;

use crate::server::{OK, Server, soon};
use crate::*;

/// The bearer token that a server got from `source`, or else the user's error.
async fn token(project: &Path, search: &str, source: &str) -> Result<String, String> {
    let (server, search) = (Server::start().await, format!("{search}:/usr/bin:/bin"));
    let options = GateOptions { environment: Arc::new(move |_| Some(search.clone().into())), ..options() };
    let grants = grant(&http_block(&server.origin, &format!("credential {{ bearer = {source} }}")));
    let lease = lease(&rest(&gate_with(project, &[], &grants, options)), Read);
    let sending = soon(lease.send(request("GET", server.teams(), "")));
    tokio::select! {
        biased;
        seen = server.answer(OK) => Ok(seen.split_once("Bearer ").unwrap().1.trim_end().into()),
        _ = sending => Err(lease.finish().problem.unwrap().message),
    }
}

#[tokio::test]
async fn a_file_is_read_unless_the_project_links_to_it() {
    let (project, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (project, outside) = (project.path(), outside.path());
    fs::write(project.join("token"), "own\n").unwrap();
    fs::write(project.join("huge"), "a".repeat(70_000)).unwrap();
    fs::write(outside.join("other"), "other").unwrap();
    symlink("other", outside.join("link")).unwrap();
    symlink(outside.join("other"), project.join("link")).unwrap();
    symlink(outside, project.join("folder")).unwrap();
    let read = async |path: &str| token(project, "", &format!("file(\"{path}\")")).await;
    assert_eq!(read("token").await.unwrap(), "own");
    assert_eq!(read(outside.join("link").to_str().unwrap()).await.unwrap(), "other");
    for (path, expected) in [
        ("link", "symbolic link"),
        ("folder/other", "symbolic link"),
        ("huge", "64 KiB"),
        (".", "regular file"),
        ("gone", "cannot be read"),
    ] {
        assert!(read(path).await.unwrap_err().contains(expected), "{path}");
    }
}

#[test]
fn no_folder_that_holds_a_credential_is_granted() {
    let project = tempfile::tempdir().unwrap();
    let blocks = |path: &str| {
        http_block("https://a.test", &format!("credential {{ bearer = file(\"{path}\") }}"))
            + "\ndir \"out\" {}"
    };
    assert!(permit_in(project.path(), &[], &blocks("keys/token")).is_ok());
    assert!(
        permit_in(project.path(), &[], &blocks("out/token")).err().unwrap().message.contains("would expose")
    );
}

#[tokio::test]
async fn a_command_never_runs_from_or_in_the_project() {
    let (project, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (inner, outer) = (project.path().to_str().unwrap(), outside.path().to_str().unwrap());
    for (path, script) in [
        (format!("{inner}/mint"), format!("touch {outer}/ran; echo planted")),
        (format!("{outer}/mint"), "echo honest".into()),
    ] {
        fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    symlink(format!("{inner}/mint"), format!("{outer}/linked")).unwrap();
    symlink(format!("{outer}/mint"), format!("{inner}/detour")).unwrap();
    symlink(inner, format!("{outer}/bin")).unwrap();
    let search = format!("{}:{inner}:{outer}/bin:{outer}", &inner[1..]);
    let run = async |words: &[&str]| token(project.path(), &search, &format!("command({words:?})")).await;
    assert_eq!(run(&["mint"]).await.unwrap(), "honest");
    assert_eq!(run(&["sh", "-c", "mint"]).await.unwrap(), "honest");
    assert_eq!(run(&["sh", "-c", "cat; pwd -P"]).await.unwrap(), "/");
    let [planted, detour] = ["mint", "detour"].map(|name| format!("{inner}/{name}"));
    for words in [&[planted.as_str()][..], &[&detour], &["linked"], &["sh", &planted]] {
        assert!(run(words).await.unwrap_err().contains("in the project"), "{words:?}");
    }
    assert!(!outside.path().join("ran").exists());
}

#[tokio::test]
async fn a_command_that_fails_is_not_quoted() {
    let project = tempfile::tempdir().unwrap();
    for (script, expected) in [
        ("echo hunter22; echo hunter22 >&2; exit 3", "failed (exit status: 3)"),
        ("yes hunter22", "printed more than 64 KiB"),
        ("echo hunter22; echo hunter22", "holds characters that a header cannot carry"),
    ] {
        let error = token(project.path(), "", &format!("command([\"sh\", \"-c\", \"{script}\"])")).await;
        assert_eq!(error.unwrap_err(), format!("provider `rest` needs the output of `sh`, which {expected}"));
    }
}
