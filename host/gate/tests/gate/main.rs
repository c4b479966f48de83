//! The gate against loopback servers and temporary folders that each test makes.

mod audit;
mod connections;
mod credentials;
#[cfg(unix)]
mod files;
mod network;
mod properties;
mod readings;
mod requests;
mod server;
#[cfg(unix)]
mod sources;

use std::path::Path;
use std::sync::Arc;

use cofferdam_gate::{Body, Call, Capability, Files, Gate, GateOptions, Grants, Lease, Permit};
use cofferdam_model::{Failure, SourceFile};
use http::Request;
use http_body_util::{BodyExt, Full};

const TOKEN: &str = "write-token-0123456789";
const READ_TOKEN: &str = "read-token-9876543210";
const CALL: Call = Call { name: "call", address: None };
const BEARER: &str = "credential { bearer = env(\"TOKEN\") }";

fn options() -> GateOptions {
    let environment = Arc::new(|name: &str| match name {
        "TOKEN" => Some(format!("{TOKEN}\n").into()),
        "READ_TOKEN" => Some(READ_TOKEN.into()),
        "TWO_LINES" => Some("a\r\nx-admin: 1".into()),
        "EMPTY" => Some("".into()),
        _ => None,
    });
    GateOptions { environment, ..GateOptions::default() }
}

fn grants(folder: &Path, text: &str) -> Grants {
    Grants::read(&text.parse().unwrap(), &SourceFile::new("grants.hcl", text), folder).unwrap()
}

/// Under this gate every name leads to loopback, so that no test can reach another machine.
fn gate_with(folder: &Path, off_limits: &[&Path], text: &str, options: GateOptions) -> Gate {
    let files = Files::open(folder, off_limits.iter().map(Into::into).collect()).unwrap();
    let gate = Gate::new(grants(folder, text), "default", Arc::new(files), options).unwrap();
    gate.resolving_with(Arc::new(|_| Ok(vec![[127, 0, 0, 1].into()])))
}

fn gate(folder: &Path, off_limits: &[&Path], text: &str) -> Gate {
    gate_with(folder, off_limits, text, options())
}

fn grant(blocks: &str) -> String {
    format!("grant \"rest\" {{\nsource = \"builtin:rest\"\n{blocks}\n}}")
}

fn try_rest(gate: &Gate) -> Result<Arc<Permit>, Failure> {
    gate.permit(&"rest".parse().unwrap(), &"builtin:rest".parse().unwrap(), "")
}

fn rest(gate: &Gate) -> Arc<Permit> {
    try_rest(gate).unwrap()
}

fn permit_in(folder: &Path, off_limits: &[&Path], blocks: &str) -> Result<Arc<Permit>, Failure> {
    try_rest(&gate(folder, off_limits, &grant(blocks)))
}

fn http_block(origin: &str, settings: &str) -> String {
    format!("http \"{origin}\" {{\npaths = [\"/teams/**\"]\n{settings}\n}}")
}

fn permit(origin: &str, settings: &str) -> Arc<Permit> {
    permit_in(tempfile::tempdir().unwrap().path(), &[], &http_block(origin, settings)).unwrap()
}

fn lease(permit: &Arc<Permit>, capability: Capability) -> Lease {
    permit.lease(capability, CALL)
}

fn request(method: &str, url: impl AsRef<str>, body: &str) -> Request<Body> {
    let body = Full::from(body.to_owned()).map_err(|never| match never {}).boxed_unsync();
    Request::builder().method(method).uri(url.as_ref()).body(body).unwrap()
}

async fn text(response: http::Response<Body>) -> String {
    String::from_utf8(response.collect().await.unwrap().to_bytes().into()).unwrap()
}
