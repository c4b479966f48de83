//! A loaded component, shared by every provider block with its source.

use std::collections::HashMap;
use std::sync::Arc;

use cofferdam_model::{
    ComponentImport, Description, Failure, Inspection, ProviderAddr, ProviderSource, Schema, SchemaOf,
    did_you_mean,
};
use tokio::sync::{Mutex, OnceCell};
use wasmtime::component::InstancePre;

use crate::bindings::{functions, inventory, lifecycle, migration};
use crate::contract;
use crate::imports::{Host, Scope};
use crate::instance::{Instance, admit, call};
use crate::ledger::Ledger;
use crate::limits::quoted;
use crate::pool::Pool;
use crate::runtime::Runtime;
use crate::verdict::Fault;

/// Room for the names of ten thousand types.
const LONGEST_DESCRIPTION: usize = 1 << 20;

pub(crate) struct Component {
    pub runtime: Arc<Runtime>,
    pub source: ProviderSource,
    pub digest: String,
    size: usize,
    pub linked: InstancePre<Host>,
    pub lifecycle: lifecycle::GuestIndices,
    pub functions: Option<functions::GuestIndices>,
    pub inventory: Option<inventory::GuestIndices>,
    pub migration: Option<migration::GuestIndices>,
    /// Instances that belong to no provider block yet, and have seen nothing of a stack.
    unclaimed: Arc<Pool>,
    ledger: Arc<Ledger>,
    description: OnceCell<Arc<Description>>,
    schemas: Mutex<HashMap<SchemaOf, Result<Arc<Schema>, Failure>>>,
}

impl Component {
    pub fn link(
        runtime: Arc<Runtime>,
        source: ProviderSource,
        digest: String,
        size: usize,
        code: &wasmtime::component::Component,
    ) -> wasmtime::Result<Component> {
        let (imports, exports) = interfaces(code);
        contract::check_interfaces(&imports, &exports)?;
        let linked = runtime.linker.instantiate_pre(code)?;
        let exported = |name| code.get_export_index(None, &*format!("cofferdam:provider/{name}@0.1.0"));
        Ok(Component {
            lifecycle: lifecycle::GuestIndices::new(&linked)?,
            functions: exported("functions").map(|_| functions::GuestIndices::new(&linked)).transpose()?,
            inventory: exported("inventory").map(|_| inventory::GuestIndices::new(&linked)).transpose()?,
            migration: exported("migration").map(|_| migration::GuestIndices::new(&linked)).transpose()?,
            unclaimed: Pool::new(&runtime.memory),
            ledger: runtime.new_ledger(),
            description: OnceCell::new(),
            schemas: Mutex::default(),
            linked,
            runtime,
            source,
            digest,
            size,
        })
    }

    /// An instance that has not been configured, for a provider block to keep.
    pub async fn instance_for(
        &self,
        name: &ProviderAddr,
        ledger: &Arc<Ledger>,
    ) -> Result<Box<Instance>, Failure> {
        match self.unclaimed.take() {
            Some(instance) => Ok(instance),
            None => Instance::new(self, name.clone(), ledger).await,
        }
    }

    /// Until a block claims it, an instance goes by its source.
    async fn instance(&self) -> Result<Box<Instance>, Failure> {
        let name = ProviderAddr { name: self.source.to_string().into(), alias: None };
        admit(&name, &self.ledger)?;
        self.instance_for(&name, &self.ledger).await
    }

    pub async fn inspect(&self) -> Result<Inspection, Failure> {
        let (imports, exports) = interfaces(self.linked.component());
        let import = |name: String| Some(ComponentImport { reach: contract::reach(&name)?, name });
        Ok(Inspection {
            digest: self.digest.clone(),
            size: self.size as u64,
            imports: imports.into_iter().filter_map(import).collect(),
            exports,
            description: Description::clone(&*self.describe().await?),
        })
    }

    pub async fn describe(&self) -> Result<Arc<Description>, Failure> {
        let ask = || async {
            let mut instance = self.instance().await?;
            let reply = call!(instance, Scope::pure("describe", None), lifecycle.call_describe());
            let description = instance.finish(reply, |json, decoder| {
                if json.len() > LONGEST_DESCRIPTION {
                    return Err(Fault::malformed("its description is longer than 1 MiB"));
                }
                decoder.admit_json(&json)?;
                serde_json::from_str(&json).map(Arc::new).map_err(Fault::malformed)
            });
            self.unclaimed.put(instance);
            description
        };
        self.description.get_or_try_init(ask).await.cloned()
    }

    pub async fn schema(&self, of: &SchemaOf) -> Result<Arc<Schema>, Failure> {
        let mut schemas = self.schemas.lock().await;
        if let Some(known) = schemas.get(of) {
            return known.clone();
        }
        let schema = Box::pin(self.ask_for_schema(of)).await;
        schemas.insert(of.clone(), schema.clone());
        schema
    }

    async fn ask_for_schema(&self, of: &SchemaOf) -> Result<Arc<Schema>, Failure> {
        let wanted = match of {
            SchemaOf::Settings => lifecycle::SchemaOf::Settings,
            SchemaOf::Resource(name) => lifecycle::SchemaOf::ResourceType(name.to_string()),
            SchemaOf::DataSource(name) => lifecycle::SchemaOf::DataSource(name.to_string()),
        };
        let mut instance = self.instance().await?;
        let reply = call!(instance, Scope::pure("schema", None), lifecycle.call_schema(&wanted));
        let schema = instance.finish(reply, |json, decoder| {
            decoder.admit_json(json.as_deref().unwrap_or_default())?;
            json.map(|json| Schema::from_json(&json)).transpose().map_err(Fault::malformed)
        });
        self.unclaimed.put(instance);
        match (schema?, of) {
            (Some(schema), _) => Ok(Arc::new(schema)),
            (None, SchemaOf::Settings) => {
                let mut nothing = Schema::default();
                nothing.inputs.closed = true;
                Ok(Arc::new(nothing))
            }
            (None, SchemaOf::Resource(name)) => {
                Err(self.lacks("resource type", name, &self.describe().await?.resources))
            }
            (None, SchemaOf::DataSource(name)) => {
                Err(self.lacks("data source", name, &self.describe().await?.data_sources))
            }
        }
    }

    fn lacks(&self, what: &str, name: &str, offered: &[String]) -> Failure {
        /// More names than this are no help in a message.
        const MOST_LISTED: usize = 12;
        let listed = || {
            (1..=MOST_LISTED)
                .contains(&offered.len())
                .then(|| quoted(&format!("It has `{}`.", offered.join("`, `"))).into_owned())
        };
        Failure::rejected(format!("the provider `{}` has no {what} `{name}`", self.source))
            .with_help(did_you_mean(name, offered.iter().map(String::as_str)).or_else(listed))
    }
}

/// The names of a component's imports and exports.
fn interfaces(code: &wasmtime::component::Component) -> (Vec<String>, Vec<String>) {
    let (kind, engine) = (code.component_type(), code.engine());
    let imports = kind.imports(engine).map(|(name, _)| name.to_owned()).collect();
    (imports, kind.exports(engine).map(|(name, _)| name.to_owned()).collect())
}
