//! Reads the objects that generated configuration is written from.

use std::sync::Arc;

use cofferdam_model::{
    Deployment, Diagnostic, Diagnostics, Evaluator, Failure, Imported, InstanceAddr, Locator, ProviderAddr,
    Request, State, Value,
};
use futures_util::future::join_all;

use super::{Configured, Planner};
use crate::engine::Engine;
use crate::instance::nothing_to_import;

impl Engine {
    /// Takes each import's address, provider and id.
    pub async fn read_imports(
        &self,
        evaluator: &dyn Evaluator,
        state: &State,
        deployment: Arc<Deployment>,
        imports: Vec<(InstanceAddr, ProviderAddr, Value)>,
    ) -> Result<Vec<Imported>, Diagnostics> {
        let planner = Planner::new(self, evaluator, state, deployment, Request::default())?;
        let providers = planner.configure_providers(evaluator).await?;
        let reads = imports
            .iter()
            .map(|(address, provider, id)| planner.read_import(address, provider, id, &providers));
        let (mut imported, mut errors) = (Vec::new(), Vec::new());
        for (result, (address, provider, _)) in join_all(reads).await.into_iter().zip(imports.clone()) {
            match result {
                Ok(inputs) => imported.push(Imported {
                    address,
                    provider,
                    inputs: self.context.secrets.conceal(&inputs),
                }),
                Err(failure) => errors.push(Diagnostic::from(failure).about(&address)),
            }
        }
        if errors.is_empty() { Ok(imported) } else { Err(errors) }
    }
}

impl Planner {
    /// The inputs that would produce the object, without those that are at their default.
    async fn read_import(
        &self,
        address: &InstanceAddr,
        provider: &ProviderAddr,
        id: &Value,
        providers: &Configured,
    ) -> Result<Value, Failure> {
        self.engine.context.secrets.learn(id);
        let (Some(Some(client)), Some(id)) = (providers.get(provider), id.as_str()) else {
            return Err(Failure::rejected(
                "it cannot be read until its id and its provider's settings are known",
            ));
        };
        let subject = self.subject(address, self.engine.context.ambient.new_id());
        let found = client
            .read(&subject, Locator::ImportId(id))
            .await?
            .found()
            .ok_or_else(|| nothing_to_import(id))?;
        let schema = client.schema(address).await?;
        let is_default = |name: &str, value: &Value| {
            value.is_null()
                || schema
                    .inputs
                    .properties
                    .get(name)
                    .is_some_and(|shape| shape.default.as_ref() == Some(value))
        };
        Ok(Value::map(found.state.inputs.entries().filter(|(name, value)| !is_default(name, value))))
    }
}
