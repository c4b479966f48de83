//! `count` and `for_each`.

use cofferdam_model::{Answer, Data, Kind, Origins, Place, Purpose, Value};

use super::{Expansion, Instances, Owner, Task};
use crate::convert;
use crate::eval::{Fault, Interpreter, Outcome, whole_number};
use crate::ir::Expr;
use crate::module::Repeat;

impl Interpreter<'_, '_> {
    /// The instances and the origins of their keys, or else the node's answer.
    pub(super) fn list_instances(
        &mut self,
        owner: Owner,
        repeat: Repeat,
        written: &Expr,
        purpose: Purpose,
    ) -> Outcome<Result<(Instances, Origins), Answer>> {
        let place = &written.place;
        let value = self.eval(written)?;
        if !self.missing.is_empty() {
            return Ok(Err(Answer::Is(value)));
        }
        let instances = match repeat {
            Repeat::Count => counted(&value, place)?,
            Repeat::ForEach => named(&value, place)?,
        };
        // Only the marks of the collection itself bear on its keys.
        let origins = value.marks().origins;
        let instances = match instances {
            Some(instances) if purpose != Purpose::Validate || instances.len() > 0 => instances,
            _ if purpose == Purpose::Validate => Instances::Sample,
            _ => {
                let scope = self.here().scope(owner);
                return Ok(Err(Answer::Defers { scope, cause: Value::unknown().with_origins(&origins) }));
            }
        };
        self.budget.spend(instances.len().min(value.weight())).map_err(Fault::excess(place))?;
        self.budget.add_instances(instances.len()).map_err(Fault::excess(place))?;
        Ok(Ok((instances, origins)))
    }

    pub(super) fn expand(
        &mut self,
        block: usize,
        repeat: Repeat,
        written: &Expr,
        purpose: Purpose,
    ) -> Outcome<Answer> {
        let (instances, origins) = match self.list_instances(Owner::Block(block), repeat, written, purpose)? {
            Ok(listed) => listed,
            Err(answer) => return Ok(answer),
        };
        let group = self.graph.add(self.module, Task::Group(Owner::Block(block)));
        let nodes =
            (0..instances.len()).map(|position| self.graph.add(self.module, Task::Instance(block, position)));
        let answer = Answer::Expands { nodes: nodes.collect(), value: Value::null().with_origins(&origins) };
        self.graph.modules[self.module].blocks[block].expansion =
            Some(Expansion { instances, origins, group });
        Ok(answer)
    }

    /// All the instances of a repeated block or call: a list for `count`, and an object for `for_each`.
    pub(super) fn group(&mut self, owner: Owner) -> Value {
        let Some(expansion) = self.graph.modules[self.module].expansion(owner) else {
            return Value::unknown();
        };
        let nodes = || (0..expansion.instances.len()).map(|position| expansion.node(position));
        self.missing.extend(nodes().filter(|node| self.results.get(*node).is_none()));
        if !self.missing.is_empty() {
            return Value::unknown();
        }
        let values = nodes().filter_map(|node| self.results.get(node).cloned());
        let group = match &expansion.instances {
            Instances::Counted(_) | Instances::Single => Value::list(values),
            Instances::Named(entries) => Value::map(entries.iter().map(|(key, _)| key.clone()).zip(values)),
            Instances::Sample => Value::unknown().with_origins(&Value::list(values).deep_marks().origins),
        };
        group.with_origins(&expansion.origins.order_only())
    }
}

/// `None` if the count is unknown.
fn counted(value: &Value, place: &Place) -> Outcome<Option<Instances>> {
    let refuse = |problem| Fault::new(place, format!("`count` is not valid: {problem}"));
    let count = convert::primitive(value, Kind::Number).map_err(refuse)?;
    if count.is_unknown() {
        return Ok(None);
    }
    let count = whole_number(&count).ok_or_else(|| refuse("expected a whole number, zero or more".into()))?;
    Ok(Some(Instances::Counted(count)))
}

/// `None` if the keys are unknown.
fn named(value: &Value, place: &Place) -> Outcome<Option<Instances>> {
    let refuse = |problem| Fault::new(place, format!("`for_each` is not valid: {problem}"));
    // What `flag ? local.set : []` gives when the set comes from a resource.
    if value.as_items().is_some_and(<[_]>::is_empty) && !value.is_secret() {
        return Ok(Some(Instances::Named(Vec::new())));
    }
    if value.is_null() || !matches!(value.kind(), Kind::Map | Kind::Set | Kind::Any) {
        let fault = refuse(convert::mismatch("an object or a set of strings", value));
        return Err(if value.kind() == Kind::List {
            fault.help("Convert the list with `toset(...)`.")
        } else {
            fault
        });
    }
    if convert::has_unknown_shape(value) {
        return Ok(None);
    }
    if value.is_secret() {
        let help = "Keys appear in plans and in state. If these are safe to show, use `nonsensitive(...)`.";
        return Err(refuse("its keys are secret".into()).help(help));
    }
    let keyed = value.items().map(|item| match item.data() {
        Data::String(key) => Ok((key.clone(), item.clone())),
        _ => Err(refuse(convert::mismatch("only strings in the set", &item))),
    });
    keyed
        .chain(value.entries().map(Ok))
        .collect::<Outcome<_>>()
        .map(|entries| Some(Instances::Named(entries)))
}
