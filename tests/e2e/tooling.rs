//! The commands that need neither state nor a server.

use std::fs;
use std::process::Command;

use crate::harness::{Project, team};

#[test]
fn the_graph_follows_values_through_locals_and_tells_them_from_order() {
    let project = Project::new(
        &[
            team("a", ""),
            "locals { parent = rest_object.a.id }\n".into(),
            team("b", "parent = local.parent"),
            "resource \"random_uuid\" \"c\" {\n count = 2\n depends_on = [rest_object.b]\n}".into(),
        ]
        .concat(),
    );
    let nodes = "  n0[\"random_uuid.c\"]\n  n1[\"rest_object.a\"]\n  n2[\"rest_object.b\"]\n";
    assert_eq!(
        project.run("graph").succeeded().stdout,
        format!("flowchart LR\n{nodes}  n1 --> n2\n  n2 -.-> n0\n")
    );
    project.run("graph --format dot").succeeded().printed("n1 -> n2;").printed("n2 -> n0 [style=dashed];");
    assert_eq!(project.api.take_requests().len(), 0);
}

#[test]
fn a_providers_reference_comes_from_its_schemas() {
    let project = Project::empty();
    project
        .run("provider docs builtin:rest")
        .succeeded()
        .printed("| base_url | string | required |")
        .printed("## Data source rest_request");
    let password = project.run("provider docs builtin:random random_password").succeeded();
    password.printed("| result | string | secret |").never_showed("random_uuid");
    project
        .run("provider docs builtin:random random_pasword")
        .failed_with(&["Did you mean `random_password`?"]);
}

#[test]
fn bash_completes_a_command() {
    let project = Project::empty();
    project.write("complete.bash", &project.run("completions bash").succeeded().stdout);
    let script = "source complete.bash; COMP_WORDS=(cofferdam val); COMP_CWORD=1; _cofferdam cofferdam val cofferdam; echo $COMPREPLY";
    let output = Command::new("bash").args(["-c", script]).current_dir(project.folder()).output().unwrap();
    assert_eq!(output.stdout, b"validate\n");
}

#[test]
fn fmt_rewrites_what_parses_and_check_only_lists_it() {
    let (project, messy, tidy) =
        (Project::empty(), "locals{\na=1 # one\nlong=2\n}", "locals {\n  a    = 1 # one\n  long = 2\n}\n");
    let read = |name: &str| fs::read_to_string(project.folder().join(name)).unwrap();
    fs::create_dir(project.folder().join("inner")).unwrap();
    for name in ["main.stack.hcl", "inner/main.stack.hcl", "other.hcl"] {
        project.write(name, messy);
    }
    let check = project.run("fmt --check");
    assert_eq!(
        (check.status, check.stdout.as_str(), read("main.stack.hcl").as_str()),
        (Some(1), "main.stack.hcl\n", messy)
    );
    project.write("vars.hcl", "a = ");
    project.run("fmt --recursive").failed_with(&["vars.hcl:1"]);
    assert_eq!(
        ["main.stack.hcl", "inner/main.stack.hcl", "other.hcl", "vars.hcl"].map(read),
        [tidy, tidy, messy, "a = "]
    );
    project.write("vars.hcl", "a = 1\n");
    project.run("fmt --check --recursive").succeeded();
}
