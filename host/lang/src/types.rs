//! Type constraints on variables.

use std::sync::Arc;

use cofferdam_model::{Kind, Path, PathStep, Value};

use crate::convert;
use crate::limits::Budget;

pub(crate) enum Type {
    Any,
    Primitive(Kind),
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Object(Vec<Field>),
}

pub(crate) struct Field {
    pub name: Arc<str>,
    pub constraint: Type,
    /// Present for `optional(...)`, and null if that gives no default.
    pub default: Option<Value>,
}

/// Why a value does not fit a type, and where in the value.
pub(crate) struct Misfit {
    path: Path,
    problem: String,
}

impl From<String> for Misfit {
    fn from(problem: String) -> Self {
        Misfit { path: Path::default(), problem }
    }
}

impl Misfit {
    /// The path is left out for a secret, whose keys are secret too.
    pub fn describe(&self, secret: bool) -> String {
        if secret || self.path.0.is_empty() {
            return self.problem.clone();
        }
        format!("at `{}`, {}", self.path, self.problem)
    }

    fn inside(mut self, step: PathStep) -> Self {
        self.path.0.insert(0, step);
        self
    }
}

impl Type {
    pub fn kind(&self) -> Kind {
        match self {
            Type::Any => Kind::Any,
            Type::Primitive(kind) => *kind,
            Type::List(_) | Type::Tuple(_) => Kind::List,
            Type::Set(_) => Kind::Set,
            Type::Map(_) | Type::Object(_) => Kind::Map,
        }
    }

    /// Converts a value to this type, keeping its marks. Null fits every type.
    pub fn fit(&self, value: &Value, budget: &mut Budget) -> Result<Value, Misfit> {
        // Defaults of optional attributes can make the result far larger than the value.
        let too_large = |_| Misfit::from("the value is too large".to_owned());
        budget.spend_values(1).map_err(too_large)?;
        let fitted = match self {
            _ if value.is_null() => return Ok(value.clone()),
            Type::Any => return Ok(value.clone()),
            Type::Primitive(kind) => return Ok(convert::primitive(value, *kind)?),
            _ if convert::common_kind(self.kind(), value.kind()).is_none() => {
                return Err(convert::mismatch(self.kind().name(), value).into());
            }
            _ if value.is_unknown() => convert::unknown(self.kind()),
            Type::List(element) => Value::list(element.fit_each(value, budget)?),
            Type::Set(element) => {
                let items = Value::list(element.fit_each(value, budget)?);
                budget.spend_bytes(items.weight()).map_err(too_large)?;
                Value::set(items.items())
            }
            Type::Map(element) => {
                Value::map(value.entries().map(|(key, _)| key).zip(element.fit_each(value, budget)?))
            }
            Type::Tuple(elements) => {
                if elements.len() != value.items().len() {
                    return Err(format!("expected a list of {} elements", elements.len()).into());
                }
                let fit = |(element, (step, part)): (&Type, _)| element.fit_at(step, part, budget);
                Value::list(elements.iter().zip(value.parts()).map(fit).collect::<Result<Vec<_>, _>>()?)
            }
            Type::Object(fields) => {
                let entries = fields.iter().map(|field| Ok((field.name.clone(), field.fit(value, budget)?)));
                Value::map(entries.collect::<Result<Vec<_>, Misfit>>()?)
            }
        };
        budget.allow(&fitted).map_err(too_large)?;
        Ok(fitted.with_marks(&value.marks()))
    }

    fn fit_at(&self, step: PathStep, part: &Value, budget: &mut Budget) -> Result<Value, Misfit> {
        self.fit(part, budget).map_err(|misfit| misfit.inside(step))
    }

    fn fit_each(&self, collection: &Value, budget: &mut Budget) -> Result<Vec<Value>, Misfit> {
        let collection = if let Type::Any = self { &convert::unify(collection)? } else { collection };
        collection.parts().map(|(step, part)| self.fit_at(step, part, budget)).collect()
    }
}

impl Field {
    fn fit(&self, object: &Value, budget: &mut Budget) -> Result<Value, Misfit> {
        let step = PathStep::Key(self.name.clone());
        let part = match (object.part(&step), &self.default) {
            (Some(part), Some(default)) if part.is_null() => default,
            (Some(part), _) | (None, Some(part)) => part,
            (None, None) => return Err(format!("the attribute `{}` is missing", self.name).into()),
        };
        self.constraint.fit_at(step, part, budget)
    }
}
