//! Turns a typed `Resource` into calls on documents.

use std::cell::OnceCell;
use std::marker::PhantomData;

use serde_json::{Value, json};

use crate::bindings::wire;
use crate::schema::{self, IMMUTABLE, SECRET, WRITE_ONLY, annotated};
use crate::{
    Context, Document, Failure, Found, Object, Path, Plan, Presence, Resource, Result, State, Write, path,
};

/// A recorded state, parsed but not yet typed.
pub(crate) struct Record {
    pub inputs: Document,
    pub outputs: Document,
    identity: String,
    notes: Value,
}

impl Record {
    pub fn from_wire(state: wire::State) -> Result<Self> {
        Ok(Record {
            inputs: Document::from_wire(state.inputs)?,
            outputs: Document::from_wire(state.object.outputs)?,
            identity: state.object.identity,
            notes: state.object.notes.map(Document::from_wire).transpose()?.unwrap_or_default().json,
        })
    }

    fn typed<R: Resource>(&self) -> Result<State<R>> {
        let object = Object {
            identity: self.identity.clone(),
            outputs: self.outputs.typed()?,
            notes: self.notes.clone(),
            secret: self.outputs.secret.iter().cloned().collect(),
        };
        Ok(State { inputs: self.inputs.typed()?, object })
    }
}

pub(crate) trait AnyResource<P> {
    fn schema(&self) -> String;
    fn check(&self, cx: &Context<P>, inputs: &mut Document) -> Vec<Failure>;
    fn diff(&self, cx: &Context<P>, before: Option<&Record>) -> Result<wire::Planned>;
    fn foresee_delete(&self, cx: &Context<P>, before: &Record) -> Result<Vec<Write>>;
    fn read(&self, cx: &Context<P>, recorded: &Record) -> Result<wire::Presence>;
    fn find(&self, cx: &Context<P>) -> Result<wire::Presence>;
    fn import(&self, cx: &Context<P>, id: &str) -> Result<wire::Presence>;
    fn reconcile(&self, cx: &Context<P>, before: Option<&Record>) -> Result<wire::Object>;
    fn delete(&self, cx: &Context<P>, before: &Record) -> Result<()>;
    fn enumerate(&self, cx: &Context<P>, cursor: Option<&str>) -> Result<wire::Page>;
    fn upgrade(&self, old: wire::State) -> Result<wire::State>;
}

/// What the schemas say, worked out once for each instance that needs it.
struct Rules {
    immutable: Vec<Path>,
    write_only: Vec<Path>,
    secret_outputs: Vec<Path>,
    unknown_outputs: Document,
}

impl Rules {
    fn new(inputs: &Value, outputs: &Value) -> Self {
        let secret_outputs = annotated(outputs, SECRET);
        let mut unknown_outputs = Document::from(json!({}));
        for name in outputs["properties"].as_object().into_iter().flat_map(|fields| fields.keys()) {
            unknown_outputs.forget(&path(&[name]));
        }
        unknown_outputs.secret.extend(secret_outputs.iter().cloned());
        Rules {
            immutable: annotated(inputs, IMMUTABLE),
            write_only: annotated(inputs, WRITE_ONLY),
            secret_outputs,
            unknown_outputs,
        }
    }

    /// The inputs that were observed, as the host compares them. `asked` is the locator's document and
    /// the same after a trip through the Rust type; a field that agrees with the latter keeps the
    /// former's spelling, so that serde's defaults and nulls never look like drift.
    fn observed(&self, mut seen: Document, asked: Option<(&Document, &Document)>) -> Document {
        let fields = seen.json.as_object_mut().map(std::mem::take).unwrap_or_default();
        for (name, value) in fields {
            match asked {
                Some((written, typed)) if crate::same_value(&typed.json[&name], &value) => {
                    seen.copy_from(written, &path(&[&name]));
                }
                _ if value.is_null() => {}
                _ => seen.set(&name, value),
            }
        }
        for place in &self.write_only {
            match asked {
                Some((written, _)) => seen.copy_from(written, place),
                None => seen.forget(place),
            }
        }
        seen.secret.extend(asked.iter().flat_map(|(written, _)| written.secret.iter().cloned()));
        seen
    }
}

pub(crate) struct Adapter<R> {
    rules: OnceCell<Rules>,
    resource: PhantomData<R>,
}

impl<R: Resource> Adapter<R> {
    pub fn new() -> Self {
        Adapter { rules: OnceCell::new(), resource: PhantomData }
    }

