//! The provider `t` for the model cloud.
//!
//! A `t_thing` has room for a marker, a `t_plain` has none, and a `t_blind` cannot be looked up. All
//! take `name` (unique; generated if left out), `fixed` (immutable), `loose`, `note` and `password`
//! (write-only), and give `id` and `echo`, which repeats `fixed.echo` and is never foretold.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use cofferdam_model::*;

use super::cloud::{Cloud, Fault, Thing, no_answer};

struct Connection {
    cloud: Cloud,
    server: String,
}

#[async_trait]
impl Providers for Cloud {
    async fn schema(&self, _: &ProviderSource, of: &SchemaOf) -> Result<Arc<Schema>, Failure> {
        let mut schema = Schema { version: self.world().schema_version, ..Schema::default() };
        if *of != SchemaOf::Settings {
            schema.outputs.properties = ["id", "echo"].map(|name| (name.into(), Shape::default())).into();
        }
        Ok(Arc::new(schema))
    }

    async fn connect(&self, spec: &ProviderSpec) -> Result<Arc<dyn Provider>, Failure> {
        let server =
            spec.settings.get("server").map_or("main".into(), |server| server.as_str().unwrap().into());
        Ok(Arc::new(Connection { cloud: self.clone(), server }))
    }
}

fn text(value: &Value, key: &str) -> String {
    value.get(key).and_then(|part| part.as_str().map(str::to_owned)).unwrap_or_default()
}

fn without(value: &Value, key: &str) -> Value {
    Value::map(value.entries().filter(|(name, _)| &**name != key))
}

fn object(thing: &Thing) -> Object {
    let echo = thing.inputs.get("fixed").and_then(|fixed| fixed.get("echo")).unwrap_or_default();
    let name = if thing.kind == "t_blind" { thing.id.clone() } else { thing.name() };
    Object {
        identity: format!("{}/{}/{name}", thing.server, thing.kind).into(),
        outputs: Value::map([("id", thing.id.as_str().into()), ("echo", echo)]),
        notes: None,
    }
}

fn found(thing: &Thing, password: Option<Value>) -> Found {
    let inputs = without(&thing.inputs, "password")
        .overlaid(&Value::map(password.map(|password| ("password", password))));
    Found {
        state: ObjectState { schema_version: 0, inputs, object: object(thing) },
        marker: thing.marker.clone(),
    }
}

#[async_trait]
impl Provider for Connection {
    fn location(&self) -> Option<&str> {
        Some(&self.server)
    }

    fn permits(&self, _: &Subject, write: &Write) -> Result<(), Failure> {
        match write {
            Write::File(name) if name == "ungranted" => Err(Failure::rejected("no grant allows this write")),
            _ => Ok(()),
        }
    }

    async fn check(&self, subject: &Subject, inputs: &Value) -> Result<Value, Vec<Failure>> {
        let generated = Value::map([("name", format!("generated-{:x}", subject.id.0).into())]);
        Ok(generated.overlaid(&inputs.unmarked()))
    }

    async fn diff(
        &self,
        _: &Subject,
        before: Option<&ObjectState>,
        inputs: &Value,
    ) -> Result<Planned, Failure> {
        if inputs.get("kind").is_some_and(|kind| kind.is_unknown()) {
            return Err(Failure::new(FailureKind::UnknownInput, "`kind` must be known"));
        }
        let unknown = Value::map([("id", Value::unknown()), ("echo", Value::unknown())]);
        let writes = vec![Write::File(text(inputs, "name"))];
        let Some(before) = before else {
            return Ok(Planned { change: Change::Create, delete_first: false, outputs: unknown, writes });
        };
        let changed = |keys: &[&str]| -> Vec<Path> {
            keys.iter()
                .filter(|key| before.inputs.get(key) != inputs.get(key))
                .map(|key| Path::key(key))
                .collect()
        };
        let name = text(inputs, "name");
        let delete_first =
            !name.starts_with("generated-") && (name.is_empty() || changed(&["name"]).is_empty());
        let (change, outputs) = match (changed(&["name", "fixed"]), changed(&["loose", "note", "password"])) {
            (paths, _) if !paths.is_empty() => (Change::Replace(paths), unknown),
            (_, paths) if !paths.is_empty() => (Change::Update(paths), before.object.outputs.clone()),
            _ => (Change::Same, before.object.outputs.clone()),
        };
        Ok(Planned { change, delete_first, outputs, writes })
    }

    async fn foresee_delete(&self, _: &Subject, _: &ObjectState) -> Result<Vec<Write>, Failure> {
        Ok(Vec::new())
    }

