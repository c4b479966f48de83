//! Plans the deletion of objects that carry this state's marker and have no record.

use std::sync::Arc;

use cofferdam_model::{
    Action, BlockAddr, Diagnostic, Diagnostics, Evaluator, Failure, InstanceAddr, Key, Mode, ModulePath,
    Reason, Step,
};
use foldhash::HashSet;

use super::{Draft, Planner};
use crate::client::Client;

impl Planner {
    pub(super) async fn draft_sweep(
        self: &Arc<Self>,
        evaluator: &dyn Evaluator,
    ) -> Result<Draft, Diagnostics> {
        let mut draft = Draft::default();
        for client in self.configure_providers(evaluator).await?.into_values().flatten() {
            draft.steps.extend(self.unrecorded(&client).await.map_err(Diagnostic::from)?);
        }
        // Two aliases may list the same server.
        let mut listed = HashSet::default();
        draft.steps.retain(|step| listed.insert(step.id));
        Ok(draft)
    }

    async fn unrecorded(&self, client: &Client) -> Result<Vec<Step>, Failure> {
        let (state, mut steps) = (&self.survey.state, Vec::new());
        for (type_name, found) in client.enumerate().await? {
            let Some(id) = found.marker.as_deref().and_then(|marker| state.id.owner_of(marker)) else {
                continue;
            };
            let known = state.records.contains_key(&id)
                || state.intents.contains_key(&id)
                || state.released.contains(&id);
            if known || self.survey.holder(&client.spec.source, &found.state.object.identity).is_some() {
                continue;
            }
            let block = BlockAddr {
                module: ModulePath::root(),
                mode: Mode::Managed,
                type_name,
                name: "unrecorded".into(),
            };
            let address = InstanceAddr { block: Arc::new(block), key: Key::Name(id.to_string().into()) };
            if address.to_string().parse::<InstanceAddr>().is_err() {
                return Err(client.broke_contract("`enumerate` named a type that no stack can write"));
            }
            let before = client.state(&address, &found.state.inputs, &found.state.object).await?;
            let subject = self.subject(&address, id);
            self.require_grants(client, &subject, &client.provider.foresee_delete(&subject, &before).await?)?;
            let step = Step::new(address, client.spec.clone(), Action::Delete);
            steps.push(Step { id: Some(id), reason: Some(Reason::Unrecorded), before: Some(before), ..step });
        }
        Ok(steps)
    }
}
