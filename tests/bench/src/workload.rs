//! The stacks to time. Each is written three ways: for Cofferdam, for its peers, and as bare requests.

use std::time::Duration;

use example_api::Method;
use serde_json::json;

use crate::cycle::Phase;

/// A shape of stack, at any size. A stack of size N makes N objects.
pub struct Workload {
    pub name: &'static str,
    /// How long the server waits before each answer.
    pub latency: Duration,
    /// Cofferdam's resource blocks.
    pub stack: fn(usize) -> String,
    /// The same for OpenTofu and Terraform.
    pub peer_stack: fn(usize) -> String,
    /// The requests that Cofferdam sends, in batches. Those of a batch do not wait for each other.
    pub requests: fn(usize, Phase) -> Vec<Vec<BareRequest>>,
}

/// A method, a path and a body.
pub type BareRequest = (Method, String, String);

pub const WORKLOADS: &[Workload] =
    &[FLAT, Workload { name: "flat-20ms", latency: Duration::from_millis(20), ..FLAT }];

const FLAT: Workload = Workload {
    name: "flat",
    latency: Duration::ZERO,
    stack: |size| {
        format!(
            r#"resource "rest_object" "item" {{
  count = {size}
  path  = "/items"
  body  = {FLAT_BODY}
}}"#
        )
    },
    peer_stack: |size| {
        format!(
            r#"resource "restapi_object" "item" {{
  count                   = {size}
  path                    = "/items"
  data                    = jsonencode({FLAT_BODY})
  ignore_server_additions = true
}}"#
        )
    },
    requests: flat_requests,
};

const FLAT_BODY: &str = r#"{ id = "item-${count.index}", region = "eu", seats = count.index }"#;

fn flat_requests(size: usize, phase: Phase) -> Vec<Vec<BareRequest>> {
    let to_each = |method: Method| {
        (0..size).map(|index| (method.clone(), format!("/items/item-{index}"), String::new())).collect()
    };
    let create = |index| {
        let body = json!({ "id": format!("item-{index}"), "region": "eu", "seats": index });
        (Method::POST, "/items".to_owned(), body.to_string())
    };
    match phase {
        Phase::Create => vec![to_each(Method::GET), (0..size).map(create).collect()],
        Phase::Plan => vec![to_each(Method::GET)],
        Phase::Destroy => vec![to_each(Method::GET), to_each(Method::DELETE)],
    }
}