    async fn read(&self, subject: &Subject, locator: Locator<'_>) -> Result<Presence, Failure> {
        self.cloud.pause().await;
        let (mut world, kind) = (self.cloud.world(), &*subject.address.block.type_name);
        world.reads += 1;
        match world.scripted_fault(&format!("r{}", subject.address.block.name)) {
            Some(Fault::Transient) => return Err(Failure::new(FailureKind::Transient, "try again")),
            Some(_) => return Err(Failure::rejected("the read is refused")),
            None => {}
        }
        let (thing, password) = match locator {
            Locator::Record(state) => {
                (world.things.get(&text(&state.object.outputs, "id")), state.inputs.get("password"))
            }
            Locator::Inputs(_) if kind == "t_blind" => return Ok(Presence::Undiscoverable),
            Locator::Inputs(inputs) => {
                let needed = text(inputs, "needs");
                if !needed.is_empty() && world.named(&self.server, kind, &needed).is_none() {
                    return Err(Failure::new(FailureKind::AbsentPrereq, "what it needs is not there"));
                }
                (world.named(&self.server, kind, &text(inputs, "name")), inputs.get("password"))
            }
            Locator::ImportId(name) => (world.named(&self.server, kind, name), Some(Value::unknown())),
        };
        let thing = thing.filter(|thing| thing.server == self.server);
        Ok(thing.map_or(Presence::Absent, |thing| Presence::Found(Box::new(found(thing, password)))))
    }

    async fn reconcile(
        &self,
        subject: &Subject,
        before: Option<&ObjectState>,
        inputs: &Value,
        _: Option<Duration>,
        checkpoint: Arc<dyn Checkpoint>,
    ) -> Result<Object, Failure> {
        assert!(!inputs.contains_unknown());
        self.cloud.pause().await;
        let (thing, fault) = match before {
            Some(before) => self.update(subject, &text(&before.object.outputs, "id"), inputs.unmarked())?,
            None => self.create(subject, inputs.unmarked())?,
        };
        self.cloud.pause().await;
        if fault == Some(Fault::HalfMade) {
            checkpoint.record(object(&thing)).await?;
        }
        fault.map_or(Ok(object(&thing)), |_| Err(no_answer()))
    }

    async fn delete(
        &self,
        subject: &Subject,
        before: &ObjectState,
        _: Option<Duration>,
    ) -> Result<(), Failure> {
        self.cloud.pause().await;
        let (mut world, id) = (self.cloud.world(), text(&before.object.outputs, "id"));
        let Some(thing) = world.things.get(&id).cloned() else { return Ok(()) };
        let fault = world.fault(&format!("d{}", thing.label), subject)?;
        world.delete(&id, subject.id)?;
        fault.map_or(Ok(()), |_| Err(no_answer()))
    }

    async fn invoke(&self, _: &InstanceAddr, arguments: &Value) -> Result<Value, Failure> {
        let world = self.cloud.world();
        let thing = world.named(&self.server, "t_thing", &text(arguments, "name"));
        Ok(object(thing.ok_or(Failure::rejected("there is no such thing"))?).outputs)
    }

    async fn enumerate(&self) -> Result<Vec<(Arc<str>, Found)>, Failure> {
        Ok(self
            .cloud
            .world()
            .things
            .values()
            .map(|thing| (thing.kind.as_str().into(), found(thing, None)))
            .collect())
    }

    /// Version 0 called the password `pass`.
    async fn upgrade(&self, _: &Subject, old: &ObjectState) -> Result<ObjectState, Failure> {
        let renamed = old
            .inputs
            .entries()
            .map(|(key, value)| (if &*key == "pass" { "password".into() } else { key }, value));
        Ok(ObjectState { inputs: Value::map(renamed), ..old.clone() })
    }
}

impl Connection {
    fn create(&self, subject: &Subject, inputs: Value) -> Result<(Thing, Option<Fault>), Failure> {
        let (mut world, kind) = (self.cloud.world(), subject.address.block.type_name.to_string());
        let label = world.next_label(subject);
        let fault = world.fault(&format!("c{label}"), subject)?;
        let marker = (kind == "t_thing").then(|| subject.marker());
        let mut thing = Thing {
            id: String::new(),
            server: self.server.clone(),
            kind,
            inputs,
            marker,
            maker: Some(subject.id),
            label,
        };
        match world.named(&self.server, &thing.kind, &thing.name()) {
            Some(own) if own.marker.is_some() && own.marker == thing.marker => {
                return Ok((own.clone(), fault));
            }
            // This API answers a repeated name with the object that has it.
            Some(other) if text(&thing.inputs, "on_conflict") == "return" => {
                return Ok((other.clone(), fault));
            }
            Some(_) => return Err(Failure::rejected("the name is taken")),
            None if fault == Some(Fault::Late) => {
                world.postpone(thing);
                return Err(no_answer());
            }
            None => {}
        }
        if fault == Some(Fault::HalfMade) && thing.marker.is_some() {
            thing.inputs = without(&thing.inputs, "note");
        }
        Ok((world.create(thing), fault))
    }

    fn update(&self, subject: &Subject, id: &str, inputs: Value) -> Result<(Thing, Option<Fault>), Failure> {
        let mut world = self.cloud.world();
        let thing = world.things.get(id).cloned().ok_or(Failure::rejected("it is gone"))?;
        let call = format!("u{}", thing.label);
        let fault = world.fault(&call, subject)?;
        assert_eq!(thing.inputs.get("fixed"), inputs.get("fixed"), "{call} changes an immutable input");
        let thing = Thing { inputs, ..thing };
        world.things.insert(id.into(), thing.clone());
        world.writes.push(call);
        Ok((thing, fault))
    }
}
