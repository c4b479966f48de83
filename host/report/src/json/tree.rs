//! Resources by module, as in `planned_values` and in Terraform's view of state.

use std::collections::BTreeMap;
use std::sync::Arc;

use cofferdam_model::{InstanceAddr, Key, Mode, ModulePath, ModuleStep, State, Status, Value};
use serde::{Serialize, Serializer};

use super::values::{Known, Mask, Output};
use crate::plan::sides::hand_down;

/// The fields that say which instance this is.
#[derive(Serialize)]
pub(super) struct Naming {
    address: String,
    mode: &'static str,
    #[serde(rename = "type")]
    type_name: Arc<str>,
    name: Arc<str>,
    #[serde(skip_serializing_if = "serde_json::Value::is_null")]
    index: serde_json::Value,
}

impl Naming {
    pub fn of(address: &InstanceAddr) -> Self {
        Naming {
            address: address.to_string(),
            mode: if address.block.mode == Mode::Data { "data" } else { "managed" },
            type_name: address.block.type_name.clone(),
            name: address.block.name.clone(),
            index: index(&address.key),
        }
    }
}

pub(super) fn index(key: &Key) -> serde_json::Value {
    match key {
        Key::Single => serde_json::Value::Null,
        Key::Index(index) => (*index).into(),
        Key::Name(name) => (**name).into(),
    }
}

#[derive(Serialize)]
pub(super) struct Resource {
    #[serde(flatten)]
    naming: Naming,
    provider_name: String,
    schema_version: u32,
    values: Known<Value>,
    sensitive_values: Mask<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed_key: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    tainted: bool,
}

#[derive(Default, Serialize)]
pub(super) struct Module {
    #[serde(skip_serializing_if = "String::is_empty")]
    address: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resources: Vec<Resource>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty", serialize_with = "as_list")]
    child_modules: BTreeMap<ModuleStep, Module>,
}

fn as_list<S: Serializer>(modules: &BTreeMap<ModuleStep, Module>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(modules.values())
}

impl Module {
    pub fn add(
        &mut self,
        address: &InstanceAddr,
        provider: String,
        version: u32,
        values: Value,
    ) -> &mut Resource {
        let (steps, mut module) = (address.block.module.steps(), self);
        for (depth, step) in steps.iter().enumerate() {
            module = module.child_modules.entry(step.clone()).or_insert_with(|| Module {
                address: steps[..=depth].iter().cloned().collect::<ModulePath>().to_string(),
                ..Module::default()
            });
        }
        module.resources.push(Resource {
            naming: Naming::of(address),
            provider_name: provider,
            schema_version: version,
            values: Known(values.clone()),
            sensitive_values: Mask::secret(values),
            deposed_key: None,
            tainted: false,
        });
        module.resources.last_mut().expect("one was just added")
    }
}

#[derive(Default, Serialize)]
pub(super) struct Values {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub outputs: BTreeMap<Arc<str>, Output>,
    pub root_module: Module,
}

/// State as Terraform's `show -json` gives it, but with secrets withheld. Ends in a newline.
pub fn state_json(state: &State) -> String {
    #[derive(Serialize)]
    struct Document {
        format_version: &'static str,
        terraform_version: &'static str,
        values: Values,
    }
    let outputs = state.output_values().into_iter().map(|(name, value)| (name, Output::of(&value)));
    let mut values = Values { outputs: outputs.collect(), ..Values::default() };
    let mut records: Vec<_> = state.records.values().collect();
    records.sort_by_key(|record| (&record.header.address, record.is_retired()));
    for record in records {
        let (header, open) = (&record.header, record.contents.open().map(|contents| &contents.state));
        let attributes = open.map_or_else(|| Value::null().secret(), |state| hand_down(state.attributes()));
        let (provider, version) =
            (header.provider.source.to_string(), open.map_or(0, |open| open.schema_version));
        let resource = values.root_module.add(&header.address, provider, version, attributes);
        resource.deposed_key = record.is_retired().then(|| header.id.to_string());
        resource.tainted = record.status == Status::HalfMade;
    }
    super::line(&Document { format_version: "1.0", terraform_version: super::VERSION, values })
}
