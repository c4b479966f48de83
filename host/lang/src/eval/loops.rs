//! `for` expressions.

use std::collections::BTreeMap;
use std::sync::Arc;

use cofferdam_model::{Data, Kind, Marks, Place, Value};

use super::{Fault, Interpreter, Outcome};
use crate::convert;
use crate::ir::Loop;

/// What decides which elements a new collection has: its source, keys and filters. Their marks go
/// on the collection as a whole.
#[derive(Default)]
pub(super) struct Shape {
    marks: Vec<Marks>,
    unknown: bool,
}

impl Shape {
    pub fn depend_on(&mut self, value: &Value) {
        self.unknown |= convert::has_unknown_shape(value);
        let marks = value.marks();
        if marks.secret || !marks.origins.is_empty() || marks.origins.fate() != Default::default() {
            self.marks.push(marks);
        }
    }

    pub fn key(&mut self, key: Value) -> Option<Arc<str>> {
        self.depend_on(&key);
        if let Data::String(text) = key.data() { Some(text.clone()) } else { None }
    }

    pub fn finish(self, kind: Kind, build: impl FnOnce() -> Value) -> Value {
        let value = if self.unknown { convert::unknown(kind) } else { build() };
        value.with_marks(&Marks::union(self.marks))
    }
}

#[derive(Default)]
struct Gathered {
    shape: Shape,
    items: Vec<Value>,
    groups: BTreeMap<Arc<str>, Vec<Value>>,
}

impl Interpreter<'_, '_> {
    pub(super) fn for_expression(&mut self, each: &Loop, place: &Place) -> Outcome {
        let collection = self.eval(&each.collection)?;
        let mut gathered = Gathered::default();
        gathered.shape.depend_on(&collection);
        if let Err(fault) = self.run_loop(each, &collection, &mut gathered, place) {
            return Err(fault.marked(Marks::union(gathered.shape.marks)));
        }
        let Gathered { shape, items, groups } = gathered;
        let entry = |(key, mut group): (_, Vec<_>)| {
            (key, if each.grouping { Value::list(group) } else { group.swap_remove(0) })
        };
        Ok(match each.key {
            None => shape.finish(Kind::List, || Value::list(items)),
            Some(_) => shape.finish(Kind::Map, || Value::map(groups.into_iter().map(entry))),
        })
    }

    fn run_loop(
        &mut self,
        each: &Loop,
        collection: &Value,
        gathered: &mut Gathered,
        place: &Place,
    ) -> Outcome<()> {
        let marks = collection.marks();
        let mut turn = |key: Value, value: Value| {
            self.budget.spend_values(1).map_err(Fault::excess(place))?;
            self.bound.extend([key.with_marks(&marks), value]);
            let outcome = self.turn(each, gathered);
            self.bound.truncate(self.bound.len() - 2);
            outcome
        };
        match collection.kind() {
            kind if collection.is_null() || convert::is_primitive(kind) || kind == Kind::Asset => Err(
                Fault::new(&each.collection.place, convert::mismatch("a list, set or object", collection)),
            ),
            _ if convert::has_unknown_shape(collection) => Ok(()),
            Kind::Map => collection.entries().try_for_each(|(key, value)| turn(key.into(), value)),
            Kind::Set => collection.items().try_for_each(|item| turn(item.clone(), item)),
            _ => collection.items().enumerate().try_for_each(|(index, item)| turn(index.into(), item)),
        }
    }

    fn turn(&mut self, each: &Loop, gathered: &mut Gathered) -> Outcome<()> {
        if let Some(filter) = &each.filter {
            let keep = self.eval_as(filter, Kind::Bool)?;
            gathered.shape.depend_on(&keep);
            if keep.as_bool() != Some(true) {
                return Ok(());
            }
        }
        let Some(written_key) = &each.key else {
            gathered.items.push(self.eval(&each.value)?);
            return Ok(());
        };
        let key = gathered.shape.key(self.eval_as(written_key, Kind::String)?);
        let value = self.eval(&each.value)?;
        let Some(key) = key else {
            return Ok(());
        };
        let group = gathered.groups.entry(key.clone()).or_insert_with(|| Vec::with_capacity(1));
        if !each.grouping && !group.is_empty() {
            // The earlier of the two may have been the secret one.
            let secret = gathered.shape.marks.iter().any(|marks| marks.secret);
            let summary = format!("two elements have the key {}", super::access::show(&key.into(), secret));
            return Err(
                Fault::new(&written_key.place, summary).help("To group them, put `...` after the value.")
            );
        }
        group.push(value);
        Ok(())
    }
}
