//! From a source to a linked component.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cofferdam_model::{Failure, Limits, Loader, ProviderSource, did_you_mean};
use sha2::{Digest, Sha256};

use crate::cache::Cache;
use crate::compiler::Compiled;
use crate::component::Component;
use crate::limits::{Exceeded, quoted, size};
use crate::runtime::Runtime;
use crate::{Builtin, contract, lock};

pub(crate) struct Finder {
    pub runtime: Arc<Runtime>,
    pub cache: Cache,
    pub builtins: &'static [Builtin],
    pub loader: Arc<dyn Loader>,
    /// Locked while a file loads, so that a stack with many cannot multiply the limits on one.
    pub files: Mutex<Spent>,
}

/// What loading files has cost so far.
#[derive(Default)]
pub(crate) struct Spent {
    time: Duration,
    code: usize,
}

impl Finder {
    pub fn load(&self, source: &ProviderSource) -> Result<Component, Failure> {
        let component = match source {
            ProviderSource::Builtin(name) => self.load_builtin(source, self.builtin(name)?),
            ProviderSource::File(path) => {
                let mut spent = lock(&self.files);
                let (file, started) = (self.read(path)?, Instant::now());
                let component = self.load_file(source, &file, &mut spent);
                spent.time += started.elapsed();
                component
            }
        };
        component.map_err(|error| match error.downcast_ref::<Exceeded>() {
            Some(exceeded) => exceeded.failure(format_args!("cannot load the provider `{source}`")),
            None => {
                let reason = format!("{error:#}");
                let help =
                    "A provider is built for wasm32-wasip2 and exports `cofferdam:provider/lifecycle@0.1`.";
                Failure::rejected(format!("`{source}` is not a provider component: {}", quoted(&reason)))
                    .with_help(help.to_owned())
            }
        })
    }

    fn load_builtin(&self, source: &ProviderSource, builtin: &Builtin) -> wasmtime::Result<Component> {
        let (engine, &Builtin { bytes, digest, .. }) = (&self.runtime.engine, builtin);
        let code = self.cache.load(engine, digest, || Compiled::here(engine, bytes))?;
        Component::link(self.runtime.clone(), source.clone(), digest.to_owned(), bytes.len(), &code)
    }

    fn load_file(
        &self,
        source: &ProviderSource,
        file: &[u8],
        spent: &mut Spent,
    ) -> wasmtime::Result<Component> {
        let Runtime { engine, limits, .. } = &*self.runtime;
        contract::check_header(file)?;
        if spent.time > limits.plan_time {
            let what = format!("loading the stack's providers has taken more than {:?}", limits.plan_time);
            return Err(Exceeded::new("plan_seconds", what).into());
        }
        let digest = format!("sha256:{}", hex::encode(Sha256::digest(file)));
        let code = self.cache.load(engine, &digest, || Compiled::in_child(file, limits))?;
        let image = code.image_range();
        spent.code += image.end.addr() - image.start.addr();
        if spent.code > limits.total_memory {
            let what =
                format!("the code of the stack's providers is larger than {}", size(limits.total_memory));
            return Err(Exceeded::new("total_memory_mib", what).into());
        }
        Component::link(self.runtime.clone(), source.clone(), digest, file.len(), &code)
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, Failure> {
        self.loader.read(Path::new(path), self.runtime.limits.component).map_err(|error| {
            let help =
                (error.kind() == ErrorKind::FileTooLarge).then(|| Limits::how_to_raise("component_mib"));
            Failure::rejected(format!("cannot read the provider `{path}`: {error}")).with_help(help)
        })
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
