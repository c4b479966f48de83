//! What a stack can read, and what a provider can mount.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use cofferdam_model::{FileInfo, Loader, Write};

use crate::*;

/// A work tree at `repo`, with the stack in `repo/stack`, and a file outside it.
fn project() -> (tempfile::TempDir, PathBuf) {
    let top = tempfile::tempdir().unwrap();
    let inside = [
        ".git/config",
        "shared.txt",
        "keys/key",
        "stack/a.txt",
        "stack/.cofferdam/state",
        "stack/vendor/.git/config",
    ];
    for file in inside.map(|file| format!("repo/{file}")).iter().chain([&"outside/file".into()]) {
        let path = top.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, file).unwrap();
    }
    let stack = top.path().join("repo/stack");
    (top, stack)
}

#[test]
fn a_stack_reads_its_work_tree_and_nothing_hidden() {
    let (top, stack) = project();
    let outside = top.path().join("outside/file");
    for (name, target) in [
        ("near", "../shared.txt"),
        ("far", "../../outside/file"),
        ("absolute", outside.to_str().unwrap()),
        ("git", "vendor/.git"),
        ("soft", "../keys/key"),
    ] {
        symlink(target, stack.join(name)).unwrap();
    }
    fs::write(stack.join("token"), "").unwrap();
    fs::hard_link(stack.join("token"), stack.join("hard")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(stack.join("pipe")).status().unwrap().success());
    let files =
        Files::open(&stack, vec![stack.join("../keys"), stack.join("token"), stack.join("later")]).unwrap();
    fs::write(stack.join("later"), "").unwrap();

    for path in ["../shared.txt", "near"] {
        assert_eq!(files.read(path.as_ref(), 100).unwrap(), b"repo/shared.txt");
    }
    let hidden = "../../outside/file far absolute ../.git/config ../.GIT/none git/config .cofferdam/state \
                  ../keys/key soft token hard later pipe";
    for path in hidden.split(' ').chain(outside.to_str()) {
        assert_eq!(
            files.read(path.as_ref(), 100).map_err(|error| error.kind()),
            Err(ErrorKind::PermissionDenied),
            "{path}"
        );
    }
    assert_eq!(files.info("none".as_ref()).unwrap_err().kind(), ErrorKind::NotFound);
    let file = |size| FileInfo::File { size, executable: false };
    let expected =
        [("a.txt".into(), file(16)), ("near".into(), file(15)), ("vendor".into(), FileInfo::Folder)];
    assert_eq!(files.list("".as_ref()).unwrap(), expected);
    assert_eq!(files.list(".".as_ref()).unwrap(), expected);
}

#[test]
fn without_git_the_stacks_folder_is_the_root() {
    let (top, stack) = project();
    fs::remove_dir_all(top.path().join("repo/.git")).unwrap();
    let files = Files::open(&stack, Vec::new()).unwrap();
    assert_eq!(files.read("a.txt".as_ref(), 100).unwrap(), b"repo/stack/a.txt");
    assert_eq!(files.list(".".as_ref()).unwrap().len(), 2);
    assert!(
        files.read("../shared.txt".as_ref(), 100).unwrap_err().to_string().contains("outside the project")
    );
}

#[test]
fn a_missing_folder_is_empty_until_a_call_may_write_to_it() {
    let (top, stack) = project();
    let elsewhere = top.path().join("outside/new");
    let blocks = format!(
        "dir \"./out/deep/\" {{ write = true }}\ndir \"in\" {{}}\ndir {elsewhere:?} {{ write = true }}"
    );
    let permit = permit_in(&stack, &[], &blocks).unwrap();
    assert_eq!(permit.directories(), ["out/deep", "in", elsewhere.to_str().unwrap()]);
    assert!(permit.mounts(Capability::None, &CALL).unwrap().is_empty());
    for mount in permit.mounts(Capability::Read, &CALL).unwrap() {
        assert!(!mount.writable && mount.dir.entries().unwrap().next().is_none());
        assert_eq!(mount.dir.read("file").unwrap_err().kind(), ErrorKind::NotFound);
    }
    assert!(!stack.join("out").exists() && !elsewhere.exists());

    let mounts = permit.mounts(Capability::Write, &CALL).unwrap();
    assert_eq!(mounts.iter().map(|mount| mount.writable).collect::<Vec<_>>(), [true, false, true]);
    mounts[0].dir.write("file", "").unwrap();
    assert!(stack.join("out/deep/file").exists() && elsewhere.exists() && !stack.join("in").exists());

    let verdict = |path: &str| permit.permits(&Write::File(path.into()));
    assert!(verdict("./out/deep/a/b").is_ok());
    for path in ["out/deeper/a", "out/deep/../a", "out/deep/.git/config", "in/a", "a"] {
        assert!(verdict(path).is_err(), "{path}");
    }
    assert!(verdict("logs/a").unwrap_err().help.unwrap().contains("dir \"logs\" {\n    write = true"));
}

#[test]
fn a_folder_that_would_expose_something_is_not_granted() {
    let (_top, stack) = project();
    let key = stack.join("../keys/key");
    symlink("../../outside", stack.join("link")).unwrap();
    fs::create_dir(stack.join("copies")).unwrap();
    fs::hard_link(&key, stack.join("copies/innocent")).unwrap();
    for (folder, expected) in [
        (".", "would expose"),
        ("../keys", "would expose"),
        ("cache/below", "off limits"),
        ("future", "would expose"),
        ("vendor", "would expose vendor/.git"),
        ("copies", "would expose copies/innocent"),
        ("../../outside", "outside the project"),
        ("link", "symbolic link"),
        ("link/below", "symbolic link"),
        (stack.join("link").to_str().unwrap(), "symbolic link"),
    ] {
        let off_limits: [&Path; 3] = [&key, &stack.join("cache"), &stack.join("future/key")];
        let failure = permit_in(&stack, &off_limits, &format!("dir {folder:?} {{}}")).err().expect(folder);
        assert!(failure.message.contains(expected), "{folder}: {failure}");
    }
}

#[test]
fn a_link_that_appears_later_is_not_followed() {
    let (_top, stack) = project();
    let permit = permit_in(&stack, &[], "dir \"out\" { write = true }").unwrap();
    symlink(".cofferdam", stack.join("out")).unwrap();
    assert!(permit.mounts(Capability::Write, &CALL).unwrap_err().message.contains("symbolic link"));
}

#[test]
fn a_folder_that_holds_a_file_of_the_grants_is_not_granted() {
    let (_top, stack) = project();
    fs::create_dir(stack.join("certs")).unwrap();
    let made = rcgen::generate_simple_self_signed(["api.test".to_owned()]).unwrap();
    fs::write(stack.join("certs/ca.pem"), made.cert.pem()).unwrap();
    let blocks = http_block("https://api.test", "ca = \"certs/ca.pem\"") + "\ndir \"certs\" {}";
    assert!(permit_in(&stack, &[], &blocks).err().unwrap().message.contains("ca.pem"));
}
