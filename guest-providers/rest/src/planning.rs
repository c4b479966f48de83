//! When a `rest_object` is replaced, and what can be foretold of it.

use cofferdam_sdk::{Context, Document, Field, Plan, Result, State, Write, path, same_value};
use serde_json::Value;

use crate::Rest;
use crate::drift::Notes;
use crate::inputs::{id_text, named_field};
use crate::object::RestObject;

pub fn plan(cx: &Context<Rest>, before: Option<&State<RestObject>>, plan: &mut Plan) -> Result<()> {
    let collection = cx.inputs.field(&["path"]).as_str();
    let id_field = cx.inputs.field(&["id_field"]).as_str();
    let id = named_field(cx.inputs, "id_field");
    let chosen_id = id.known().and_then(id_text);

    if let Some(before) = before {
        let old_id = &before.object.outputs.id;
        let old_url = cx.provider.object_url(&before.inputs.path, old_id)?;
        let same_collection = collection
            .map(|path| cx.provider.object_url(path, old_id))
            .transpose()?
            .map(|url| url == old_url);
        if same_collection == Some(true) {
            plan.update_in_place(&["path"]);
        }
        if id != Field::Unset && chosen_id.as_ref() != Some(old_id) {
            plan.replace(&id_field.map_or(vec!["id_field"], |name| vec!["body", name]));
        }
        replace_on_immutable_fields(cx, before, plan);
        let same_id = id == Field::Unknown || chosen_id.as_ref() == Some(old_id);
        plan.delete_first = same_collection != Some(false) && (same_id || may_share_lookup_value(cx, before));

        if !plan.creates() {
            plan.keep("id");
            if plan.changes(&["body"]) && !import_satisfies(before, cx.inputs) {
                plan.writes.push(Write::http("PUT", old_url));
            } else {
                plan.satisfied(&["body"]);
                plan.keep_all();
            }
            return Ok(());
        }
    }
    if let (Some(id), Some(name)) = (chosen_id, id_field) {
        plan.foretell("id", id);
        plan.secret_if(cx.is_secret(&["body", name]), "id");
    }
    if let Some(path) = collection {
        plan.writes.push(Write::http("POST", cx.provider.collection_url(path)?));
    }
    Ok(())
}

/// Whether an object that was just imported has every field as wanted. A PUT could only lose the others.
pub fn import_satisfies(before: &State<RestObject>, inputs: &Document) -> bool {
    let now = &before.object.outputs.response;
    Notes::of(&before.object).imported
        && before.inputs.body == *now
        && !inputs.has_unknown(&path(&["body"]))
        && inputs.json["body"].as_object().is_some_and(|body| Notes::between(body, now).echo.is_empty())
}

fn replace_on_immutable_fields(cx: &Context<Rest>, before: &State<RestObject>, plan: &mut Plan) {
    if cx.inputs.has_unknown(&path(&["immutable"])) {
        return plan.replace_if_changed(&["body"]);
    }
    let imported = Notes::of(&before.object).imported;
    let names = cx.inputs.field(&["immutable"]).known().and_then(Value::as_array);
    for name in names.into_iter().flatten().filter_map(Value::as_str) {
        for keys in [vec!["body", name], ["body"].into_iter().chain(name.split('.')).collect()] {
            // An import sees fields that the server added and misses those that it hides. Neither is
            // a reason to destroy the object.
            let old = before
                .inputs
                .body
                .get(keys[1])
                .and_then(|top| keys[2..].iter().try_fold(top, |value, key| value.get(key)));
            let comparable = old.is_some_and(|old| !crate::drift::is_masked(old))
                && cx.inputs.field(&keys) != Field::Unset;
            if comparable || !imported {
                plan.replace_if_changed(&keys);
            }
        }
    }
}

fn may_share_lookup_value(cx: &Context<Rest>, before: &State<RestObject>) -> bool {
    let old = cx.inputs.field(&["lookup_field"]).as_str().and_then(|name| before.inputs.body.get(name));
    match named_field(cx.inputs, "lookup_field") {
        Field::Known(new) => old.is_some_and(|old| same_value(old, new)),
        other => other == Field::Unknown,
    }
}
