//! A provider that tries whatever a test tells it to, and reports what it saw.
//!
//! Its setting `script` maps the name of a call to a list of steps, such as `{"do": "read", "path": "a"}`.
//! Like a real attacker, it carries on after a step fails.

mod bindings;
mod files;
mod http;
mod script;
mod sockets;
mod steps;

use bindings::cofferdam::provider::types::{Document, Failure, Found, Object, State, Subject};
use bindings::exports::cofferdam::provider::functions;
use bindings::exports::cofferdam::provider::lifecycle::{
    self, Change, Locator, Planned, Presence, SchemaOf, Write,
};
use script::perform;

struct Puppet;

const DESCRIPTION: &str = r#"{"name": "puppet", "version": "0.1.0",
    "resources": ["puppet_thing"], "data_sources": ["puppet_probe"]}"#;

const SCHEMA: &str = r#"{"version": 1,
    "inputs": {"type": "object", "additionalProperties": true},
    "outputs": {"type": "object", "additionalProperties": true}}"#;

impl lifecycle::Guest for Puppet {
    fn describe() -> String {
        perform("describe").json.unwrap_or_else(|| DESCRIPTION.into())
    }

    fn schema(_: SchemaOf) -> Option<String> {
        Some(perform("schema").json.unwrap_or_else(|| SCHEMA.into()))
    }

    fn configure(settings: Document) -> Result<Option<String>, Failure> {
        script::learn(&settings.json);
        perform("configure").outputs().map(|_| None)
    }

    fn check(_: Subject, inputs: Document) -> Result<Document, Vec<Failure>> {
        steps::remember(&inputs.json);
        perform("check").outputs().map(|_| inputs).map_err(|failure| vec![failure])
    }

    fn diff(_: Subject, before: Option<State>, inputs: Document) -> Result<Planned, Failure> {
        let mut report = perform("diff");
        let writes = std::mem::take(&mut report.writes);
        let mut outputs = report.outputs()?;
        let change = match before {
            Some(before) if before.inputs.json == inputs.json => {
                outputs = before.object.outputs;
                Change::Same
            }
            Some(_) => Change::Update(Vec::new()),
            None => Change::Create,
        };
        if !matches!(change, Change::Same) {
            outputs = script::unknown_outputs();
        }
        Ok(Planned { change, delete_first: false, outputs, writes })
    }

    fn foresee_delete(_: Subject, _: State) -> Vec<Write> {
        perform("foresee-delete").writes
    }

    fn read(subject: Subject, locator: Locator) -> Result<Presence, Failure> {
        perform("read").outputs()?;
        Ok(match locator {
            Locator::ByRecord(state) => Presence::Found(Found { state, marker: Some(subject.marker) }),
            _ => Presence::Absent,
        })
    }

    fn reconcile(subject: Subject, _: Option<State>, inputs: Document) -> Result<Object, Failure> {
        steps::remember(&inputs.json);
        Ok(Object { identity: subject.instance_id, outputs: perform("reconcile").outputs()?, notes: None })
    }

    fn delete(_: Subject, _: State) -> Result<(), Failure> {
        perform("delete").outputs().map(drop)
    }
}

impl functions::Guest for Puppet {
    fn invoke(_: String, _: Document) -> Result<Document, Failure> {
        perform("invoke").outputs()
    }
}
