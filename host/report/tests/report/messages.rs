use std::collections::BTreeMap;
use std::time::Duration;

use cofferdam_model::*;
use cofferdam_report as report;
use insta::assert_snapshot;

use crate::fixture::*;

#[test]
fn diagnostics_show_their_source() {
    let file = SourceFile::new("main.stack.hcl", "resource \"t\" \"a\" {\n  nmae = 1\n}\n");
    let long = SourceFile::new("long.hcl", format!("{}oops{}", "é".repeat(50_000), "y".repeat(100_000)));
    let list = [
        Diagnostic::warning("a warning").with_help("Add this:\n\n  grant \"rest\" {}"),
        Diagnostic::error("unknown input `nmae`")
            .at(Place::new(&file, 21..25))
            .about(&"t.a".parse().unwrap())
            .with_related(Place::new(&long, 100_000..100_004), "declared here")
            .with_help("Did you mean `name`?"),
    ];
    assert_snapshot!(plain(&report::diagnostics(&list, 80)));
}

#[test]
fn thousands_of_diagnostics_are_counted() {
    let mut list = vec![Diagnostic::warning("w")];
    list.extend(vec![Diagnostic::error("e"); 5000]);
    assert!(report::diagnostics(&list, 80).ends_with("Not shown: 4980 more errors, 1 more warning.\n\n"));
}

#[test]
fn outputs_and_records() {
    let value = json(r#"{"list": ["${a}\n\"", "::1", {"k": 1.5}], "none": null, "token": "!hunter2"}"#);
    let outputs: BTreeMap<_, _> = value.entries().collect();
    let record = record_of("t.a".parse().unwrap(), value.clone(), "http://api.test");
    assert_snapshot!(
        [report::outputs(&outputs), report::record(&record), report::outputs_json(&outputs)].join("\n")
    );
    assert!(
        report::value(&value, true).contains("hunter2") && !report::value(&value, false).contains("hunter2")
    );
}

#[test]
fn progress() {
    let task = |activity| Task { address: "t.a".parse().unwrap(), activity };
    let log = |level| Event::Log {
        provider: "rest".parse().unwrap(),
        address: None,
        level,
        message: "hi\n".into(),
    };
    let events = [
        Event::TaskStarted(task(Activity::Create)),
        Event::TaskFinished {
            task: task(Activity::Create),
            elapsed: Duration::ZERO,
            identity: Some("7".into()),
        },
        Event::TaskFailed { task: task(Activity::DeleteRetired), elapsed: Duration::from_secs(61) },
        log(LogLevel::Debug),
        log(LogLevel::Warning),
        Event::Notice(Diagnostic::note("made a key").with_help("Back it up.")),
    ];
    let summary = Summary { add: 1, destroy: 2, ..Summary::default() };
    let ends = [PlanMode::Normal, PlanMode::Destroy, PlanMode::Sweep, PlanMode::RefreshOnly]
        .map(|mode| report::applied(&summary, mode));
    assert_snapshot!(plain(
        &events.iter().filter_map(report::event_line).chain(ends).collect::<Vec<_>>().join("\n")
    ));
}
