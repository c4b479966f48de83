//! Validations, preconditions and postconditions.

use crate::harness::{Project, team};

#[test]
fn an_invalid_variable_stops_the_apply_with_every_message_and_no_secret() {
    let variable = r#"variable "word" {
      sensitive = true
      validation {
        condition     = length(var.word) > 12
        error_message = "${upper(var.word)} is too short."
      }
      validation {
        condition     = strcontains(var.word, "-")
        error_message = "It needs a dash."
      }
    }"#;
    let project = Project::new(&(team("core", "") + variable));
    for target in ["", "--target rest_object.core"] {
        (project.run(&format!("apply --auto-approve --var word=hunter22 {target}")))
            .failed_with(&["`var.word` is not valid", "made from a secret", "It needs a dash."])
            .never_showed("HUNTER22");
    }
    project.assert_no_writes();
    project.run("apply --auto-approve --var word=long-enough-by-far").succeeded();
}

#[test]
fn a_failed_postcondition_records_the_object_and_stops_its_dependents() {
    let checked = r#"resource "rest_object" "core" {
      path = "/teams"
      body = { id = "core" }
      lifecycle {
        postcondition {
          condition     = self.response.id == "other"
          error_message = "It is ${self.response.id}."
        }
      }
    }
    "#;
    let text = checked.to_owned() + &team("later", "parent = rest_object.core.id");
    let project = Project::new(&text);
    project.run("validate").succeeded();
    project.apply().failed_with(&["rest_object.core", "a postcondition failed: It is core."]);
    assert_eq!(project.writes(), ["POST /teams core"]);
    assert_eq!(project.recorded(), ["rest_object.core"]);

    project.set_stack(&text.replace("other", "core"));
    project.apply().succeeded();
    assert_eq!(project.writes(), ["POST /teams later"]);
    project.assert_settled();
}
