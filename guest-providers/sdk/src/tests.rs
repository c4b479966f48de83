use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::FailureKind::{Rejected, Transient, Uncertain, UnknownInput};
use crate::http::{NoAnswer, Request, Response};
use crate::schema::{immutable, secret, write_only};
use crate::testing::{Harness, with_secret, with_unknown};
use crate::*;

struct Notes;

impl Provider for Notes {
    type Settings = NoSettings;

    const NAME: &str = "notes";
    const VERSION: &str = "1";
    const DESCRIPTION: &str = "";

    fn catalog() -> Catalog<Self> {
        Catalog::default().resource::<Note>()
    }

    fn configure(_: NoSettings) -> Result<Self> {
        Ok(Notes)
    }
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
struct Note {
    #[schemars(transform = immutable)]
    name: String,
    text: Option<String>,
    #[schemars(transform = immutable, transform = write_only)]
    pin: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Outputs {
    #[schemars(transform = secret)]
    token: String,
}

fn object() -> Object<Outputs> {
    Object::new("note", Outputs { token: "t".into() })
}

fn send(cx: &Context<Notes>, method: &str) -> Result<Response> {
    cx.send(Request::new(method, "http://api.test/note"))
}

impl Resource for Note {
    type Provider = Notes;
    type Inputs = Note;
    type Outputs = Outputs;

    const NAME: &str = "notes_note";

    fn read(cx: &Context<Notes>, _: State<Self>) -> Result<Option<Found<Self>>> {
        Self::import(cx, "")
    }

    fn import(cx: &Context<Notes>, _: &str) -> Result<Option<Found<Self>>> {
        send(cx, "GET")?.unless_gone()?.map(|reply| Ok(Found::new(reply.json()?, object()))).transpose()
    }

    fn reconcile(cx: &Context<Notes>, _: Option<State<Self>>, _: Note) -> Result<Object<Outputs>> {
        send(cx, "POST")?.success().map(|_| object())
    }

    fn delete(_: &Context<Notes>, _: State<Self>) -> Result<()> {
        Ok(())
    }
}

fn notes() -> Harness<Notes> {
    Harness::new("notes_note", json!({})).unwrap()
}

fn named() -> Value {
    json!({"name": "a"})
}

#[test]
fn annotations_decide_the_change_and_an_unknown_counts_as_one() {
    let notes = notes();
    let record = notes.answer(201, "").apply(None, named()).unwrap();
    let at = |name| vec![path(&[name])];
    for (inputs, change) in [
        (named().into(), Change::Same),
        (json!({"name": "a", "text": "x"}).into(), Change::Update(at("text"))),
        (with_unknown(named(), &["text"]), Change::Update(at("text"))),
        (json!({"name": "b"}).into(), Change::Replace(at("name"))),
        (with_unknown(named(), &["name"]), Change::Replace(at("name"))),
    ] {
        let planned = notes.plan(Some(&record), inputs).unwrap();
        assert_eq!(planned.outputs.is_unknown(&path(&["token"])), change != Change::Same);
        assert!(planned.outputs.has_secret(&path(&["token"])));
        assert_eq!(planned.change, change);
    }
    assert_eq!(notes.apply(None, with_unknown(named(), &["text"])).unwrap_err().kind, UnknownInput);
}

#[test]
fn a_read_keeps_write_only_inputs_and_secret_marks() {
    let notes = notes();
    let inputs = with_secret(json!({"name": "a", "text": "old", "pin": "1"}), &["text"]);
    let record = notes.answer(201, "").apply(None, inputs).unwrap();
    let now = notes.answer(200, json!({"name": "a", "text": "new"})).refresh(&record).unwrap().unwrap();
    assert_eq!(now.inputs, with_secret(json!({"name": "a", "text": "new", "pin": "1"}), &["text"]));
}

#[test]
fn what_an_import_cannot_read_never_replaces() {
    let notes = notes();
    let found = notes.answer(200, named()).import("a").unwrap().unwrap();
    assert_eq!(found.inputs.field(&["pin"]), Field::Unknown);
    let planned = notes.plan(Some(&found), json!({"name": "a", "pin": "1"})).unwrap();
    assert_eq!(planned.change, Change::Update(vec![path(&["pin"])]));
}

#[test]
fn a_mark_covers_its_parts_and_not_its_neighbours() {
    let mut document = with_secret(json!({"a": {"b": {"c": 1}, "bb": 2}}), &["a", "b"]);
    for (keys, secret) in [(&["a"][..], true), (&["a", "b", "c"], true), (&["a", "bb"], false)] {
        assert_eq!(document.has_secret(&path(keys)), secret, "{keys:?}");
    }
    document.set("a", 1);
    assert!(document.to_wire().secret.is_empty(), "a mark must name a place that exists");
}

#[test]
fn a_failed_post_is_sent_once_and_says_whether_it_may_have_landed() {
    let status = |status| Ok(Response::new(status, ""));
    for (answer, kind) in [
        (status(400), Rejected),
        (status(409), Rejected),
        (status(303), Uncertain),
        (status(500), Uncertain),
        (status(503), Uncertain),
        (Err(NoAnswer::Refused(String::new())), Rejected),
        (Err(NoAnswer::Unreachable(String::new())), Transient),
        (Err(NoAnswer::Interrupted(String::new())), Uncertain),
        (Err(NoAnswer::Lost(String::new())), Uncertain),
    ] {
        let notes = notes();
        notes.script.borrow_mut().answers.push_back(answer.clone());
        assert_eq!(notes.apply(None, named()).unwrap_err().kind, kind, "{answer:?}");
        assert_eq!(notes.sent().len(), 1);
    }
}

#[test]
fn only_404_and_410_mean_gone() {
    let read = |status, body| notes().answer(status, body).import("a").map(|found| found.is_some());
    assert_eq!((read(404, ""), read(410, "")), (Ok(false), Ok(false)));
    for (status, kind) in
        [(200, Rejected), (302, Rejected), (401, Rejected), (403, Rejected), (500, Transient)]
    {
        assert_eq!(read(status, "<html>").unwrap_err().kind, kind, "{status}");
    }
}

#[test]
fn a_busy_server_is_given_the_time_it_asks_for() {
    let notes = notes();
    notes.answer(429, "").answer(503, "").with_header("Retry-After", "7").answer(201, "");
    notes.apply(None, named()).unwrap();
    assert_eq!(notes.script.borrow().pauses, [Duration::from_millis(100), Duration::from_secs(7)]);
    notes.answer(503, "").answer(429, "").with_header("retry-after", "86400");
    assert_eq!(notes.import("a").unwrap_err().kind, Transient);
}

#[test]
fn pauses_double_and_spend_the_budget_exactly() {
    let mut backoff = Backoff::within(Duration::from_secs(1));
    let pauses: Vec<_> = std::iter::from_fn(|| backoff.pause(Duration::ZERO)).collect();
    assert_eq!(pauses, [100, 200, 400, 300].map(Duration::from_millis));
}

#[test]
fn an_error_quotes_a_secret_whole_and_plain_or_not_at_all() {
    let message = |body: &str| Response::new(400, body).success().unwrap_err().message;
    assert!(message(r#"{"error": "open \u0026 sesame"}"#).contains("open & sesame"));
    assert!(!message("<p>open &amp; sesame</p>").contains("open"));
    for length in 370..410 {
        let text = format!("{} open & sesame", "é".repeat(length / 2));
        for message in [message(&text), message(&json!({"error": text}).to_string())] {
            assert_eq!(message.contains("open"), message.contains("open & sesame"), "{message}");
        }
    }
}
