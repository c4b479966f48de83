use cofferdam_sdk::FailureKind::{Rejected, Transient, Uncertain};
use cofferdam_sdk::http::NoAnswer;
use cofferdam_sdk::testing::{Harness, Recorded, with_secret, with_unknown};
use cofferdam_sdk::{Change, Field, Write, path};
use serde_json::{Value, json};

use crate::Rest;

fn api() -> Harness<Rest> {
    Harness::new("rest_object", json!({"base_url": "http://API.test:80/"})).unwrap()
}

fn team(body: Value) -> Value {
    json!({"path": "/teams", "body": body, "immutable": ["region"]})
}

fn create(api: &Harness<Rest>, body: Value, reply: Value) -> Recorded {
    api.answer(201, reply).apply(None, team(body)).unwrap()
}

#[test]
fn each_step_is_one_request() {
    let api = api();
    let made = create(&api, json!({"seats": 1}), json!({"id": 9007199254740993_u64, "seats": 1}));
    let read = api.answer(200, r#"{"seats": 1, "at": 2}"#).refresh(&made).unwrap().unwrap();
    assert_eq!(api.plan(Some(&read), team(json!({"seats": 1}))).unwrap().change, Change::Same);
    let updated = api.answer(200, r#"{"seats": 2}"#).apply(Some(&read), team(json!({"seats": 2}))).unwrap();
    let url = "http://api.test/teams/9007199254740993";
    assert_eq!(api.answer(404, "").delete(&updated).unwrap(), [Write::http("DELETE", url)]);
    assert_eq!(
        api.sent(),
        [
            "POST http://api.test/teams".into(),
            format!("GET {url}"),
            format!("PUT {url}"),
            format!("DELETE {url}")
        ]
    );
}

#[test]
fn drift_is_only_what_someone_changed() {
    // A field as sent, as the write gave it back, as it is now, and whether that is drift.
    for (sent, echo, now, drift) in [
        (json!("#FF0000"), json!("ff0000"), json!("ff0000"), false),
        (json!("#FF0000"), json!("ff0000"), json!("00ff00"), true),
        (json!("key"), json!(null), json!(null), false),
        (json!("key"), json!("key"), json!("****"), false),
        (json!("key"), json!("key"), json!("*"), true),
        (json!("key"), json!("key"), json!(null), true),
        (json!([{"a": 1}]), json!([{"a": 1, "at": 1}]), json!([{"a": 1, "at": 2}]), false),
        (json!(["b", "a"]), json!(["a", "b"]), json!(["a", "b"]), false),
        (json!(["b", "a"]), json!(["a", "b"]), json!(["b", "b"]), true),
        (json!({"a": "X", "b": 1}), json!({"a": "x", "b": 1}), json!({"a": "x", "b": 2}), true),
    ] {
        let api = api();
        let made = create(&api, json!({"id": "a", "f": sent}), json!({"id": "a", "f": echo}));
        let now = json!({"id": "a", "f": now});
        let read = api.answer(200, &now).refresh(&made).unwrap().unwrap();
        assert_eq!(read.inputs != made.inputs, drift, "{sent} {echo} {now}");
        assert_eq!(api.answer(200, &now).refresh(&read).unwrap().unwrap().inputs, read.inputs);
    }
}

#[test]
fn only_not_found_means_gone() {
    let api = api();
    let made = create(&api, json!({"id": "a"}), json!({"id": "a"}));
    for status in [404, 410] {
        assert!(api.answer(status, "").refresh(&made).unwrap().is_none());
    }
    for status in [200, 301, 401, 403, 500] {
        let failure = api.answer(status, "<html> ".repeat(9000)).refresh(&made).unwrap_err();
        assert!(failure.message.len() < 700 && failure.kind != Uncertain, "{failure:?}");
    }
    assert!(api.answer(200, "<html>").delete(&made).is_err());
}

#[test]
fn a_failed_create_says_whether_it_may_have_happened() {
    let api = api();
    let kind = || api.apply(None, team(json!({"seats": 1}))).unwrap_err().kind;
    for (status, body, expected) in
        [(409, "", Rejected), (500, "", Uncertain), (200, "<p>", Uncertain), (201, "{}", Uncertain)]
    {
        api.answer(status, body);
        assert_eq!(kind(), expected);
    }
    api.script.borrow_mut().answers.push_back(Err(NoAnswer::Interrupted("closed".into())));
    assert_eq!(kind(), Uncertain);
    api.answer(503, "").with_header("retry-after", "7").answer(429, "").with_header("retry-after", "9999");
    assert_eq!(kind(), Transient);
    assert_eq!(api.script.borrow().pauses, [std::time::Duration::from_secs(7)]);
}

#[test]
fn a_bare_id_is_checkpointed_and_read_back() {
    let api = api();
    api.answer(201, "")
        .with_header("location", "/teams/a%20b")
        .answer(404, "")
        .answer(200, r#"{"seats": 1}"#);
    assert_eq!(api.apply(None, team(json!({"seats": 1}))).unwrap().outputs.json["id"], "a b");
    assert_eq!(api.script.borrow().checkpoints, ["http://api.test/teams/a%20b"]);
}

#[test]
fn a_replacement_deletes_first_when_it_may_collide() {
    let api = api();
    let body = json!({"id": "a", "region": "eu", "seats": 1});
    let made = create(&api, body.clone(), body.clone());
    for (inputs, reason, delete_first) in [
        (team(json!({"id": "a", "region": "us"})).into(), &["body", "region"][..], true),
        (team(json!({"id": "b", "region": "eu"})).into(), &["body", "id"], false),
        (json!({"path": "/other", "body": body}).into(), &["path"], false),
        (with_unknown(team(body.clone()), &["body", "id"]), &["body", "id"], true),
        (with_unknown(team(body.clone()), &["body", "region"]), &["body", "region"], true),
    ] {
        let plan = api.plan(Some(&made), inputs).unwrap();
        assert_eq!((plan.change, plan.delete_first), (Change::Replace(vec![path(reason)]), delete_first));
    }
    let plan = api.plan(Some(&made), with_unknown(team(body), &["body", "seats"])).unwrap();
    assert_eq!(plan.change, Change::Update(vec![path(&["body", "seats"])]));
    assert_eq!(
        (plan.outputs.field(&["id"]).as_str(), plan.outputs.field(&["response"])),
        (Some("a"), Field::Unknown)
    );
}

#[test]
fn lookup_follows_pages_and_refuses_twins() {
    let api = api();
    let user = json!({"path": "/users", "lookup_field": "login", "body": {"login": "ann", "password": "p"}});
    let user = with_secret(user, &["body", "password"]);
    let ann = json!({"id": 2, "login": "ann"});
    api.answer(200, "[]").with_header("link", r#"</users?page=0>; rel="prev", </users?page=2>; rel="next""#);
    let found = api
        .answer(200, json!({"users": [ann], "total": 1}))
        .answer(200, &ann)
        .find(user.clone())
        .unwrap()
        .unwrap();
    assert_eq!(api.sent()[1], "GET http://api.test/users?page=2");
    let plan = api.plan(Some(&found), user.clone()).unwrap();
    assert_eq!((plan.change, plan.delete_first), (Change::Same, true));
    let twins = api.answer(200, json!([ann, {"id": 3, "login": "ann"}])).find(user);
    assert!(twins.unwrap_err().message.contains("both have"));
}

#[test]
fn an_import_is_not_replaced_for_a_hidden_field() {
    let api = api();
    let found = api.answer(200, r#"{"id": "a", "at": 1}"#).import("/teams/a").unwrap().unwrap();
    let plan = api.plan(Some(&found), team(json!({"id": "a", "region": "eu"}))).unwrap();
    assert!(matches!(plan.change, Change::Update(_)));
}

#[test]
fn a_rewritten_secret_stays_secret() {
    let inputs = with_secret(team(json!({"id": "a", "pin": "abc"})), &["body", "pin"]);
    let made = api().answer(201, r#"{"id": "a", "pin": "ABC"}"#).apply(None, inputs).unwrap();
    assert_eq!(made.outputs.secret, [path(&["response", "pin"])].into());
}

#[test]
fn an_id_that_names_something_else_fails_the_plan() {
    for id in [json!(".."), json!(""), json!(1.5)] {
        assert_eq!(api().plan(None, team(json!({"id": id}))).unwrap_err().path, Some(path(&["body", "id"])));
    }
}

#[test]
fn a_request_gives_its_reply_or_an_error() {
    let get = |status| api().answer(status, "[1]").data("rest_request", json!({"path": "/version"}));
    assert_eq!(get(200).unwrap(), json!({"status": 200, "response": [1]}));
    assert_eq!(get(404).unwrap_err().message, "GET http://api.test/version answered 404: [1]");
}

fn change(before: &Recorded, inputs: Value) -> Change {
    api().plan(Some(before), inputs).unwrap().change
}

#[test]
fn an_object_found_by_inputs_may_lack_only_secrets() {
    let inputs = team(json!({"id": "a", "key": "k"}));
    let find = |inputs| api().answer(200, json!({"id": "a"})).find(inputs).unwrap().unwrap();
    assert_ne!(change(&find(inputs.clone().into()), inputs.clone()), Change::Same);
    assert_eq!(change(&find(with_secret(inputs.clone(), &["body", "key"])), inputs), Change::Same);
}

#[test]
fn an_import_that_has_every_field_needs_no_write() {
    let api = api();
    let found = api.answer(200, json!({"id": "a/b", "n": 1, "added": 2})).import("/teams/a%2Fb");
    let (found, inputs) = (found.unwrap().unwrap(), json!({"path": "/teams", "body": {"id": "a/b", "n": 1}}));
    assert_eq!(change(&found, inputs.clone()), Change::Same);
    let unknown = with_unknown(inputs, &["body", "later"]);
    assert_ne!(api.plan(Some(&found), unknown).unwrap().change, Change::Same);
    api.apply(Some(&found), json!({"path": "/teams", "body": {"n": 1}, "immutable": ["n"]})).unwrap();
    assert_eq!(api.sent(), ["GET http://api.test/teams/a%2Fb"]);
}

#[test]
fn a_secret_id_that_the_server_overrules_is_not_quoted() {
    let inputs = with_secret(team(json!({"id": "Secret"})), &["body", "id"]);
    let failure = api().answer(201, json!({"id": "secret"})).apply(None, inputs).unwrap_err();
    assert!(!failure.message.contains("ecret"), "{}", failure.message);
}
