//! Finds mistakes in a stack without state, grants or a server.

use std::sync::Arc;

use cofferdam_model::{Declaration, Diagnostics, Evaluator, ProviderSource, ProviderSpec, Purpose, Value};

use crate::client::schema_of;
use crate::engine::{Engine, Failures, Outcome};
use crate::walk::{Selection, Visitor};

struct Validator(Engine);

impl Engine {
    /// Evaluates everything with outputs unknown, and checks settings and inputs against schemas.
    pub async fn validate(&self, evaluator: &dyn Evaluator) -> Diagnostics {
        self.context.secrets.learn(&evaluator.variables());
        let validator = Arc::new(Validator(self.clone()));
        self.walk(evaluator.start(Purpose::Validate), Selection::Everything, validator).await.errors
    }
}

impl Visitor for Validator {
    type Provider = ProviderSource;

    async fn configure(self: Arc<Self>, spec: ProviderSpec) -> Outcome<ProviderSource> {
        self.0.conform_settings(&spec).await?;
        Ok(spec.source)
    }

    async fn visit(self: Arc<Self>, declaration: &Declaration, source: ProviderSource) -> Outcome<Value> {
        self.0.sketch(declaration, &source).await
    }
}

impl Engine {
    /// What a reference to the instance gives, as far as its schema alone can tell.
    pub(crate) async fn sketch(&self, declaration: &Declaration, source: &ProviderSource) -> Outcome<Value> {
        self.context.secrets.learn(&declaration.inputs);
        let schema = self.context.providers.schema(source, &schema_of(&declaration.address.block)).await?;
        let inputs = schema.inputs.conform(&declaration.inputs).map_err(Failures)?;
        // An input that was left out may yet be filled in by the provider's `check`.
        Ok(schema.inputs.unknown().overlaid(&inputs).overlaid(&schema.outputs.unknown()))
    }
}
