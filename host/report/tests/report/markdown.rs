//! Plans as comments on a pull request.

use cofferdam_model::*;
use cofferdam_report::{PlanView, plan_markdown};
use insta::assert_snapshot;

use crate::fixture::*;

fn comment(steps: Vec<Step>) -> String {
    let text = plan_markdown(&plan_of(steps), &PlanView::default(), 0);
    assert!(text.len() <= 65_536, "{} bytes", text.len());
    text
}

fn many(name: &str, count: usize, action: Action) -> impl Iterator<Item = Step> {
    let inputs = r#"{"name": "é"}"#;
    (0..count).map(move |number| step(&format!("t.{name}[{number}]"), action, inputs, inputs))
}

#[test]
fn a_plan_with_an_error() {
    assert_snapshot!(plan_markdown(&every_kind_of_change(), &PlanView::default(), 1));
}

#[test]
fn a_long_plan_keeps_what_it_destroys_and_counts_the_rest() {
    let replace = Action::Replace(ReplaceOrder::CreateFirst);
    let steps =
        many("a", 2000, Action::Create).chain(many("y", 5, replace)).chain(many("z", 5, Action::Delete));
    let text = comment(steps.collect());
    let created = text.matches("will be created").count();
    assert!(created > 100 && text.contains(&format!("- Create: {} of 2000 left out\n", 2000 - created)));
    assert_eq!(text.matches("will be destroyed").count() + text.matches("must be replaced").count(), 10);
    assert_eq!(text.matches("\n    }\n").count(), created + 10, "every block is whole");
}

#[test]
fn everything_destroyed_is_named_before_anything_is_shown_in_full() {
    let huge = step("t.huge", Action::Delete, &format!(r#"{{"a": "{}"}}"#, "x".repeat(70_000)), "");
    let text = comment([huge].into_iter().chain(many("a", 1500, Action::Delete)).collect());
    assert_eq!(text.matches("will be destroyed").count(), 1501);
    assert!(text.contains(" of 1501 shown without details") && !text.contains("left out"));

    let text = comment(many("a", 5000, Action::Delete).chain(many("b", 1, Action::Create)).collect());
    let left = 5000 - text.matches("will be destroyed").count();
    assert!(
        text.contains(&format!("- Destroy: {left} of 5000 left out\n"))
            && text.contains("Create: 1 of 1 left")
    );
}

#[test]
fn other_people_s_text_stays_inside_a_fence() {
    for length in [3, 4, 5, 9, 300] {
        let text = format!("\n{0}\r{0}\n</details><img src=x> @someone\n{0}", "`".repeat(length));
        let mut create = step("t.a", Action::Create, "", "{}");
        create.address.key = Key::Name(text.as_str().into());
        create.after.as_mut().unwrap().inputs = Value::map([(&*text, Value::from(&*text))]);
        let comment = comment(vec![create]);
        let [before, inside, after] = comment.split("````").collect::<Vec<_>>()[..] else {
            panic!("{comment}")
        };
        assert!(inside.contains("@someone") && !inside.contains('\r'));
        assert!(before.ends_with("**\n\n<details><summary>Create (1)</summary>\n\n"), "{comment}");
        assert_eq!(after, "\n\n</details>\n");
    }
}
