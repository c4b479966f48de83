//! Finds out what became of the writes that an earlier run left open.

use std::sync::Arc;

use cofferdam_model::{
    Change, Contents, Diagnostic, Diagnostics, Failure, Finding, Found, InstanceAddr, Intent, Locator,
    ObjectState, Operation, Presence, Reason, Record, Recovery, Status, Step, Subject, Takeover,
};
use foldhash::HashSet;

use super::Planner;
use super::survey::Seen;
use crate::client::Client;

/// What stands where an open intent's object would.
pub(super) enum Sighting {
    Landed(ObjectState),
    Nothing,
    /// Another object has the name.
    Outrun,
    Unclear,
}

impl Planner {
    pub(super) async fn recover(
        &self,
        subject: &Subject,
        intent: &Intent,
        client: &Client,
    ) -> Result<Seen, Failure> {
        let sighting = self.look_for(subject, intent, client).await?;
        let mut seen = Seen { is_outrun: matches!(sighting, Sighting::Outrun), ..Seen::default() };
        seen.finding = Some(match sighting {
            Sighting::Landed(state) => {
                let contents = Contents { settings: client.spec.settings.clone(), state: state.clone() };
                seen.record = Some(Arc::new(Record::new(intent.header.clone(), Status::Complete, contents)));
                seen.now = Some(state.clone());
                Finding::Landed(Box::new(state))
            }
            Sighting::Unclear => Finding::Undecidable,
            // Even a name that is in use may come free before the write's time is up.
            _ if self.request.speculative || self.engine.context.ambient.now() < intent.expires => {
                Finding::Awaited
            }
            _ => Finding::Closed,
        });
        Ok(seen)
    }

    pub(super) async fn look_for(
        &self,
        subject: &Subject,
        intent: &Intent,
        client: &Client,
    ) -> Result<Sighting, Failure> {
        let Some(intended) = intent.contents.open().filter(|_| !self.request.offline) else {
            return Ok(Sighting::Nothing);
        };
        if client.is_outdated(&subject.address, intended.schema_version).await? {
            return Ok(Sighting::Unclear);
        }
        let Found { state, marker } = match client.read(subject, Locator::Inputs(&intended.inputs)).await? {
            Presence::Found(found) => *found,
            Presence::Undiscoverable => return Ok(Sighting::Unclear),
            Presence::Absent => return Ok(Sighting::Nothing),
        };
        let holder = self.survey.holder(&client.spec.source, &state.object.identity);
        Ok(match marker {
            Some(marker) if marker == subject.marker() => Sighting::Landed(state),
            Some(_) => Sighting::Outrun,
            None if holder.is_some_and(|holder| holder.header.id != subject.id) => Sighting::Outrun,
            None if self.made(intent, &state, client).await? => Sighting::Landed(state),
            None if self.made_by_another(intent, &state, client).await? => Sighting::Outrun,
            None => Sighting::Unclear,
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
        let released: HashSet<_> =
            released.flat_map(|step| step.previous_address.iter().chain([&step.address])).collect();
        let (mut recoveries, mut stopped) = (Vec::new(), Vec::new());
        for (id, intent) in &self.survey.state.intents {
            let Some(Seen { finding: Some(finding), is_outrun, .. }) =
                self.survey.already_seen(*id).map(|seen| &**seen)
            else {
                continue;
            };
            let mut finding = finding.clone();
            let address = &intent.header.address;
            match finding {
                Finding::Awaited if *is_outrun && released.contains(address) => finding = Finding::Closed,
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
