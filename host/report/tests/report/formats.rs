//! Plans, state and events in Terraform's JSON formats.

use std::sync::Arc;
use std::time::Duration;

use cofferdam_model::*;
use cofferdam_report::{Stream, plan_json, state_json};
use insta::assert_snapshot;

use crate::fixture::*;

/// A line for each entry of the document and each element of its lists, with sorted keys.
fn outline(path: &str, value: &Value) -> String {
    let holds_many = ["", ".values", ".planned_values"].contains(&path) || path.ends_with("root_module");
    match value.data() {
        Data::Map(_) if holds_many => {
            value.entries().map(|(key, part)| outline(&format!("{path}.{key}"), &part)).collect()
        }
        Data::List(items) => items.iter().map(|item| outline(&format!("{path}[]"), item)).collect(),
        _ => format!("{path} {}\n", value.revealed_json()).replace(env!("CARGO_PKG_VERSION"), "VERSION"),
    }
}

#[test]
fn a_plan() {
    assert_snapshot!(outline("", &Value::from_json(&plan_json(&every_kind_of_change())).unwrap()));
}

fn state() -> State {
    let record = |address: &str| record_of(address.parse().unwrap(), json(r#"{"key": "!hunter2"}"#), "here");
    let mut state = State::empty(StateId(1));
    let records = [
        record("module.m.t.a[1]"),
        Record { status: Status::Retired(1), ..record("t.old") },
        Record { status: Status::HalfMade, ..record("t.half") },
        Record { contents: Guarded::Sealed(Arc::from([])), ..record("t.sealed") },
    ];
    state.records = (1..).map(InstanceId).zip(records.map(Arc::new)).collect();
    state.outputs.insert("open".into(), Guarded::Open(json("[1]")));
    state.outputs.insert("partly".into(), Guarded::Open(json(r#"{"a": "!hunter2"}"#)));
    state.outputs.insert("sealed".into(), Guarded::Sealed(Arc::from([])));
    state
}

#[test]
fn a_state() {
    assert_snapshot!(outline("", &Value::from_json(&state_json(&state())).unwrap()));
}

#[test]
fn events() {
    let (stream, elapsed) = (Stream::now(), Duration::from_secs(12));
    let task = Task { address: "t.a".parse().unwrap(), activity: Activity::Create };
    let place = Place::new(&SourceFile::new("main.stack.hcl", "\n  nmae = 1"), 3..7);
    let provider = "rest".parse().unwrap();
    let events = [
        Event::TaskStarted(task.clone()),
        Event::TaskFinished { task: task.clone(), elapsed, identity: Some("7".into()) },
        Event::TaskFailed { task: task.clone(), elapsed },
        Event::Skipped(task.address.clone()),
        Event::Log { provider, address: None, level: LogLevel::Progress, message: "waiting".into() },
        Event::Notice(Diagnostic::error("unknown input").at(place).about(&task.address).with_help("Fix it.")),
        Event::ApplyFinished,
    ];
    let mut lines =
        stream.version() + &stream.plan(&every_kind_of_change()) + &stream.progress(&task, elapsed);
    lines.extend(events.iter().map(|event| stream.event(event)));
    lines += &stream.applied(&Summary { add: 1, ..Summary::default() }, PlanMode::Normal, &state());
    let timeless = lines.lines().map(|line| {
        let event = Value::from_json(line).unwrap();
        assert!(event.get("@timestamp").unwrap().as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
        outline("event", &Value::map(event.entries().filter(|(key, _)| &**key != "@timestamp")))
    });
    assert_snapshot!(timeless.collect::<String>());
}
