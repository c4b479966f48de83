use cofferdam_model::DeferReason::{self, *};

use super::stack;
use crate::fakes::{Deployment, Run};

fn deferred(run: &Run) -> Vec<(String, DeferReason)> {
    let name = |scope: &cofferdam_model::Scope| scope.to_string().replace("t_thing.", "");
    run.plans[0].deferred.iter().map(|deferred| (name(&deferred.scope), deferred.reason)).collect()
}

#[test]
fn unknown_keys_take_a_second_round() {
    let text =
        stack("A:\nB: for_each = toset([A.id])\nC: loose = values(B)[0].id\noutput \"c\" { value = C.id }");
    let mut deployment = Deployment::new();
    let run = deployment.apply(&text);
    assert_eq!(run.succeeded().wrote("cA cB[id-1] cC").plans.len(), 2);
    assert_eq!(deferred(&run), [("B".into(), InstanceCountUnknown), ("C".into(), DeferredPrereq)]);
    assert_eq!(deployment.state.output_values()["c"], "id-3".into());
    deployment.assert_settled(&text);
}

#[test]
fn a_provider_with_unknown_settings_is_not_called_with_defaults() {
    let text = stack("A:\nprovider \"t\" {;alias = \"inner\";server = A.id;}\nB: provider = t.inner");
    let mut deployment = Deployment::new();
    let run = deployment.apply(&text);
    assert_eq!(deferred(run.succeeded().wrote("cA cB")), [("B".into(), ProviderConfigUnknown)]);
    deployment.cloud.edit("B", |thing| assert_eq!(thing.server, "id-1"));
    deployment.destroy(&text).succeeded().wrote("dB dA");
}

#[test]
fn a_provider_can_defer_for_an_unknown_input_or_a_missing_prerequisite() {
    let run = Deployment::new().apply(&stack("A: name = \"a\"\nB: kind = A.id\nC: needs = \"a\""));
    run.succeeded().wrote("cA cB|cC");
    assert_eq!(deferred(&run), [("B".into(), ResourceConfigUnknown), ("C".into(), AbsentPrereq)]);
}

#[test]
fn nothing_is_deleted_while_a_deferred_block_may_want_it() {
    let mut deployment = Deployment::of(&stack("A: name = \"a\""));
    let text = stack("X:\nB: for_each = toset([X.id]); name = \"a\"; lifecycle.adopt = true");
    let run = deployment.apply(&text);
    assert_eq!(run.succeeded().wrote("cX").plans[0].summary().destroy, 0);
    assert_eq!(deployment.cloud.labels(), ["A", "X"]);
}

#[test]
fn a_condemned_dependent_that_is_deferred_is_deleted_now_and_made_later() {
    let text = stack("A: name = \"a\"; fixed = 1\nB: for_each = toset([A.id]); fixed = each.key");
    Deployment::of(&text).apply(&text.replace("= 1", "= 2")).succeeded().wrote("dB[id-1] dA cA' cB[id-3]");
}

#[test]
fn a_data_source_waits_for_what_is_about_to_change() {
    let text = stack(
        "A: name = \"a\"\ndata \"t_thing\" \"a\" {;name = \"a\";depends_on = [A];}\nB: loose = data.t_thing.a.id",
    );
    let mut deployment = Deployment::new();
    assert_eq!(deployment.apply(&text).succeeded().wrote("cA cB").plans.len(), 1);
    deployment.assert_settled(&text);
    deployment.destroy(&text).succeeded().wrote("dB dA");
}
