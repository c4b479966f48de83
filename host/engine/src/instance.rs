//! What planning and applying both work out from a declaration.

use std::collections::BTreeMap;

use cofferdam_model::{
    Declaration, Edges, Failure, Fate, Found, Header, InstanceAddr, InstanceId, Mode, ObjectState, Options,
    Origins, Path, PathStep, Scope, StateId, StoredOptions, Value,
};

use crate::client::Client;

/// What became of everything that the instance needs.
pub(crate) fn fate(declaration: &Declaration) -> Fate {
    let import = declaration.import.as_ref().map_or(Fate::SETTLED, Value::fate);
    declaration.inputs.fate() | declaration.after.fate() | import
}

/// What a reference to the instance gives. A data source has no record for edges to point at, so it
/// passes on its own origins instead.
pub(crate) fn reference(declaration: &Declaration, attributes: Value, fate: Fate) -> Value {
    attributes.with_origins(&match declaration.address.block.mode {
        Mode::Managed => Origins::scope(Scope::of(&declaration.address), fate),
        Mode::Data => Origins::union([
            declaration.inputs.deep_marks().origins,
            declaration.after.order_only(),
            Origins::fated(fate),
        ]),
    })
}

pub(crate) fn stored_options(options: &Options) -> StoredOptions {
    StoredOptions {
        prevent_destroy: options.prevent_destroy,
        retain: options.retain,
        delete_timeout_ms: options.timeouts.delete.map(|timeout| timeout.as_millis() as u64),
    }
}

pub(crate) fn header(declaration: &Declaration, id: InstanceId, client: &Client) -> Header {
    let ignored = &declaration.options.ignore_changes;
    let mut inputs = declaration.inputs.origin_paths();
    for (path, origins) in &mut inputs {
        // No change to an ignored input may force a replacement, so neither may its source's.
        if ignored.iter().any(|prefix| path.0.starts_with(&prefix.0)) {
            *origins = origins.order_only();
        }
    }
    Header {
        id,
        address: declaration.address.clone(),
        provider: client.reference.clone(),
        options: stored_options(&declaration.options),
        edges: Edges { inputs, after: declaration.after.clone() },
    }
}

/// The two sides that `diff` compares for an object that exists.
pub(crate) struct Comparison {
    pub before: ObjectState,
    pub inputs: Value,
}

impl Comparison {
    /// An import cannot read write-only inputs; they are taken to be as wanted. Ignored inputs are
    /// taken to be wanted as they are. What a secret input replaces is secret too.
    pub fn new(before: &ObjectState, wanted: Value, ignored: &[Path]) -> Self {
        let known =
            copy_parts(before.inputs.clone(), &wanted, &before.inputs.unknown_paths()).secret_like(&wanted);
        let inputs = copy_parts(wanted, &known, ignored);
        Comparison { before: ObjectState { inputs: known, ..before.clone() }, inputs }
    }
}

/// Makes `target` equal `source` at each path, present or absent.
fn copy_parts(target: Value, source: &Value, paths: &[Path]) -> Value {
    fn copy(target: Option<Value>, source: Option<Value>, paths: Vec<&[PathStep]>) -> Option<Value> {
        let mut inner: BTreeMap<&PathStep, Vec<&[PathStep]>> = BTreeMap::new();
        for path in paths {
            let Some((step, rest)) = path.split_first() else { return source };
            inner.entry(step).or_default().push(rest);
        }
        let target = target?;
        let part = |value: &Value, step: &PathStep| value.at_path(&Path(vec![step.clone()]));
        let copied: BTreeMap<_, _> = (inner.into_iter())
            .map(|(step, rest)| {
                (step, copy(part(&target, step), source.as_ref().and_then(|source| part(source, step)), rest))
            })
            .collect();
        if target.as_map().is_none() {
            return Some(
                target.map_parts(|step, own| {
                    copied.get(&step).cloned().flatten().unwrap_or_else(|| own.clone())
                }),
            );
        }
        let others = target.entries().filter(|(key, _)| !copied.contains_key(&PathStep::Key(key.clone())));
        let copies = copied.iter().filter_map(|(step, part)| match step {
            PathStep::Key(key) => Some((key.clone(), part.clone()?)),
            PathStep::Index(_) => None,
        });
        Some(Value::map(others.chain(copies)).with_marks(&target.marks()))
    }
    match paths {
        [] => target,
        _ => copy(Some(target), Some(source.clone()), paths.iter().map(|path| &path.0[..]).collect())
            .unwrap_or_default(),
    }
}

/// Whether two values are equal and keep the same parts secret.
pub(crate) fn identical(left: &Value, right: &Value) -> bool {
    left == right && left.secret_paths() == right.secret_paths()
}

pub(crate) fn identical_states(left: &ObjectState, right: &ObjectState) -> bool {
    left == right && left.values().map(Value::secret_paths).eq(right.values().map(Value::secret_paths))
}

/// The refusal to create an object whose name is in use.
pub(crate) fn name_taken(
    address: &InstanceAddr,
    found: &Found,
    holder: Option<&InstanceAddr>,
    state: StateId,
) -> Failure {
    let object = describe(&found.state);
    let take_over = "set `adopt = true` in its `lifecycle` block, or write an `import` block";
    let (message, help) = match (holder, &found.marker) {
        (Some(holder), _) => (
            format!("{object} is already managed as {holder}"),
            format!(
                "If the block was renamed, say so:\n\nmoved {{\n  from = {holder}\n  to   = {address}\n}}\n\n\
                 If not, the two need different names."
            ),
        ),
        (None, Some(marker)) if state.owner_of(marker).is_none() => (
            format!("{object} already exists, and belongs to another stack or stage"),
            format!("Choose another name. To take the object from its owner, {take_over}."),
        ),
        (None, _) => (
            format!("{object} already exists, and this stack does not manage it"),
            format!("Choose another name. To manage the object that is there, {take_over}."),
        ),
    };
    Failure::rejected(message).with_help(help)
}

/// The refusal of a create-first replacement whose two generations would be one object.
pub(crate) fn generations_collide(old: &ObjectState) -> Failure {
    Failure::rejected(format!(
        "the replacement cannot be created first, because it would also be {}",
        describe(old)
    ))
    .with_help(
        "Give the new object another name, or set `create_before_destroy = false` in `lifecycle` to delete \
             the old one first."
            .to_owned(),
    )
}

pub(crate) fn nothing_to_import(id: &str) -> Failure {
    Failure::rejected(format!("there is nothing to import at `{id}`"))
        .with_help("Correct the id, or remove the `import` block to create it.".to_owned())
}

fn describe(state: &ObjectState) -> String {
    state.object.readable_identity().map_or("the object".into(), |text| format!("`{text}`"))
}