    fn rules(&self) -> &Rules {
        self.rules.get_or_init(|| Rules::new(&schema::of::<R::Inputs>(), &schema::of::<R::Outputs>()))
    }

    fn found(&self, found: Found<R>, asked: Option<(&Document, &Document)>) -> Result<wire::Found> {
        let rules = self.rules();
        let inputs = rules.observed(Document::of(&found.state.inputs)?, asked).to_wire();
        let object = found.state.object.to_wire(&rules.secret_outputs)?;
        Ok(wire::Found {
            state: wire::State { schema_version: R::VERSION, inputs, object },
            marker: found.marker,
        })
    }

    fn presence(
        &self,
        presence: Presence<R>,
        asked: Option<(&Document, &Document)>,
    ) -> Result<wire::Presence> {
        Ok(match presence {
            Presence::Absent => wire::Presence::Absent,
            Presence::Undiscoverable => wire::Presence::Undiscoverable,
            Presence::Found(found) => wire::Presence::Found(self.found(found, asked)?),
        })
    }
}

impl<R: Resource> AnyResource<R::Provider> for Adapter<R> {
    fn schema(&self) -> String {
        schema::describe(R::VERSION, schema::of::<R::Inputs>(), schema::of::<R::Outputs>())
    }

    fn check(&self, cx: &Context<R::Provider>, inputs: &mut Document) -> Vec<Failure> {
        let mut failures = R::check(cx, inputs);
        // The Rust type may be narrower than its schema, and the plan should say so before the apply does.
        if failures.is_empty() && inputs.unknown.is_empty() {
            failures.extend(inputs.typed::<R::Inputs>().err());
        }
        failures
    }

    fn diff(&self, cx: &Context<R::Provider>, before: Option<&Record>) -> Result<wire::Planned> {
        let rules = self.rules();
        let documents = before.map(|record| (&record.inputs, &record.outputs));
        let mut plan = Plan::new(documents, cx.inputs, rules.unknown_outputs.clone());
        rules.immutable.iter().for_each(|place| plan.treat_as_immutable(place));
        R::plan(cx, before.map(Record::typed).transpose()?.as_ref(), &mut plan)?;
        Ok(plan.finish())
    }

    fn foresee_delete(&self, cx: &Context<R::Provider>, before: &Record) -> Result<Vec<Write>> {
        Ok(R::foresee_delete(cx, &before.typed()?))
    }

    fn read(&self, cx: &Context<R::Provider>, recorded: &Record) -> Result<wire::Presence> {
        let state: State<R> = recorded.typed()?;
        let typed = Document::of(&state.inputs)?;
        self.presence(R::read(cx, state)?.into(), Some((cx.inputs, &typed)))
    }

    fn find(&self, cx: &Context<R::Provider>) -> Result<wire::Presence> {
        let inputs: R::Inputs = cx.inputs.typed()?;
        let typed = Document::of(&inputs)?;
        self.presence(R::find(cx, inputs)?, Some((cx.inputs, &typed)))
    }

    fn import(&self, cx: &Context<R::Provider>, id: &str) -> Result<wire::Presence> {
        self.presence(R::import(cx, id)?.into(), None)
    }

    fn reconcile(&self, cx: &Context<R::Provider>, before: Option<&Record>) -> Result<wire::Object> {
        let object = R::reconcile(cx, before.map(Record::typed).transpose()?, cx.inputs.typed()?)?;
        object.to_wire(&self.rules().secret_outputs).map_err(Failure::after_write)
    }

    fn delete(&self, cx: &Context<R::Provider>, before: &Record) -> Result<()> {
        R::delete(cx, before.typed()?)
    }

    fn enumerate(&self, cx: &Context<R::Provider>, cursor: Option<&str>) -> Result<wire::Page> {
        let page = R::enumerate(cx, cursor)?;
        let items = page.items.into_iter().map(|found| self.found(found, None)).collect::<Result<_>>()?;
        Ok(wire::Page { items, next: page.next })
    }

    fn upgrade(&self, mut old: wire::State) -> Result<wire::State> {
        if old.schema_version > R::VERSION {
            return Err(Failure::rejected(format!(
                "this `{}` was recorded by a newer version of its provider",
                R::NAME
            )));
        }
        if old.schema_version < R::VERSION {
            let mut record = Record::from_wire(old.clone())?;
            R::upgrade(old.schema_version, &mut record.inputs, &mut record.outputs)?;
            (old.inputs, old.object.outputs) = (record.inputs.to_wire(), record.outputs.to_wire());
        }
        Ok(wire::State { schema_version: R::VERSION, ..old })
    }
}
