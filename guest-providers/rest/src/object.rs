//! `rest_object`: the requests that read and write one.

use std::time::Duration;

use cofferdam_sdk::http::{Response, decode_segment};
use cofferdam_sdk::{
    Context, Document, Failure, Found, Object, Plan, Presence, Resource, Result, State, Step, Write, path,
};

use crate::drift::{Notes, observe};
use crate::inputs::{self, Fields, Inputs, Outputs, default_id_field};
use crate::{Rest, lookup, planning};

/// How long a written object may stay unreadable, as it may behind a replica.
const SETTLING_TIME: Duration = Duration::from_secs(10);

pub struct RestObject;

impl Resource for RestObject {
    type Provider = Rest;
    type Inputs = Inputs;
    type Outputs = Outputs;

    const NAME: &str = "rest_object";

    fn check(cx: &Context<Rest>, inputs: &mut Document) -> Vec<Failure> {
        inputs::check(cx.provider, inputs)
    }

    fn plan(cx: &Context<Rest>, before: Option<&State<Self>>, plan: &mut Plan) -> Result<()> {
        planning::plan(cx, before, plan)
    }

    fn foresee_delete(cx: &Context<Rest>, before: &State<Self>) -> Vec<Write> {
        let url = cx.provider.object_url(&before.inputs.path, &before.object.outputs.id);
        url.into_iter().map(|url| Write::http("DELETE", url)).collect()
    }

    fn read(cx: &Context<Rest>, recorded: State<Self>) -> Result<Option<Found<Self>>> {
        // Servers that repeat a secret in a write's reply seldom do so in a read.
        let may_hide = |place: &[Step]| cx.inputs.has_secret(place);
        let mut found = refresh(
            cx,
            recorded.inputs,
            &recorded.object.outputs.id,
            &Notes::of(&recorded.object),
            &may_hide,
        )?;
        if let Some(found) = &mut found {
            found.state.object.secret.extend(recorded.object.secret);
        }
        Ok(found)
    }

    fn find(cx: &Context<Rest>, inputs: Inputs) -> Result<Presence<Self>> {
        let id = match (inputs.id_in(&inputs.body), &inputs.lookup_field) {
            (Some(id), _) => Some(id),
            (None, Some(field)) => lookup::find_id(cx, &inputs, field)?,
            (None, None) => return Ok(Presence::Undiscoverable),
        };
        let Some(id) = id else { return Ok(Presence::Absent) };
        // This may be someone else's object, or one to adopt, so only a secret is excused for missing.
        Ok(refresh(cx, inputs, &id, &Notes::default(), &|place| cx.inputs.has_secret(place))?.into())
    }

    fn import(cx: &Context<Rest>, id: &str) -> Result<Option<Found<Self>>> {
        let Some((path, id)) = id.rsplit_once('/') else {
            return Err(Failure::rejected(
                "the import id of a `rest_object` is its path, such as `/teams/platform`",
            ));
        };
        let id = decode_segment(id)?;
        let Some(now) = fetch(cx, &cx.provider.object_url(path, &id)?)? else { return Ok(None) };
        let inputs = Inputs {
            path: path.into(),
            body: now.clone(),
            id_field: default_id_field(),
            immutable: None,
            lookup_field: None,
        };
        let object = object(cx, &inputs, &id, now, Notes { imported: true, ..Notes::default() })?;
        Ok(Some(Found::new(inputs, object)))
    }

    fn reconcile(cx: &Context<Rest>, before: Option<State<Self>>, inputs: Inputs) -> Result<Object<Outputs>> {
        match before {
            Some(before) => update(cx, before, &inputs),
            None => {
                let request = cx.provider.request("POST", &cx.provider.collection_url(&inputs.path)?);
                let reply = cx.send(request.json(&inputs.body)?)?.success()?;
                created(cx, &inputs, &reply).map_err(Failure::after_write)
            }
        }
    }

    fn delete(cx: &Context<Rest>, before: State<Self>) -> Result<()> {
        let url = cx.provider.object_url(&before.inputs.path, &before.object.outputs.id)?;
        cx.send(cx.provider.request("DELETE", &url))?
            .unless_gone()?
            .map_or(Ok(()), |reply| refuse_page(&reply))
    }
}

fn fetch(cx: &Context<Rest>, url: &str) -> Result<Option<Fields>> {
    cx.send(cx.provider.request("GET", url))?.unless_gone()?.map(|reply| reply.json()).transpose()
}

fn refresh(
    cx: &Context<Rest>,
    inputs: Inputs,
    id: &str,
    notes: &Notes,
    may_hide: &dyn Fn(&[Step]) -> bool,
) -> Result<Option<Found<RestObject>>> {
    let Some(now) = fetch(cx, &cx.provider.object_url(&inputs.path, id)?)? else { return Ok(None) };
    let (body, notes) = observe(&inputs.body, notes, &now, may_hide);
    let object = object(cx, &inputs, id, now, notes)?;
    Ok(Some(Found::new(Inputs { body, ..inputs }, object)))
}

