use std::io;
use std::time::Duration;

use serde_json::{Value, json};

use crate::{Action, Api, Connection, Latch, Moment, Options, Reply, StatusCode};

fn start() -> Api {
    Api::start(Options { port: 0, token: Some("right".into()), record: true }).unwrap()
}

#[tokio::main(flavor = "current_thread")]
async fn send_as(api: &Api, token: &str, line: &str, body: &str) -> io::Result<(u16, Value)> {
    let (method, path) = line.split_once(' ').unwrap();
    let mut connection = Connection::open(api.address(), Some(token)).await?;
    let (status, reply) = connection.send(method.parse().unwrap(), path, body).await?;
    Ok((status.as_u16(), serde_json::from_slice(&reply).unwrap_or_default()))
}

fn send(api: &Api, line: &str, body: &str) -> (u16, Value) {
    send_as(api, "right", line, body).unwrap()
}

#[test]
fn an_object_is_created_read_replaced_and_deleted() {
    let api = start();
    let (status, made) = send(&api, "POST /teams", r#"{"id":"a/b","seats":1}"#);
    assert_eq!(status, 201);
    assert!(made["created_at"].is_string());
    assert_eq!(send(&api, "POST /teams", r#"{"id":"a/b"}"#).0, 409);
    assert_eq!(send(&api, "GET /teams", ""), (200, json!([made])));
    let changed = json!({ "id": "a/b", "region": "eu", "created_at": made["created_at"] });
    assert_eq!(send(&api, "PUT /teams/a%2Fb", r#"{"region":"eu"}"#), (200, changed.clone()));
    assert_eq!(send(&api, "GET /teams/a%2Fb", ""), (200, changed));
    assert_eq!(send(&api, "DELETE /teams/a%2Fb", "").0, 204);
    for line in ["GET /teams/a%2Fb", "PUT /teams/a%2Fb", "DELETE /teams/a%2Fb"] {
        assert_eq!(send(&api, line, "{}").0, 404, "{line}");
    }
}

#[test]
fn the_server_picks_an_id_that_is_free() {
    let api = start();
    send(&api, "POST /users", r#"{"id":1}"#);
    assert_eq!(send(&api, "POST /users", "{}").1["id"], 2);
}

#[test]
fn bad_requests_are_recorded_and_change_nothing() {
    let api = start();
    assert_eq!(send_as(&api, "wrong", "POST /teams", "{}").unwrap().0, 401);
    assert_eq!(send(&api, "POST /teams", "[]").0, 400);
    assert_eq!(send(&api, "POST /teams", r#"{"id":null}"#).0, 400);
    assert_eq!(send(&api, "POST /version", "{}").0, 405);
    assert_eq!(api.objects().count(), 0);
    let requests = api.take_requests();
    assert_eq!((requests.len(), requests[0].header("authorization")), (4, Some("Bearer wrong")));
}

#[test]
fn a_hook_interferes_before_or_after_the_effect() {
    for (moment, made) in [(Moment::Before, 0), (Moment::After, 1)] {
        let failure = Action::Reply(Reply::empty(StatusCode::BAD_GATEWAY));
        for (action, status) in [(Action::Drop, None), (failure, Some(502))] {
            let api = start();
            api.set_hook(move |now, _| if now == moment { action.clone() } else { Action::Continue });
            assert_eq!(send_as(&api, "right", "POST /teams", "{}").ok().map(|reply| reply.0), status);
            assert_eq!(api.objects().count(), made);
        }
    }
}

#[test]
fn a_latch_holds_a_request_until_it_opens() {
    let (api, latch) = (start(), Latch::default());
    let hold = Action::Hold(latch.clone());
    api.set_hook(move |_, _| hold.clone());
    std::thread::scope(|scope| {
        scope.spawn(|| send(&api, "POST /teams", "{}"));
        while latch.arrivals() == 0 {
            std::thread::sleep(Duration::from_millis(1));
        }
        let made_while_held = api.objects().count();
        latch.open();
        assert_eq!(made_while_held, 0);
    });
    assert_eq!(api.objects().count(), 1);
}

#[test]
fn a_server_that_is_down_refuses_connections() {
    let mut api = start();
    send(&api, "GET /version", "");
    api.go_down().unwrap();
    let error = send_as(&api, "right", "GET /version", "").unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::ConnectionRefused);
}
