//! Assets and archives, deployed by the `local` provider.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use std::time::SystemTime;

use crate::harness::Project;

const GRANTS: &str = r#"
grant "local" {
  source = "builtin:local"
  dir "out" { write = true }
}
"#;

/// A stack that writes `content` to `out/file`, with `src/page` to make it from.
fn deploying(content: &str) -> Project {
    let project = Project::empty();
    for folder in ["out", "src"] {
        fs::create_dir(project.folder().join(folder)).unwrap();
    }
    project.write("grants.hcl", GRANTS);
    project.write("src/page", "first edition");
    project.set_stack(&format!(
        "resource \"local_file\" \"it\" {{\npath = \"out/file\"\ncontent = {content}\n}}\n"
    ));
    project
}

fn deployed(project: &Project) -> Option<Vec<u8>> {
    fs::read(project.folder().join("out/file")).ok()
}

#[test]
fn a_changed_file_is_an_update_and_a_touched_one_is_not() {
    for content in [r#"fileasset("src/page")"#, r#"filearchive("src")"#, r#"filearchive("src", "tar.gz")"#] {
        let project = deploying(content);
        project.apply().succeeded().printed("1 added").never_showed("edition");
        let first = deployed(&project).unwrap();
        File::open(project.folder().join("src/page")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        project.assert_settled();

        project.write("src/page", "other edition");
        project.apply().succeeded().printed("1 changed");
        assert_ne!(deployed(&project).unwrap(), first);
        project.assert_settled();
        let holds_content = |bytes: &Vec<u8>| bytes.windows(7).any(|window| window == b"edition");
        assert!(!project.state_bytes().values().any(holds_content));
    }
}

#[test]
fn a_saved_plan_is_refused_while_an_asset_differs() {
    for content in [r#"fileasset("src/page")"#, r#"filearchive("src", "tar")"#] {
        let project = deploying(content);
        project.write(
            "other.stack.hcl",
            "resource \"local_file\" \"other\" {\npath = \"out/other\"\ncontent = \"\"\n}",
        );
        project.run("plan --out plan.bin").succeeded();
        project.write("src/page", "other edition");
        project.run("apply plan.bin").failed_with(&["src/page has changed"]);
        assert_eq!(fs::read_dir(project.folder().join("out")).unwrap().count(), 0);

        project.write("src/page", "first edition");
        project.run("apply plan.bin").succeeded().printed("2 added");
        assert!(String::from_utf8(deployed(&project).unwrap()).unwrap().contains("first edition"));
        project.assert_settled();
    }
}

#[test]
fn an_archive_keeps_the_executable_bit_and_nothing_out_of_bounds() {
    let project = deploying(r#"filearchive("src", "tar.gz")"#);
    let source = project.folder().join("src");
    fs::create_dir(source.join(".git")).unwrap();
    project.write("src/.git/config", "hidden");
    project.write("src/run", "exit");
    fs::set_permissions(source.join("run"), Permissions::from_mode(0o700)).unwrap();
    fs::write(project.home().join("private"), "hidden").unwrap();
    symlink("../../home/private", source.join("outside")).unwrap();
    symlink("page", source.join("inside")).unwrap();
    project.apply().succeeded();

    let listing = Command::new("tar").arg("-tvzf").arg(project.folder().join("out/file")).output().unwrap();
    let listing = String::from_utf8(listing.stdout).unwrap();
    let entries: Vec<_> =
        listing.lines().map(|line| (&line[..10], line.rsplit(' ').next().unwrap())).collect();
    assert_eq!(entries, [("-rw-r--r--", "inside"), ("-rw-r--r--", "page"), ("-rwxr-xr-x", "run")]);

    symlink(".", source.join("again")).unwrap();
    project.run("plan").failed_with(&["a link makes a loop"]);
    project.set_stack(r#"locals { it = fileasset("src/outside") }"#);
    project.run("plan").failed_with(&["outside the project"]);
}

#[test]
fn an_asset_past_the_limit_is_refused_unread() {
    let project = deploying(r#"fileasset("src/image")"#);
    File::create(project.folder().join("src/image")).unwrap().set_len(1 << 40).unwrap();
    project.run("plan").failed_with(&["asset_mib"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_gibibyte_is_deployed_in_under_100_megabytes() {
    const SIZE: u64 = 1 << 30;
    // Compiling the provider takes memory of its own, once.
    deploying(r#"asset("")"#).apply().succeeded();
    let project = deploying(r#"fileasset("src/image")"#);
    File::create(project.folder().join("src/image")).unwrap().set_len(SIZE).unwrap();
    // An unoptimised host on a busy machine copies slowly, and this is about memory.
    let grants = fs::read_to_string(project.folder().join("grants.hcl")).unwrap();
    project.write("grants.hcl", &format!("{grants}\nlimits {{ guest_cpu_seconds = 600 }}"));
    let peak = project.apply().succeeded().peak_bytes.unwrap();
    println!("peak memory: {peak} bytes");
    assert_eq!(fs::metadata(project.folder().join("out/file")).unwrap().len(), SIZE);
    assert!(peak < 100_000_000, "{peak} bytes");
}