fn created(cx: &Context<Rest>, inputs: &Inputs, reply: &Response) -> Result<Object<Outputs>> {
    refuse_page(reply)?;
    let fields: Fields = reply.json().unwrap_or_default();
    let chosen = inputs.id_in(&inputs.body);
    let id = match inputs.id_in(&fields).or_else(|| chosen.clone()) {
        Some(id) => id,
        None => id_from_elsewhere(cx, inputs, reply)?,
    };
    let overruled = chosen.filter(|chosen| *chosen != id);
    if overruled.is_none() && holds_object(inputs, &fields) {
        return written(cx, inputs, &id, fields);
    }
    cx.checkpoint(&object(cx, inputs, &id, fields, Notes::default())?)?;
    if let Some(chosen) = overruled {
        let name = &inputs.id_field;
        let ids = if cx.is_secret(&["body", name]) {
            "another id".into()
        } else {
            format!("the id `{id}`, not `{chosen}`")
        };
        let message = format!(
            "the server made the object with {ids}; remove `{name}` from `body`, or set it to that id"
        );
        return Err(Failure::uncertain(message).at(&["body", name]));
    }
    written(cx, inputs, &id, read_back(cx, &cx.provider.object_url(&inputs.path, &id)?)?)
}

/// The id of a new object whose reply has none: from a `Location` in the collection, or by lookup.
fn id_from_elsewhere(cx: &Context<Rest>, inputs: &Inputs, reply: &Response) -> Result<String> {
    let location = reply.header("location").and_then(|link| cx.provider.base.follow(&reply.url, link).ok());
    if let Some((collection, id)) =
        location.as_deref().and_then(|url| url.trim_end_matches('/').rsplit_once('/'))
        && collection == reply.url.trim_end_matches('/')
        && !id.contains('?')
    {
        return decode_segment(id);
    }
    let found = match &inputs.lookup_field {
        Some(field) => cx.wait(SETTLING_TIME, || lookup::find_id(cx, inputs, field))?,
        None => None,
    };
    found.ok_or_else(|| {
        reply
            .unexpected(&format!("without an id in `{}` (set `id_field` or `lookup_field`)", inputs.id_field))
    })
}

fn update(cx: &Context<Rest>, before: State<RestObject>, inputs: &Inputs) -> Result<Object<Outputs>> {
    let vanished = Notes::of(&before.object).vanished;
    let satisfied = planning::import_satisfies(&before, cx.inputs);
    let Outputs { id, response } = before.object.outputs;
    if satisfied || cofferdam_sdk::same_value(&before.inputs.body.into(), &cx.inputs.json["body"]) {
        return written(cx, inputs, &id, response);
    }
    let url = cx.provider.object_url(&inputs.path, &id)?;
    let reply = cx.send(cx.provider.request("PUT", &url).json(&inputs.body)?)?.success()?;
    refuse_page(&reply)?;
    let now = match reply.json() {
        Ok(fields) if holds_object(inputs, &fields) && !vanished => fields,
        _ => read_back(cx, &url).map_err(Failure::after_write)?,
    };
    written(cx, inputs, &id, now)
}

/// Whether a write's reply is the object, and not just an id or an acknowledgement such as
/// `{"status": "ok"}`, which may share a field's name by chance.
fn holds_object(inputs: &Inputs, reply: &Fields) -> bool {
    let mut others = inputs.body.iter().filter(|(name, _)| **name != inputs.id_field);
    let has_id = reply.contains_key(&inputs.id_field);
    if others.clone().next().is_none() {
        return has_id;
    }
    others.any(|(name, sent)| reply.get(name).is_some_and(|back| has_id || back == sent))
}

/// A login page or a catch-all route answers 200 to anything, having done nothing.
fn refuse_page(reply: &Response) -> Result<()> {
    if reply.body.trim_ascii_start().starts_with(b"<") {
        Err(reply.unexpected("a page, not JSON"))
    } else {
        Ok(())
    }
}

fn read_back(cx: &Context<Rest>, url: &str) -> Result<Fields> {
    let found = cx.wait(SETTLING_TIME, || fetch(cx, url))?;
    found.ok_or_else(|| Failure::uncertain(format!("the write succeeded, but GET {url} finds nothing")))
}

fn written(cx: &Context<Rest>, inputs: &Inputs, id: &str, now: Fields) -> Result<Object<Outputs>> {
    let notes = Notes::between(&inputs.body, &now);
    object(cx, inputs, id, now, notes)
}

/// What is secret in `body` is secret in `response`, however the server has rewritten it.
fn object(
    cx: &Context<Rest>,
    inputs: &Inputs,
    id: &str,
    response: Fields,
    notes: Notes,
) -> Result<Object<Outputs>> {
    let identity = cx.provider.object_url(&inputs.path, id)?;
    let body = path(&["body"]);
    let in_body = cx
        .inputs
        .secret
        .iter()
        .filter_map(|place| if place.is_empty() { Some(&[][..]) } else { place.strip_prefix(&body[..]) });
    let secret = in_body.map(|place| [&path(&["response"]), place].concat()).collect();
    let secret_id = inputs.body.contains_key(&inputs.id_field) && cx.is_secret(&["body", &inputs.id_field]);
    let object =
        Object { identity, outputs: Outputs { id: id.into(), response }, notes: notes.to_json(), secret };
    Ok(object.secret_if(secret_id, &["id"]))
}
