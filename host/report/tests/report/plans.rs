use cofferdam_model::*;
use cofferdam_report::PlanView;
use insta::assert_snapshot;

use crate::fixture::*;

const NAMED: &str = r#"{"name": "a", "size": 1}"#;

#[test]
fn every_action() {
    let replace = |order| step("t.replace", Action::Replace(order), NAMED, r#"{"name": "b", "size": 1}"#);
    let created = r#"{"body": {"a b": [1, {}], "key": "!hunter2", "url": "?"}, "unset": null}"#;
    assert_snapshot!(shown(&plan_of(vec![
        step("t.create[0]", Action::Create, "", created),
        Step {
            reason: Some(Reason::ArgumentsUnknown),
            ..step("data.t.read", Action::Read, "", r#"{"q": "?"}"#)
        },
        Step { replace_paths: vec![Path::key("name")], ..replace(ReplaceOrder::DeleteFirst) },
        Step { reason: Some(Reason::Requested), ..replace(ReplaceOrder::CreateFirst) },
        Step { retired: true, ..step("t.old", Action::Delete, NAMED, "") },
        Step { reason: Some(Reason::Retained), ..step("t.kept", Action::Forget, NAMED, "") },
        Step { previous_address: "t.from".parse().ok(), ..step("t.to", Action::Save, NAMED, NAMED) },
        Step { takeover: Some(Takeover::Import("7".into())), ..step("t.found", Action::Save, NAMED, NAMED) },
        step("t.sealed", Action::NotCompared, "", ""),
        step("t.same", Action::Same, NAMED, NAMED),
    ])));
}

#[test]
fn nested_differences() {
    let before = r#"{"list": [1, 2, 3, 4, 5], "rules": [{"name": "web", "port": 80, "tcp": true}],
        "shape": {"a": 1}, "emptied": [1], "map": {"gone": 1, "same": 2, "nulled": 3}, "later": [1]}"#;
    let after = r#"{"list": [1, 9, 2, 3, 5], "rules": [{"name": "web", "port": 443, "tcp": true}],
        "shape": "flat", "emptied": [], "map": {"new": 1, "same": 2, "nulled": null}, "later": "?"}"#;
    let mut step = step("t.a", Action::Replace(ReplaceOrder::CreateFirst), before, after);
    let port = Path::key("rules").join(PathStep::Index(0)).join(PathStep::Key("port".into()));
    step.replace_paths = vec![port, Path::key("map"), Path::key("shape")];
    let tags = |tags: [&str; 2]| Value::map([("tags", Value::set(tags.map(Value::from)))]);
    step.before.as_mut().unwrap().object.outputs = tags(["a", "b"]);
    step.after.as_mut().unwrap().outputs = tags(["b", "c"]);
    assert_snapshot!(shown(&plan_of(vec![step])));
}

