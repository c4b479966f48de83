//! The audit log, and offline runs.

use std::io;
use std::sync::Mutex;

use cofferdam_gate::Capability::{Read, Write};
use cofferdam_gate::SendError;
use serde_json::{Value, json};
use tokio::join;

use crate::server::{OK, Server, soon};
use crate::*;

#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<u8>>>);

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Log {
    pub fn options(&self) -> GateOptions {
        GateOptions { audit: Some(Box::new(self.clone())), ..options() }
    }

    pub fn text(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).unwrap()
    }

    /// These keys of each line.
    pub fn columns(&self, keys: &str) -> Value {
        let lines = self.text();
        let lines = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines
            .map(|line| keys.split(' ').map(|key| line.get(key).expect(key).clone()).collect::<Value>())
            .collect()
    }
}

#[tokio::test]
async fn every_decision_is_logged_without_secrets() {
    let (server, log, folder) = (Server::start().await, Log::default(), tempfile::tempdir().unwrap());
    let options = log.options();
    options.secrets.learn(&cofferdam_model::Value::from("hunter22").secret());
    let named = format!("http://api.test:{}", server.port);
    let blocks =
        format!("{}\n{}\ndir \"out\" {{}}", http_block(&server.origin, BEARER), http_block(&named, ""));
    let permit = rest(&gate_with(folder.path(), &[], &grant(&blocks), options));
    let lease =
        permit.lease(Write, Call { name: "reconcile", address: Some("rest_object.a".parse().unwrap()) });
    let post = request("POST", server.teams() + "/hunter22?key=in-query", "in-body");
    join!(async { text(lease.send(post).await.unwrap()).await }, async {
        server.accept().await.answer("in-body", OK).await
    });
    for url in [format!("http://u:in-userinfo@127.0.0.1:{}/admin", server.port), format!("{named}/teams")] {
        assert_eq!(soon(lease.send(request("GET", url, ""))).await.unwrap_err(), SendError::Refused);
    }
    permit.mounts(Read, &CALL).unwrap();
    let (origin, hidden) = (&server.origin, "/teams/(sensitive value)");
    let expected = json!([
        [1, "sending", "POST", origin, hidden, "allowed", null, 0],
        [1, "done", "POST", origin, hidden, "allowed", 200, 2],
        [2, "done", "GET", origin, "/admin", "refused", null, 0],
        [3, "done", "GET", named, "/teams", "refused", null, 0],
        [4, "sending", "READ", null, "out", "allowed", null, 0],
        [4, "done", "READ", null, "out", "allowed", null, 0],
    ]);
    assert_eq!(log.columns("id phase method origin path verdict status bytes"), expected);
    assert_eq!(
        log.columns("provider digest resource call reason")[1],
        json!(["rest", "builtin:rest", "rest_object.a", "reconcile", null])
    );
    assert_eq!(log.columns("reason")[3][0], "the name leads to the private address 127.0.0.1");
    assert!(log.columns("time")[0][0].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    lease.send(request("GET", format!("{origin}/{TOKEN}"), "")).await.unwrap_err();
    assert!(!log.text().contains("in-") && !log.text().contains(TOKEN));
}

#[tokio::test]
async fn a_write_is_in_the_log_before_it_arrives_and_when_it_is_cut_off() {
    let (server, log, folder) = (Server::start().await, Log::default(), tempfile::tempdir().unwrap());
    let gate = gate_with(folder.path(), &[], &grant(&http_block(&server.origin, "")), log.options());
    let lease = lease(&rest(&gate), Write);
    let first = async {
        let mut peer = server.accept().await;
        peer.answer("\r\n\r\n", OK).await;
        peer
    };
    let mut peer = join!(lease.send(request("GET", server.teams(), "")), first).1;
    let _sending = tokio::spawn(lease.send(request("PUT", server.teams(), "{}")));
    peer.read_to("{}").await;
    assert_eq!(log.columns("phase method")[2], json!(["sending", "PUT"]));
    lease.finish();
    assert_eq!(log.columns("phase status reason")[3], json!(["done", null, "it was cancelled"]));
}

#[tokio::test]
async fn nothing_leaves_or_is_made_if_the_log_is_full() {
    let (server, folder) = (Server::start().await, tempfile::tempdir().unwrap());
    let options = GateOptions { audit: Some(Box::new(io::Cursor::new([0; 8]))), ..options() };
    let blocks = http_block(&server.origin, "") + "\ndir \"out\" { write = true }";
    let permit = rest(&gate_with(folder.path(), &[], &grant(&blocks), options));
    let lease = lease(&permit, Write);
    assert_eq!(soon(lease.send(request("PUT", server.teams(), "{}"))).await.unwrap_err(), SendError::Refused);
    assert!(lease.finish().problem.unwrap().message.contains("the audit log cannot be written"));
    server.assert_no_new_connection().await;
    assert!(permit.mounts(Write, &CALL).is_err() && !folder.path().join("out").exists());
}

#[tokio::test]
async fn an_offline_gate_sends_nothing_and_reads_no_credential() {
    let (server, folder) = (Server::start().await, tempfile::tempdir().unwrap());
    let options =
        GateOptions { offline: true, environment: Arc::new(|name| panic!("read {name}")), ..options() };
    let gate = gate_with(folder.path(), &[], &grant(&http_block(&server.origin, BEARER)), options);
    let lease = lease(&rest(&gate), Read);
    assert_eq!(soon(lease.send(request("GET", server.teams(), ""))).await.unwrap_err(), SendError::Refused);
    assert!(lease.finish().problem.unwrap().message.ends_with("this run is offline"));
    server.assert_no_new_connection().await;
}
