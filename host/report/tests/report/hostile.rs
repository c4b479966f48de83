use std::collections::BTreeMap;
use std::time::Duration;

use cofferdam_model::*;
use cofferdam_report as report;

use crate::fixture::*;

const TEXTS: [&str; 6] = [
    "::error::x",
    "a\n \t::stop-commands::x\n\u{a0}::x",
    "x\r##[error] ##vso[task] #\u{200d}#[group]",
    "\u{1b}]0;title\u{7}\u{9b}2J",
    "a\u{202e}b\u{2066}\u{2028}::x\u{e0041}",
    "\u{85}::x\n",
];

fn renderings(text: &str) -> Vec<String> {
    let address = InstanceAddr { key: Key::Name(text.into()), .."t.a".parse().unwrap() };
    let value = Value::map([(text, Value::list([text.into()]))]);
    let outputs = BTreeMap::from([(text.into(), value.clone())]);
    let mut create = step("t.a", Action::Create, "", "{}");
    (create.address, create.previous_address) = (address.clone(), Some(address.clone()));
    create.takeover = Some(Takeover::Import(text.into()));
    create.after.as_mut().unwrap().inputs = value.clone();
    let mut plan = plan_of(vec![create]);
    plan.deferred = vec![Deferred { scope: Scope::of(&address), reason: DeferReason::AbsentPrereq }];
    plan.recoveries =
        vec![Recovery { address: address.clone(), id: InstanceId(1), finding: Finding::Closed }];
    let mut all = vec![
        report::plan(&plan, &report::PlanView::default()),
        report::wrapped(&report::plan(&plan, &report::PlanView::default()), 20),
        report::plan_markdown(&plan, &report::PlanView::default(), 0),
        report::plan_json(&plan),
        report::Stream::now().plan(&plan),
        report::Stream::now().diagnostic(&Diagnostic::error(text).with_help(text)),
        report::diagnostics(&[Diagnostic::error(text).with_help(format!("{text}\n{text}"))], 80),
        report::value(&text.into(), true),
        report::outputs(&outputs),
        report::outputs_json(&outputs),
        report::record(&record_of(address.clone(), value, text)),
        report::escape(text).into(),
    ];
    let (file, other) = (SourceFile::new(text, text), SourceFile::new("other", text));
    for (start, end) in (0..=text.len()).flat_map(|start| [(start, start), (start, text.len())]) {
        let error = Diagnostic::error(text).at(Place::new(&file, start..end)).with_help(text);
        all.push(report::diagnostics(&[error.with_related(Place::new(&other, 0..start), text)], 0));
    }
    let task = Task { address: address.clone(), activity: Activity::Create };
    let provider = "rest".parse().unwrap();
    let events = [
        Event::TaskStarted(task.clone()),
        Event::TaskFinished { task, elapsed: Duration::ZERO, identity: Some(text.into()) },
        Event::Skipped(address.clone()),
        Event::Log { provider, address: Some(address), level: LogLevel::Progress, message: text.into() },
    ];
    all.extend(events.iter().filter_map(report::event_line));
    all
}

/// Removes colours alone, so that any other escape sequence is still seen.
fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\u{1b}[");
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |text, piece| text + piece.split_once('m').unwrap().1)
}

#[test]
fn hostile_text_stays_text_everywhere() {
    for rendering in TEXTS.into_iter().flat_map(renderings) {
        for line in without_colours(&rendering).split('\n') {
            let is_active = |c: char| c.is_control() || "\u{202e}\u{2066}\u{2028}\u{e0041}".contains(c);
            assert!(!line.contains(is_active) && !line.trim_start().starts_with("::"), "{line:?}");
            assert!(!line.contains("##[") && !line.contains("##vso["), "{line:?}");
        }
    }
}

#[test]
fn escaping_does_not_change_what_json_means() {
    for text in TEXTS {
        assert_eq!(Value::from_json(&report::value_json(&text.into())).unwrap(), text.into());
    }
}
