//! Plans, steps and records to render.

use std::sync::Arc;

use cofferdam_model::*;
use cofferdam_report::PlanView;

pub fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

/// JSON in which `"?"` is unknown and `"!text"` is secret.
pub fn json(text: &str) -> Value {
    fn mark(value: &Value) -> Value {
        match value.as_str() {
            Some("?") => Value::unknown(),
            Some(text) if text.starts_with('!') => Value::from(&text[1..]).secret(),
            _ => value.map_parts(|_, part| mark(part)),
        }
    }
    mark(&Value::from_json(text).unwrap())
}

pub fn object(inputs: Value) -> ObjectState {
    let object = Object { identity: "7".into(), outputs: json(r#"{"id": "7"}"#), notes: None };
    ObjectState { schema_version: 1, inputs, object }
}

/// An empty side is absent.
pub fn step(address: &str, action: Action, before: &str, after: &str) -> Step {
    let (name, source) = ("rest".parse().unwrap(), "builtin:rest".parse().unwrap());
    let is_new = matches!(action, Action::Create | Action::Read | Action::Replace(_));
    let outputs = json(if is_new { r#"{"id": "?"}"# } else { r#"{"id": "7"}"# });
    let provider = Arc::new(ProviderSpec { address: name, source, settings: Value::empty_map() });
    Step {
        before: (!before.is_empty()).then(|| object(json(before))),
        after: (!after.is_empty()).then(|| Foretold { inputs: json(after), outputs }),
        ..Step::new(address.parse().unwrap(), provider, action)
    }
}

pub fn plan_of(steps: Vec<Step>) -> Plan {
    Plan {
        deployment: Arc::new(Deployment { stack: "s".into(), stage: "default".into(), state: StateId(1) }),
        serial: 0,
        request: Request::default(),
        variables: Value::empty_map(),
        recoveries: Vec::new(),
        steps,
        deferred: Vec::new(),
        outputs: Vec::new(),
    }
}

pub fn shown(plan: &Plan) -> String {
    plain(&cofferdam_report::plan(plan, &PlanView::default()))
}

pub fn record_of(address: InstanceAddr, inputs: Value, location: &str) -> Record {
    let (name, source) = ("rest".parse().unwrap(), "builtin:rest".parse().unwrap());
    let header = Header {
        id: InstanceId(1),
        address,
        provider: Arc::new(ProviderRef { address: name, source, location: Some(location.into()) }),
        options: StoredOptions { retain: true, ..StoredOptions::default() },
        edges: Edges::default(),
    };
    Record::new(header, Status::Complete, Contents { settings: Value::empty_map(), state: object(inputs) })
}
