//! Each stage has its own variables and its own state.

use crate::harness::Project;

const STACK: &str = r#"
variable "size" {}
resource "rest_object" "team" {
  path = "/teams"
  body = { id = stack.stage, size = var.size }
}
"#;

#[test]
fn stages_share_a_stack_and_nothing_else() {
    let project = Project::new(STACK);
    project.write("vars.hcl", "size = 1\n");
    project.write("prod.vars.hcl", "size = 9\n");
    for (stage, size) in [("test", 1), ("prod", 9)] {
        project.run(&format!("apply --auto-approve --stage {stage}")).succeeded();
        assert_eq!(project.writes(), [format!("POST /teams {stage}")]);
        assert_eq!(project.api.object("teams", stage).unwrap()["size"], size);
    }
    assert_eq!(project.recorded(), [""; 0]);
    project.run("state export test.json --stage test").succeeded();
    project.run("state import test.json --stage prod").failed_with(&["stage `test`, not `prod`"]);

    project.run("destroy --auto-approve --stage test").succeeded();
    assert_eq!(project.writes(), ["DELETE /teams/test"]);
    project.run("plan --stage prod").succeeded().printed("No changes.");
    project.run("state list --stage ../prod").failed_with(&["not a valid stage name"]);
}
