//! The `rest` provider: objects in JSON APIs.

mod drift;
mod inputs;
mod lookup;
mod object;
mod planning;
mod request;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use cofferdam_sdk::http::{BaseUrl, Request};
use cofferdam_sdk::{Catalog, Need, Provider, Result};
use schemars::JsonSchema;
use serde::Deserialize;

/// Where the API is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The URL that every path is under, such as `https://api.example.com/v1`.
    base_url: String,
    /// Headers for every request. Put credentials in the grant instead.
    #[serde(default)]
    headers: BTreeMap<String, String>,
}

/// The provider, configured for one API.
pub struct Rest {
    base: BaseUrl,
    headers: BTreeMap<String, String>,
}

impl Provider for Rest {
    type Settings = Settings;

    const NAME: &str = "rest";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const DESCRIPTION: &str = env!("CARGO_PKG_DESCRIPTION");
    const NEEDS: &[Need] = &[Need::Http {
        origin: None,
        paths: &["/**"],
        methods: &[],
        reason: "to reach the API at `base_url`",
    }];

    fn catalog() -> Catalog<Self> {
        Catalog::default().resource::<object::RestObject>().data_source::<request::RestRequest>()
    }

    fn configure(settings: Settings) -> Result<Self> {
        let base = BaseUrl::parse(&settings.base_url).map_err(|failure| failure.at(&["base_url"]))?;
        Ok(Rest { base, headers: settings.headers })
    }

    fn location(&self) -> Option<String> {
        Some(self.base.as_str().into())
    }
}

impl Rest {
    fn request(&self, method: &str, url: &str) -> Request {
        self.headers
            .iter()
            .fold(Request::new(method, url), |request, (name, value)| request.header(name, value))
    }
}

cofferdam_sdk::export!(Rest);
