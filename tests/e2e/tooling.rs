//! The commands that only look at a stack or a provider.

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
