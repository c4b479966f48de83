//! Looks at a provider without granting it anything.

use std::sync::Arc;

use cofferdam_gate::{Files, Grants};
use cofferdam_model::{Diagnostic, Diagnostics, Inspection, ProviderSource};

use crate::{Job, Project};

impl Project {
    /// Inspects a source that the stack names, and so only a file that the stack may read.
    pub async fn describe(&self, source: &ProviderSource) -> Result<Inspection, Diagnostics> {
        self.inspect_through(self.files(None)?, source).await
    }

    /// Inspects `builtin:NAME`, or a file anywhere, which the operator has named. Needs no stack.
    pub async fn inspect(&self, source: &str) -> Result<Inspection, Diagnostics> {
        if let Some(name) = source.strip_prefix("builtin:") {
            return self.describe(&ProviderSource::Builtin(name.into())).await;
        }
        let unreadable = |reason: &str| {
            Diagnostic::error(format!("cannot read the provider `{source}`: {reason}"))
                .with_help("Give the path of a .wasm file, or builtin:NAME.")
        };
        let path = std::fs::canonicalize(source).map_err(|error| unreadable(&error.to_string()))?;
        let (folder, name) = (path.parent().zip(path.file_name()).filter(|_| path.is_file()))
            .ok_or_else(|| unreadable("it is not a file"))?;
        let files = Arc::new(Files::open(folder, Vec::new())?);
        self.inspect_through(files, &ProviderSource::File(name.to_string_lossy().into())).await
    }

    async fn inspect_through(
        &self,
        components: Arc<Files>,
        source: &ProviderSource,
    ) -> Result<Inspection, Diagnostics> {
        let sandbox = self.sandbox(Grants::default(), self.files(None)?, components, &Job::default())?;
        Ok(sandbox.inspect(source).await.map_err(Diagnostic::from)?)
    }
}