#[test]
fn drift_recoveries_deferrals_and_outputs() {
    let drifted = |step| Step { drifted_from: Some(json(NAMED)), ..step };
    let mut plan = plan_of(vec![
        drifted(step("t.edited", Action::Update, r#"{"name": "a", "size": 2}"#, NAMED)),
        drifted(step("t.gone", Action::Create, "", NAMED)),
    ]);
    let address = "t.late".parse().unwrap();
    plan.recoveries = vec![Recovery { address, id: InstanceId(1), finding: Finding::Awaited }];
    plan.deferred =
        vec![Deferred { scope: "t.many".parse().unwrap(), reason: DeferReason::InstanceCountUnknown }];
    plan.outputs = [("new", "", "\"?\""), ("old", "1", ""), ("same", "1", "1"), ("token", "\"x\"", "\"!x\"")]
        .map(|(name, before, after)| {
            let [before, after] = [before, after].map(|side| (!side.is_empty()).then(|| json(side)));
            OutputChange { name: name.into(), before, after }
        })
        .into();
    assert_snapshot!(shown(&plan));
}

#[test]
fn views_and_the_empty_plan() {
    let render = |plan: &Plan, view| plain(&cofferdam_report::plan(plan, &view));
    let same = plan_of(vec![step("t.a", Action::Same, NAMED, NAMED)]);
    assert_eq!(shown(&same), "No changes. Your infrastructure matches the stack.\n");
    assert!(render(&same, PlanView { unchanged: true, ..PlanView::default() }).contains("size = 1"));
    let create = plan_of(vec![step("t.a", Action::Create, "", NAMED)]);
    let summary = render(&create, PlanView { summary_only: true, ..PlanView::default() });
    assert_eq!(summary, "Plan: 1 to add, 0 to change, 0 to destroy.\n");
}

#[test]
fn everything_with_every_option() {
    let view = PlanView { unchanged: true, replacement_steps: true, variables: true, summary_only: false };
    assert_snapshot!(plain(&cofferdam_report::plan(&every_kind_of_change(), &view)));
}

#[test]
fn refresh_and_sweep_plans() {
    let found = r#"{"name": "a", "size": 2}"#;
    let mut refresh = plan_of(vec![
        Step { drifted_from: Some(json(NAMED)), ..step("t.edited", Action::Save, found, found) },
        Step { drifted_from: Some(json(NAMED)), ..step("t.gone", Action::Forget, "", "") },
    ]);
    let stray = Step { reason: Some(Reason::Unrecorded), ..step("t.stray", Action::Delete, NAMED, "") };
    let mut sweep = plan_of(vec![stray]);
    (refresh.request.mode, sweep.request.mode) = (PlanMode::RefreshOnly, PlanMode::Sweep);
    assert_snapshot!(shown(&refresh) + "\n" + &shown(&sweep));
}

#[test]
fn a_narrow_terminal() {
    let inputs =
        format!(r#"{{"url": "https://example.com/{}", "wide": "{}"}}"#, "a".repeat(50), "漢".repeat(20));
    let plan = plan_of(vec![step("module.network.t.a_long_name", Action::Create, "", &inputs)]);
    let styled = cofferdam_report::plan(&plan, &PlanView::default());
    assert_snapshot!(plain(&cofferdam_report::wrapped(&styled, 40)));
    assert_eq!(cofferdam_report::wrapped(&styled, 200), styled);
}

fn in_every_format(plan: &Plan) -> String {
    let markdown = cofferdam_report::plan_markdown(plan, &PlanView::default(), 0);
    shown(plan) + &markdown + &cofferdam_report::plan_json(plan) + &cofferdam_report::Stream::now().plan(plan)
}

#[test]
fn the_keys_and_lines_of_a_secret_are_hidden_in_every_format() {
    let mut replace = step("t.a", Action::Replace(ReplaceOrder::CreateFirst), "{}", "{}");
    let inputs = |value: &str| {
        let texts = [format!("hunter2\n{value}\n"), format!(r#"{{"hunter2": {value}}}"#)];
        let map = json(&format!(r#"{{"hunter2": {value}, "hunter2-later": "?"}}"#));
        Value::map([
            ("map", map.secret()),
            ("texts", Value::list(texts.map(|text| Value::from(text).secret()))),
        ])
    };
    replace.after.as_mut().unwrap().inputs = inputs("2");
    replace.replace_paths = vec![Path::key("map").join(PathStep::Key("hunter2".into()))];
    replace.takeover = Some(Takeover::Import(json(r#""!hunter2""#)));
    let mut plan = plan_of(vec![replace]);
    plan.variables = inputs("1");
    plan.outputs = vec![OutputChange { name: "o".into(), before: None, after: Some(inputs("2")) }];
    let view = PlanView { variables: true, ..PlanView::default() };
    let text = in_every_format(&plan) + &cofferdam_report::plan(&plan, &view);
    assert!(!text.contains("hunter2") && text.contains(r#""replace_paths":[["map"]]"#), "{text}");
}

#[test]
fn what_is_secret_on_either_side_is_hidden_on_both() {
    for (one, other) in [
        (r#"{"a": "hunter2"}"#, r#"{"a": "!other"}"#),
        (r#"{"a": {"b": "hunter2"}}"#, r#"{"a": "!other"}"#),
        (r#"{"a": ["hunter2"]}"#, r#"{"a": [1, 2, "!hunter2"]}"#),
        (r#"{"a": ["hunter2", 1, 2]}"#, r#"{"a": ["!other", 3, 4, "x"]}"#),
        (r#"{"a": "x hunter2"}"#, r#"{"b": "!hunter2"}"#),
    ] {
        for (before, after) in [(one, other), (other, one)] {
            let mut update = step("t.a", Action::Update, before, after);
            update.drifted_from = Some(json(one));
            let mut plan = plan_of(vec![update]);
            plan.outputs =
                vec![OutputChange { name: "o".into(), before: Some(json(before)), after: Some(json(after)) }];
            let text = in_every_format(&plan);
            assert!(!text.contains("hunter2") && !text.contains("other") && text.contains(HIDDEN), "{text}");
        }
    }
    let mut whole = step("t.a", Action::Update, r#"{"a": "hunter2"}"#, r#"{"a": "other"}"#);
    whole.drifted_from = Some(json(r#"{"a": "older"}"#));
    whole.after.as_mut().unwrap().inputs = json(r#"{"a": "other"}"#).secret();
    let text = in_every_format(&plan_of(vec![whole]));
    assert!(["hunter2", "other", "older"].iter().all(|secret| !text.contains(secret)), "{text}");
}
