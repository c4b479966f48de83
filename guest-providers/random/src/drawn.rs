//! The lifecycle that all random values share.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use cofferdam_sdk::{Context, Document, Failure, Found, Object, Plan, Presence, Resource, Result, State};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Random;
use crate::dice::Dice;

pub type Keepers = Option<BTreeMap<String, Value>>;

/// The inputs of one kind of random value. Those that a value does not reveal are write-only, so
/// that an import takes the stack's word for them and does not draw again.
pub trait Recipe: Serialize + DeserializeOwned + JsonSchema + Clone + 'static {
    type Outputs: Serialize + DeserializeOwned + JsonSchema;

    const NAME: &str;

    fn validate(&self) -> Result<()> {
        Ok(())
    }

    /// Called only on valid inputs.
    fn draw(&self, dice: &mut Dice) -> Self::Outputs;

    fn import(id: &str) -> Result<(Self, Self::Outputs)>;
}

pub struct Drawn<R>(PhantomData<R>);

impl<R: Recipe> Resource for Drawn<R> {
    type Provider = Random;
    type Inputs = R;
    type Outputs = R::Outputs;

    const NAME: &str = R::NAME;

    fn check(_: &Context<Random>, inputs: &mut Document) -> Vec<Failure> {
        let keepers = cofferdam_sdk::path(&["keepers"]);
        if inputs.unknown.iter().any(|place| !place.starts_with(&keepers)) {
            return Vec::new();
        }
        inputs.typed::<R>().and_then(|recipe| recipe.validate()).err().into_iter().collect()
    }

    fn plan(_: &Context<Random>, _: Option<&State<Self>>, plan: &mut Plan) -> Result<()> {
        plan.delete_first = false;
        plan.keep_all();
        Ok(())
    }

    fn read(_: &Context<Random>, state: State<Self>) -> Result<Option<Found<Self>>> {
        Ok(Some(Found { state, marker: None }))
    }

    fn find(_: &Context<Random>, _: R) -> Result<Presence<Self>> {
        Ok(Presence::Absent)
    }

    fn import(cx: &Context<Random>, id: &str) -> Result<Option<Found<Self>>> {
        let (inputs, outputs) = R::import(id)?;
        inputs.validate()?;
        Ok(Some(Found::new(inputs, object(cx, outputs))))
    }

    fn reconcile(cx: &Context<Random>, before: Option<State<Self>>, inputs: R) -> Result<Object<R::Outputs>> {
        inputs.validate()?;
        Ok(before.map_or_else(|| object(cx, inputs.draw(&mut Dice::new(cx.host))), |before| before.object))
    }

    fn delete(_: &Context<Random>, _: State<Self>) -> Result<()> {
        Ok(())
    }
}

/// An identity is stored in the clear and must be unique, and the value may be neither.
fn object<O>(cx: &Context<Random>, outputs: O) -> Object<O> {
    Object::new(format!("{}/{}", cx.subject.resource_type, cx.subject.instance_id), outputs)
}

/// Refuses a length that is not from 1 to `most`.
pub fn check_length(name: &str, length: i64, most: i64) -> Result<()> {
    if (1..=most).contains(&length) {
        Ok(())
    } else {
        Err(Failure::rejected(format!("`{name}` must be from 1 to {most}")).at(&[name]))
    }
}
