//! Independent objects, written three ways: for Cofferdam, for its peers, and as bare requests.

use std::time::Duration;

use example_api::Method;
use serde_json::json;

use super::{BareRequest, Translation, Workload};
use crate::cycle::Phase;

pub const FLAT: Workload = Workload {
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
    replacement: None,
    parent_of: |_| None,
    translation: Some(Translation { peer_stack, requests }),
};

fn peer_stack(size: usize) -> String {
    format!(
        r#"resource "restapi_object" "item" {{
  count                   = {size}
  path                    = "/items"
  data                    = jsonencode({FLAT_BODY})
  ignore_server_additions = true
}}"#
    )
}

const FLAT_BODY: &str = r#"{ id = "item-${count.index}", region = "eu", seats = count.index }"#;

fn requests(size: usize, phase: Phase) -> Vec<Vec<BareRequest>> {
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
        Phase::Replace => {
            vec![to_each(Method::GET), to_each(Method::DELETE), (0..size).map(create).collect()]
        }
        Phase::Destroy => vec![to_each(Method::GET), to_each(Method::DELETE)],
    }
}
