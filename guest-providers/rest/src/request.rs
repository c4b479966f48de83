use std::collections::BTreeMap;

use cofferdam_sdk::{Context, DataSource, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Rest;

/// One request, sent in every plan. A status outside 2xx is an error.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inputs {
    /// A method other than GET or HEAD must be among the grant's `also_reads`.
    #[serde(default = "default_method")]
    method: String,
    /// A path under `base_url`, with or without a query.
    path: String,
    /// Headers, laid over the provider's.
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// A string is sent as it is, and any other value as JSON.
    body: Option<Value>,
}

fn default_method() -> String {
    "GET".into()
}

#[derive(Serialize, JsonSchema)]
pub struct Outputs {
    /// The status code.
    status: u16,
    /// The reply as JSON; text if its content type is `text/plain` and it is not JSON; null if empty.
    response: Value,
}

pub struct RestRequest;

impl DataSource for RestRequest {
    type Provider = Rest;
    type Inputs = Inputs;
    type Outputs = Outputs;

    const NAME: &str = "rest_request";

    fn read(cx: &Context<Rest>, inputs: Inputs) -> Result<Outputs> {
        let url = cx.provider.base.join(&inputs.path).map_err(|failure| failure.at(&["path"]))?;
        let request = cx.provider.request(&inputs.method.to_ascii_uppercase(), &url);
        let mut request =
            inputs.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        if let Some(body) = inputs.body {
            request = request.json(&body)?;
            if let Value::String(text) = body {
                request.body = text.into_bytes();
            }
        }
        let reply = cx.send(request)?.success()?;
        let is_text = reply.header("content-type").is_some_and(|kind| kind.starts_with("text/plain"));
        let response = match reply.json() {
            Ok(json) => json,
            Err(_) if reply.body.is_empty() => Value::Null,
            Err(failure) => str::from_utf8(&reply.body).ok().filter(|_| is_text).ok_or(failure)?.into(),
        };
        Ok(Outputs { status: reply.status, response })
    }
}
