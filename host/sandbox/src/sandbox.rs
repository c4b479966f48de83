//! The front door: finds components by their source, and connects provider blocks to them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use cofferdam_gate::Gate;
use cofferdam_model::{
    Diagnostic, Events, Failure, Inspection, Limits, Loader, Provider, ProviderAddr, ProviderSource,
    ProviderSpec, Providers, Schema, SchemaOf,
};
use tokio::sync::OnceCell;

use crate::cache::Cache;
use crate::component::Component;
use crate::connection::Connection;
use crate::finder::Finder;
use crate::ledger::Ledger;
use crate::lock;
use crate::runtime::Runtime;

/// A component embedded in the binary.
#[derive(Clone, Copy)]
pub struct Builtin {
    /// What follows `builtin:` in its source.
    pub name: &'static str,
    pub bytes: &'static [u8],
    /// `sha256:` and the hash of `bytes` in lower-case hex.
    pub digest: &'static str,
}

/// What a [`Sandbox`] is made from.
pub struct SandboxOptions {
    /// Where compiled components are kept. Made on first use; a run works without it, and does so if
    /// it or the key is inside the project.
    pub cache_folder: PathBuf,
    /// The key that authenticates the cache, outside `cache_folder`. Made on first use.
    pub cache_key_file: PathBuf,
    pub limits: Limits,
    pub builtins: &'static [Builtin],
    /// Reads components that are files. See [`COMPILE_COMMAND`](crate::COMPILE_COMMAND).
    pub loader: Arc<dyn Loader>,
    pub gate: Arc<Gate>,
    /// Receives guests' logs.
    pub events: Arc<dyn Events>,
}

/// Runs providers, on a tokio runtime that has its timers and I/O enabled.
pub struct Sandbox {
    finder: Arc<Finder>,
    gate: Arc<Gate>,
    components: Mutex<HashMap<ProviderSource, Arc<Loading>>>,
    /// Kept here, since a block may be connected more than once in a run.
    ledgers: Mutex<HashMap<ProviderAddr, Arc<Ledger>>>,
}

type Loading = OnceCell<Result<Arc<Component>, Failure>>;

impl Sandbox {
    /// Reads no file and loads no component; those wait until they are needed.
    pub fn new(options: SandboxOptions) -> Result<Sandbox, Diagnostic> {
        let SandboxOptions { cache_folder, cache_key_file, limits, builtins, loader, gate, events } = options;
        let runtime = Runtime::new(limits, events, gate.clone())
            .map_err(|error| Diagnostic::error(format!("cannot start the WebAssembly runtime: {error:#}")))?;
        // Whoever writes the checkout could supply both a key and code that it vouches for.
        let is_exposed = gate.is_in_project(&cache_folder)
            || gate.is_in_project(&cache_key_file)
            || cache_key_file.starts_with(&cache_folder);
        let cache = if is_exposed { Cache::unused() } else { Cache::new(cache_folder, cache_key_file) };
        let finder =
            Arc::new(Finder { runtime: Arc::new(runtime), cache, builtins, loader, files: Mutex::default() });
        Ok(Sandbox { finder, gate, components: Mutex::default(), ledgers: Mutex::default() })
    }

    /// What the component says about itself. Needs no grant.
    pub async fn inspect(&self, source: &ProviderSource) -> Result<Inspection, Failure> {
        self.component(source).await?.inspect().await
    }

    async fn component(&self, source: &ProviderSource) -> Result<Arc<Component>, Failure> {
        let loading = lock(&self.components).entry(source.clone()).or_default().clone();
        let load = || async {
            let (finder, owned) = (self.finder.clone(), source.clone());
            (tokio::task::spawn_blocking(move || finder.load(&owned).map(Arc::new)).await)
                .unwrap_or_else(|error| Err(Failure::rejected(format!("cannot load `{source}`: {error}"))))
        };
        loading.get_or_init(load).await.clone()
    }
}

#[async_trait]
impl Providers for Sandbox {
    async fn schema(&self, source: &ProviderSource, of: &SchemaOf) -> Result<Arc<Schema>, Failure> {
        self.component(source).await?.schema(of).await
    }

    async fn connect(&self, spec: &ProviderSpec) -> Result<Arc<dyn Provider>, Failure> {
        let component = self.component(&spec.source).await?;
        // Checks the digest. Until then the component has run only without capabilities.
        let permit = self.gate.permit(&spec.address, &spec.source, &component.digest)?;
        let ledger = lock(&self.ledgers)
            .entry(spec.address.clone())
            .or_insert_with(|| component.runtime.new_ledger())
            .clone();
        Ok(Arc::new(Connection::open(component, permit, ledger, spec).await?))
    }
}
