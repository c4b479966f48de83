//! Works out what a stack's providers would have to be granted, without granting anything.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use cofferdam_model::{
    Declaration, Deployment, Diagnostics, Evaluator, Mode, ProviderAddr, ProviderSpec, Purpose, Subject,
    Value, Write,
};

use crate::client::Client;
use crate::engine::{Engine, Outcome, locked};
use crate::walk::{Selection, Visitor};

/// One provider as the stack uses it.
pub struct Needs {
    pub spec: ProviderSpec,
    /// Unless its settings are unknown, or it holds a secret.
    pub location: Option<String>,
    /// What creating its resources would write, as far as their inputs are known.
    pub writes: Vec<Write>,
}

struct Surveyor {
    engine: Engine,
    deployment: Arc<Deployment>,
    writes: Mutex<BTreeMap<ProviderAddr, Vec<Write>>>,
}

impl Engine {
    pub async fn needs(
        &self,
        evaluator: &dyn Evaluator,
        deployment: Arc<Deployment>,
    ) -> Result<Vec<Needs>, Diagnostics> {
        let surveyor = Arc::new(Surveyor { engine: self.clone(), deployment, writes: Mutex::default() });
        let walked = self
            .walk(evaluator.start(Purpose::Validate), Selection::Everything, surveyor.clone())
            .await
            .checked()?;
        let needs = |(spec, client): (ProviderSpec, Option<Arc<Client>>)| Needs {
            location: client.and_then(|client| {
                client.reference.location.clone().filter(|shown| Some(&**shown) == client.provider.location())
            }),
            writes: locked(&surveyor.writes).remove(&spec.address).unwrap_or_default(),
            spec,
        };
        Ok(walked.providers.into_values().map(needs).collect())
    }
}

impl Visitor for Surveyor {
    type Provider = (ProviderSpec, Option<Arc<Client>>);

    async fn configure(self: Arc<Self>, spec: ProviderSpec) -> Outcome<Self::Provider> {
        let client = self.engine.connect_if_known(&spec).await?;
        Ok((spec, client))
    }

    async fn visit(
        self: Arc<Self>,
        declaration: &Declaration,
        (spec, client): Self::Provider,
    ) -> Outcome<Value> {
        let address = declaration.address.clone();
        if let Some(client) = client.filter(|_| address.block.mode == Mode::Managed) {
            let subject = Subject {
                deployment: self.deployment.clone(),
                address,
                id: self.engine.context.ambient.new_id(),
            };
            // A provider may well object to having no grant yet. The first plan shows real mistakes.
            if let Ok(inputs) = client.check(&subject, &declaration.inputs).await
                && let Ok(planned) = client.diff(&subject, None, &inputs).await
            {
                locked(&self.writes).entry(spec.address).or_default().extend(planned.writes);
            }
        }
        self.engine.sketch(declaration, &spec.source).await
    }
}
