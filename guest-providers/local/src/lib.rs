//! The `local` provider: files in granted folders.

mod disk;
mod file;
mod place;
#[cfg(test)]
mod tests;

use cofferdam_sdk::{Catalog, Need, NoSettings, Provider, Result};

/// The provider. It has no settings.
pub struct Local;

impl Provider for Local {
    type Settings = NoSettings;

    const NAME: &str = "local";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const DESCRIPTION: &str = env!("CARGO_PKG_DESCRIPTION");
    const NEEDS: &[Need] =
        &[Need::Dir { path: None, write: true, reason: "to read and write the stack's files" }];

    fn catalog() -> Catalog<Self> {
        Catalog::default().resource::<file::LocalFile>().data_source::<file::ReadFile>()
    }

    fn configure(_: NoSettings) -> Result<Self> {
        Ok(Local)
    }
}

cofferdam_sdk::export!(Local);
