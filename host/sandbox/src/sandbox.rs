//! The front door: finds components by their source, and connects provider blocks to them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use cofferdam_gate::Gate;
use cofferdam_model::{
    Diagnostic, Events, Failure, Limits, Loader, Provider, ProviderSource, ProviderSpec, Providers, Schema,
    SchemaOf, did_you_mean,
};
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use crate::cache::Cache;
use crate::component::Component;
use crate::connection::Connection;
use crate::runtime::Runtime;
use crate::{Description, lock};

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
    /// Where compiled components are kept. Made on first use; a run works without it.
    pub cache_folder: PathBuf,
    /// The key that authenticates the cache, outside `cache_folder`. Made on first use.
    pub cache_key_file: PathBuf,
    pub limits: Limits,
    pub builtins: &'static [Builtin],
    /// Reads components that are files.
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
}

type Loading = OnceCell<Result<Arc<Component>, Failure>>;

struct Finder {
    runtime: Arc<Runtime>,
    cache: Cache,
    builtins: &'static [Builtin],
    loader: Arc<dyn Loader>,
}

impl Sandbox {
    /// Reads no file and loads no component; those wait until they are needed.
    pub fn new(options: SandboxOptions) -> Result<Sandbox, Diagnostic> {
        let SandboxOptions { cache_folder, cache_key_file, limits, builtins, loader, gate, events } = options;
        let runtime = Runtime::new(limits, events)
            .map_err(|error| Diagnostic::error(format!("cannot start the WebAssembly runtime: {error:#}")))?;
        let cache = Cache::new(cache_folder, cache_key_file);
        let finder = Arc::new(Finder { runtime: Arc::new(runtime), cache, builtins, loader });
        Ok(Sandbox { finder, gate, components: Mutex::default() })
    }

    /// What the component says about itself. Needs no grant.
    pub async fn describe(&self, source: &ProviderSource) -> Result<Arc<Description>, Failure> {
        self.component(source).await?.describe().await
    }

    async fn component(&self, source: &ProviderSource) -> Result<Arc<Component>, Failure> {
        let loading = lock(&self.components).entry(source.clone()).or_default().clone();
        let load = || async {
            let (finder, owned) = (self.finder.clone(), source.clone());
            (tokio::task::spawn_blocking(move || finder.load(owned).map(Arc::new)).await)
                .unwrap_or_else(|error| Err(Failure::rejected(format!("cannot load `{source}`: {error}"))))
        };
        loading.get_or_init(load).await.clone()
    }
}

impl Finder {
    fn load(&self, source: ProviderSource) -> Result<Component, Failure> {
        let file;
        let (bytes, digest) = match &source {
            ProviderSource::Builtin(name) => {
                let builtin = self.builtin(name)?;
                (builtin.bytes, builtin.digest.to_owned())
            }
            ProviderSource::File(path) => {
                file = (self.loader.read(Path::new(&**path), self.runtime.limits.component)).map_err(
                    |error| Failure::rejected(format!("cannot read the provider `{path}`: {error}")),
                )?;
                (&file[..], format!("sha256:{}", hex::encode(Sha256::digest(&file))))
            }
        };
        let code = self.cache.load(&self.runtime.engine, &digest, bytes);
        code.and_then(|code| Component::link(self.runtime.clone(), source.clone(), digest, &code)).map_err(
            |error| {
                Failure::rejected(format!("`{source}` is not a provider component: {error:#}")).with_help(
                    "A provider is built for wasm32-wasip2 and exports `cofferdam:provider/lifecycle@0.1`."
                        .to_owned(),
                )
            },
        )
    }

    fn builtin(&self, name: &str) -> Result<&Builtin, Failure> {
        self.builtins.iter().find(|builtin| builtin.name == name).ok_or_else(|| {
            let names: Vec<_> = self.builtins.iter().map(|builtin| builtin.name).collect();
            let help = did_you_mean(name, names.iter().copied()).unwrap_or_else(|| {
                format!(
                    "The built-in providers are {}. Any other needs a `provider` block with a `source`.",
                    names.join(", ")
                )
            });
            Failure::rejected(format!("there is no built-in provider `{name}`")).with_help(help)
        })
    }
}

#[async_trait]
impl Providers for Sandbox {
    async fn schema(&self, source: &ProviderSource, of: &SchemaOf) -> Result<Arc<Schema>, Failure> {
        self.component(source).await?.schema(of).await
    }

    async fn connect(&self, spec: &ProviderSpec) -> Result<Arc<dyn Provider>, Failure> {
        let component = self.component(&spec.source).await?;
        let permit = self.gate.permit(&spec.address, &spec.source, &component.digest)?;
        Ok(Arc::new(Connection::open(component, permit, spec).await?))
    }
}
