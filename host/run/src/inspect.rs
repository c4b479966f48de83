//! Looks at a provider without granting it anything.

use std::sync::Arc;

use cofferdam_gate::{Files, Grants};
use cofferdam_model::{Diagnostic, Inspection, Manual, ProviderSource, Providers, SchemaOf};
use cofferdam_sandbox::Sandbox;

use crate::{Job, Project};

impl Project {
    /// Inspects a source that the stack names, and so only a file that the stack may read.
    pub async fn describe(&self, source: &ProviderSource) -> Result<Inspection, Diagnostic> {
        Ok(self.ungranted_sandbox(self.files(None)?)?.inspect(source).await?)
    }

    /// Inspects `builtin:NAME`, or a file anywhere, which the operator has named. Needs no stack.
    pub async fn inspect(&self, source: &str) -> Result<Inspection, Diagnostic> {
        let (sandbox, source) = self.named_provider(source)?;
        Ok(sandbox.inspect(&source).await?)
    }

    /// The schemas of such a provider: all of them, or those of one type.
    pub async fn manual(&self, source: &str, only: Option<&str>) -> Result<Manual, Diagnostic> {
        let (sandbox, source) = self.named_provider(source)?;
        let description = sandbox.inspect(&source).await?.description;
        let is_wanted = |name: &&String| only.is_none_or(|only| only == *name);
        let resources = description
            .resources
            .iter()
            .filter(is_wanted)
            .map(|name| SchemaOf::Resource(name.as_str().into()));
        let data = description
            .data_sources
            .iter()
            .filter(is_wanted)
            .map(|name| SchemaOf::DataSource(name.as_str().into()));
        let mut schemas = Vec::new();
        for of in only.is_none().then_some(SchemaOf::Settings).into_iter().chain(resources).chain(data) {
            let schema = sandbox.schema(&source, &of).await?;
            schemas.push((of, schema));
        }
        if let Some(only) = only.filter(|_| schemas.is_empty()) {
            let types = description.resources.iter().chain(&description.data_sources).map(String::as_str);
            return Err(Diagnostic::error(format!("{source} has no type `{only}`")).suggesting(only, types));
        }
        Ok(Manual { description, schemas })
    }

    fn named_provider(&self, source: &str) -> Result<(Sandbox, ProviderSource), Diagnostic> {
        if let Some(name) = source.strip_prefix("builtin:") {
            return Ok((self.ungranted_sandbox(self.files(None)?)?, ProviderSource::Builtin(name.into())));
        }
        let unreadable = |reason: &str| {
            Diagnostic::error(format!("cannot read the provider `{source}`: {reason}"))
                .with_help("Give the path of a .wasm file, or builtin:NAME.")
        };
        let path = std::fs::canonicalize(source).map_err(|error| unreadable(&error.to_string()))?;
        let (folder, name) = (path.parent().zip(path.file_name()).filter(|_| path.is_file()))
            .ok_or_else(|| unreadable("it is not a file"))?;
        let files = Arc::new(Files::open(folder, Vec::new())?);
        Ok((self.ungranted_sandbox(files)?, ProviderSource::File(name.to_string_lossy().into())))
    }

    fn ungranted_sandbox(&self, components: Arc<Files>) -> Result<Sandbox, Diagnostic> {
        self.sandbox(Grants::default(), self.files(None)?, components, &Job::default())
    }
}
