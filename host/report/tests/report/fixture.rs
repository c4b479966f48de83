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

pub fn every_kind_of_change() -> Plan {
    let (a, b) = (r#"{"name": "a"}"#, r#"{"name": "b"}"#);
    let replace = |address, order| step(address, Action::Replace(order), a, b);
    let created = r#"{"body": {"key": "!hunter2", "list": [1, "?", {"url": "?"}]}}"#;
    let mut upload = step("t.upload", Action::Update, "{}", "{}");
    let asset = |digit: &str| {
        let asset = Asset { sha256: digit.repeat(64).into(), size: 3, content: None };
        Value::map([("content", Value::from(Data::Asset(Arc::new(asset))))])
    };
    (upload.before.as_mut().unwrap().inputs, upload.after.as_mut().unwrap().inputs) =
        (asset("1"), asset("2"));
    let because = |reason, step| Step { reason: Some(reason), ..step };
    let mut plan = plan_of(vec![
        step(r#"module.m["k"].module.n.t.create[0]"#, Action::Create, "", created),
        because(Reason::ArgumentsUnknown, step("data.t.later", Action::Read, "", r#"{"q": "?"}"#)),
        step("data.t.now", Action::Same, "", a),
        Step { drifted_from: Some(json(b)), ..step("t.edited", Action::Update, a, b) },
        Step { drifted_from: Some(json(a)), ..step("t.gone", Action::Forget, "", "") },
        upload,
        Step { replace_paths: vec![Path::key("name")], ..replace("t.base", ReplaceOrder::DeleteFirst) },
        Step {
            condemned: true,
            ..because(Reason::DependencyReplaced, replace("t.built_on", ReplaceOrder::DeleteFirst))
        },
        because(Reason::Requested, replace("t.asked", ReplaceOrder::CreateFirst)),
        because(Reason::Retained, replace("t.retained", ReplaceOrder::CreateFirst)),
        because(Reason::NotInStack, step("t.dropped", Action::Delete, a, "")),
        Step { retired: true, id: Some(InstanceId(9)), ..step("t.old", Action::Delete, a, "") },
        because(Reason::Removed, step("t.kept", Action::Forget, a, "")),
        Step { previous_address: "t.from".parse().ok(), ..step("t.to", Action::Save, a, a) },
        Step { takeover: Some(Takeover::Import("7".into())), ..step("t.found", Action::Save, a, a) },
        Step { takeover: Some(Takeover::Adopt), ..step("t.adopted", Action::Save, a, a) },
        step("t.sealed", Action::NotCompared, "", ""),
        step("t.same", Action::Same, a, a),
    ]);
    plan.variables = json(r#"{"region": "north", "password": "!hunter2", "sizes": {"small": 1}}"#);
    plan.recoveries =
        vec![Recovery { address: "t.late".parse().unwrap(), id: InstanceId(1), finding: Finding::Awaited }];
    plan.deferred =
        [("t.many", DeferReason::InstanceCountUnknown), ("module.later", DeferReason::DeferredPrereq)]
            .map(|(scope, reason)| Deferred { scope: scope.parse().unwrap(), reason })
            .into();
    plan.outputs = [("new", "", "\"?\""), ("old", "1", ""), ("same", "1", "1"), ("token", "\"x\"", "\"!x\"")]
        .map(|(name, before, after)| {
            let [before, after] = [before, after].map(|side| (!side.is_empty()).then(|| json(side)));
            OutputChange { name: name.into(), before, after }
        })
        .into();
    plan
}
