//! Putting strings together.

use cofferdam_model::{Kind, Place, Value};

use super::loops::Shape;
use super::{Fault, Interpreter, Outcome};
use crate::ir::Expr;

impl Interpreter<'_, '_> {
    pub(super) fn template(&mut self, parts: &[Expr], place: &Place) -> Outcome {
        let parts = parts.iter().map(|part| self.eval_as(part, Kind::String)).collect::<Outcome<Vec<_>>>()?;
        self.concatenate(Shape::default(), &parts, place)
    }

    pub(super) fn joined(&mut self, list: &Expr) -> Outcome {
        let parts = self.eval(list)?;
        self.budget.spend_bytes(parts.weight()).map_err(Fault::excess(&list.place))?;
        let mut shape = Shape::default();
        shape.depend_on(&parts);
        self.concatenate(shape, parts.as_items().unwrap_or_default(), &list.place)
    }

    fn concatenate(&mut self, mut shape: Shape, parts: &[Value], place: &Place) -> Outcome {
        parts.iter().for_each(|part| shape.depend_on(part));
        let texts = || parts.iter().filter_map(Value::as_str);
        let length = texts().map(str::len).sum();
        self.budget.allow_weight(length).map_err(Fault::excess(place))?;
        Ok(shape.finish(Kind::String, || {
            let mut text = String::with_capacity(length);
            text.extend(texts());
            text.into()
        }))
    }
}
