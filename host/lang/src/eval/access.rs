//! Attributes, indexes and splats.

use cofferdam_model::{Data, Kind, Place, Value};

use super::{Fault, Interpreter, Outcome, whole_number};
use crate::convert;
use crate::ir::{Expr, Step};

/// Enough to recognise a key by.
const LONGEST_SHOWN: usize = 80;

/// A key as a message shows it.
pub(super) fn show(key: &Value, secret: bool) -> String {
    match key.as_str() {
        _ if secret || key.contains_secret() => "(secret)".to_owned(),
        Some(text) if text.len() > LONGEST_SHOWN => {
            format!("{:?}...", &text[..text.floor_char_boundary(LONGEST_SHOWN)])
        }
        _ => key.revealed_json(),
    }
}

impl Interpreter<'_, '_> {
    pub(super) fn access(&mut self, base: Value, steps: &[Step]) -> Outcome {
        steps.iter().try_fold(base, |value, step| match step {
            Step::Key(key) => self.index(&value, key),
            Step::Splat(each, place) => self.splat(value, each, place),
        })
    }

    fn index(&mut self, value: &Value, written: &Expr) -> Outcome {
        let key = self.eval(written)?;
        let found = self.element(value, key.clone(), &written.place);
        found
            .map(|found| found.with_marks(&key.marks()))
            .map_err(|fault| fault.marked(value.marks()).marked(key.marks()))
    }

    fn element(&mut self, value: &Value, key: Value, place: &Place) -> Outcome {
        let unknown = || Ok(Value::unknown().with_marks(&value.marks()));
        match value.kind() {
            Kind::Map | Kind::List | Kind::Asset | Kind::Any if value.is_unknown() => unknown(),
            Kind::Map => {
                let key = self.convert(key, Kind::String, place)?;
                let Some(name) = key.as_str() else {
                    return unknown();
                };
                value.get(name).ok_or_else(|| {
                    let mut fault =
                        Fault::new(place, format!("this object has no attribute {}", show(&key, false)));
                    if let Some(map) =
                        value.as_map().filter(|_| !self.terse && !value.is_secret() && !key.is_secret())
                    {
                        fault.diagnostic = fault.diagnostic.suggesting(name, map.keys().map(|key| &**key));
                    }
                    fault
                })
            }
            Kind::List => {
                let help = "This is a list. To read an attribute of every element, write `[*].NAME`.";
                let key = self.convert(key, Kind::Number, place).map_err(|fault| fault.help(help))?;
                if key.is_unknown() {
                    return unknown();
                }
                whole_number(&key).and_then(|index| value.at(index)).ok_or_else(|| {
                    let length = show(&value.items().len().into(), value.is_secret());
                    Fault::new(
                        place,
                        format!("there is no element {} in a list of length {length}", show(&key, false)),
                    )
                })
            }
            Kind::Asset => match (value.data(), key.as_str()) {
                _ if key.is_unknown() => unknown(),
                (Data::Asset(asset), Some("sha256")) => {
                    Ok(Value::from(asset.sha256.clone()).with_marks(&value.marks()))
                }
                (Data::Asset(asset), Some("size")) => Ok(Value::from(asset.size).with_marks(&value.marks())),
                _ => Err(Fault::new(place, format!("an asset has no attribute {}", show(&key, false)))
                    .help("Its attributes are `sha256` and `size`.")),
            },
            Kind::Set => {
                Err(Fault::new(place, "a set has no indexes or attributes").help("Convert it with `tolist`."))
            }
            _ => Err(Fault::new(place, format!("{} has no attributes or elements", value.type_name()))),
        }
    }

    fn splat(&mut self, value: Value, each: &[Step], place: &Place) -> Outcome {
        let marks = value.marks();
        let items: Vec<Value> = match value.kind() {
            _ if convert::has_unknown_shape(&value) => {
                return Ok(convert::unknown(Kind::List).with_marks(&marks));
            }
            _ if value.is_null() => Vec::new(),
            Kind::List | Kind::Set => value.items().collect(),
            _ => vec![value],
        };
        self.budget.spend_values(items.len()).map_err(Fault::excess(place))?;
        let items = items.into_iter().map(|item| self.access(item, each)).collect::<Outcome<Vec<_>>>()?;
        let list = Value::list(items).with_marks(&marks);
        self.budget.allow(&list).map_err(Fault::excess(place))?;
        Ok(list)
    }
}
