//! The `random` provider: values that are drawn once and then live in state.

mod dice;
mod drawn;
mod id;
mod integer;
mod password;
#[cfg(test)]
mod tests;
mod uuid;

use cofferdam_sdk::{Catalog, NoSettings, Provider, Result};

use crate::drawn::Drawn;

/// The provider. It has no settings.
pub struct Random;

impl Provider for Random {
    type Settings = NoSettings;

    const NAME: &str = "random";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const DESCRIPTION: &str = env!("CARGO_PKG_DESCRIPTION");

    fn catalog() -> Catalog<Self> {
        Catalog::default()
            .resource::<Drawn<password::Password>>()
            .resource::<Drawn<id::Id>>()
            .resource::<Drawn<uuid::Uuid>>()
            .resource::<Drawn<integer::Integer>>()
    }

    fn configure(_: NoSettings) -> Result<Self> {
        Ok(Random)
    }
}

cofferdam_sdk::export!(Random);
