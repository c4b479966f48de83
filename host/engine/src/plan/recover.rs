//! Finds out what became of the writes that an earlier run left open.

use std::sync::Arc;

use cofferdam_model::{
    Change, Contents, Diagnostic, Diagnostics, Failure, Finding, InstanceAddr, Intent, Locator, ObjectState,
    Operation, Presence, Reason, Record, Recovery, Status, Step, Subject, Takeover,
};
use foldhash::HashSet;

use super::Planner;
use super::survey::Seen;
use crate::client::Client;

impl Planner {
    pub(super) async fn recover(
        &self,
        subject: &Subject,
        intent: &Intent,
        client: &Client,
    ) -> Result<Seen, Failure> {
        let finding = self.look_for(subject, intent, client).await?;
        let now = if let Finding::Landed(state) = &finding { Some(ObjectState::clone(state)) } else { None };
        let record = now.clone().map(|state| {
            let contents = Contents { settings: client.spec.settings.clone(), state };
            Arc::new(Record::new(intent.header.clone(), Status::Complete, contents))
        });
        Ok(Seen { record, now, finding: Some(finding), ..Seen::default() })
    }

    /// Looks for the object that an open intent would have produced.
    pub(super) async fn look_for(
        &self,
        subject: &Subject,
        intent: &Intent,
        client: &Client,
    ) -> Result<Finding, Failure> {
        let Some(intended) = intent.contents.open().filter(|_| !self.request.offline) else {
            return Ok(Finding::Awaited);
        };
        if client.is_outdated(&subject.address, intended.schema_version).await? {
            return Ok(Finding::Undecidable);
        }
        // A name that is in use now may come free before the write's time is up.
        let missing = if self.engine.context.ambient.now() < intent.expires {
            Finding::Awaited
        } else {
            Finding::Closed
        };
        let found = match client.read(subject, Locator::Inputs(&intended.inputs)).await? {
            Presence::Found(found) => found,
            Presence::Undiscoverable => return Ok(Finding::Undecidable),
            Presence::Absent => return Ok(missing),
        };
        let holder = self.survey.holder(&client.spec.source, &found.state.object.identity);
        let held = holder.is_some_and(|holder| holder.header.id != subject.id);
        Ok(match &found.marker {
            Some(marker) if *marker == subject.marker() => Finding::Landed(Box::new(found.state)),
            Some(_) => missing,
            None if held => missing,
            None if self.made(intent, &found.state, client).await? => Finding::Landed(Box::new(found.state)),
            None if self.made_by_another(intent, &found.state, client).await? => missing,
            None => Finding::Undecidable,
        })
    }

    /// Whether an object with no marker is what an open intent describes.
    async fn made(&self, intent: &Intent, object: &ObjectState, client: &Client) -> Result<bool, Failure> {
        let Some(intended) = intent.contents.open() else { return Ok(false) };
        let subject = self.subject(&intent.header.address, intent.header.id);
        Ok(client.diff(&subject, Some(object), &intended.inputs).await?.change == Change::Same)
    }

    /// The stack may have been edited between two creates that were both cut off.
    async fn made_by_another(
        &self,
        intent: &Intent,
        object: &ObjectState,
        client: &Client,
    ) -> Result<bool, Failure> {
        let siblings =
            self.survey.generations(&intent.header.address).iter().filter(|id| **id != intent.header.id);
        for sibling in siblings.filter_map(|id| self.survey.state.intents.get(id)) {
            if sibling.operation != Operation::Delete && self.made(sibling, object, client).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The findings about cut-off creates, and an error for each that only the user can settle.
    pub(super) fn recoveries(&self, steps: &[Step]) -> (Vec<Recovery>, Diagnostics) {
        let imports = steps.iter().filter(|step| matches!(step.takeover, Some(Takeover::Import(_))));
        let imported: HashSet<_> = imports.map(|step| &step.address).collect();
        // An object that is let go of must not be found later, and taken for what an intent made.
        let released =
            steps.iter().filter(|step| matches!(step.reason, Some(Reason::Retained | Reason::Removed)));
        let released: Vec<_> = released.collect();
        let (mut recoveries, mut stopped) = (Vec::new(), Vec::new());
        for (id, intent) in &self.survey.state.intents {
            let Some(mut finding) = self.survey.already_seen(*id).and_then(|seen| seen.finding.clone())
            else {
                continue;
            };
            let address = &intent.header.address;
            match finding {
                Finding::Awaited if is_outrun(intent, &released) => finding = Finding::Closed,
                Finding::Undecidable if imported.contains(address) => finding = Finding::Closed,
                Finding::Undecidable if self.is_targeted(address) && !self.is_excluded(address) => {
                    stopped.push(undecidable(address))
                }
                _ => {}
            }
            recoveries.push(Recovery { address: address.clone(), id: *id, finding });
        }
        (recoveries, stopped)
    }
}

fn undecidable(address: &InstanceAddr) -> Diagnostic {
    Diagnostic::error("a create was cut off, and the provider cannot tell whether it made the object")
        .about(address)
        .with_help(format!(
            "It is left alone, so that it is not made twice. Look for the object on the server.\n\
             If it is there, add this block and apply:\n\nimport {{\n  to = {address}\n  id = \"ITS ID\"\n}}\n\n\
             If it is not, run: cofferdam state rm --unfinished '{address}'"
        ))
}

/// Whether an object that the plan leaves behind has the very inputs that an intent describes.
fn is_outrun(intent: &Intent, released: &[&Step]) -> bool {
    let inputs = intent.contents.open().map(|intended| &intended.inputs);
    released.iter().any(|step| {
        step.address == intent.header.address && step.before.as_ref().map(|before| &before.inputs) == inputs
    })
}
