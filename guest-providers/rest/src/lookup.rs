//! Finds an object's id in its collection, by `lookup_field`.

use std::collections::BTreeSet;

use cofferdam_sdk::http::Response;
use cofferdam_sdk::{Context, Failure, Result, same_value};
use serde_json::Value;

use crate::Rest;
use crate::inputs::{Inputs, id_text};

/// Ends a listing whose links never do.
const MOST_PAGES: usize = 10_000;

/// The id of the one object whose `field` is the body's. Every page is read, to be sure it is the only one.
pub fn find_id(cx: &Context<Rest>, inputs: &Inputs, field: &str) -> Result<Option<String>> {
    let wanted = inputs.body.get(field).unwrap_or(&Value::Null);
    let matches = |value: &Value| {
        same_value(value, wanted) || id_text(value).is_some_and(|text| Some(text) == id_text(wanted))
    };
    let collection = cx.provider.collection_url(&inputs.path)?;
    let mut visited = BTreeSet::new();
    let mut found = None;
    let mut url = collection.clone();
    while visited.len() < MOST_PAGES && visited.insert(url.clone()) {
        let page = cx.send(cx.provider.request("GET", &url))?;
        // The collection may belong to a parent that is not made yet; a later page has no such excuse.
        let page = if visited.len() == 1 { page.unless_gone()? } else { Some(page.success()?) };
        let Some(page) = page else { return Ok(None) };
        for item in items(&page)?.iter().filter(|item| matches(&item[field])) {
            let id = id_text(&item[&inputs.id_field]).ok_or_else(|| {
                Failure::rejected(format!(
                    "the match in {url} has no `{}`; set `id_field` to the field that holds its id",
                    inputs.id_field
                ))
            })?;
            if let Some(other) = found.replace(id.clone()).filter(|other| *other != id) {
                let message = format!(
                    "objects `{other}` and `{id}` in {collection} both have this `{field}`; delete one, or import the right one"
                );
                return Err(Failure::rejected(message).at(&["lookup_field"]));
            }
        }
        let Some(link) = page.next_link() else { return Ok(found) };
        url = cx.provider.base.follow(&url, link)?;
    }
    Err(Failure::rejected(format!("the pages of {collection} repeat, or number more than {MOST_PAGES}")))
}

fn items(page: &Response) -> Result<Vec<Value>> {
    let lists = match page.json()? {
        // Go servers write an empty list this way.
        Value::Null => return Ok(Vec::new()),
        Value::Object(fields) => fields.into_iter().map(|(_, value)| value).filter(Value::is_array).collect(),
        other => vec![other],
    };
    match <[Value; 1]>::try_from(lists) {
        Ok([Value::Array(items)]) => Ok(items),
        _ => Err(page.unexpected("not a list, or an object that holds exactly one")),
    }
}
