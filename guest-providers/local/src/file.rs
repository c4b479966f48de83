//! `local_file`, as a resource and as a data source.

use std::path::Path;

use cofferdam_sdk::schema::immutable;
use cofferdam_sdk::{
    Content, Context, DataSource, Document, Failure, Field, Found, Object, Plan, Presence, Resource, Result,
    State, Write,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::place::{granted, normalise};
use crate::{Local, disk};

/// Drifted text beyond this is described and not shown; nobody reads more in a plan.
const LONGEST_SHOWN: u64 = 1 << 20;
/// A data source's text passes through memory several times as JSON.
const LONGEST_READ: u64 = 4 << 20;
/// The notes of a file beside which a write that was cut off left its draft.
const UNFINISHED: &str = "unfinished";

/// A file in a granted folder, written atomically. The import id is its path.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inputs {
    /// Where the file goes, from the stack's folder. Missing parent folders are made.
    #[schemars(transform = immutable)]
    path: String,
    /// Text, or an asset.
    content: Content,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Outputs {
    /// The path, normalised.
    id: String,
    /// The content's SHA-256, in hex. It is secret if the content is.
    content_sha256: String,
}

pub struct LocalFile;

impl Resource for LocalFile {
    type Provider = Local;
    type Inputs = Inputs;
    type Outputs = Outputs;

    const NAME: &str = "local_file";

    fn check(_: &Context<Local>, inputs: &mut Document) -> Vec<Failure> {
        inputs.field(&["path"]).as_str().and_then(|path| normalise(path).err()).into_iter().collect()
    }

    fn plan(cx: &Context<Local>, before: Option<&State<Self>>, plan: &mut Plan) -> Result<()> {
        if let Some(path) = cx.inputs.field(&["path"]).as_str().map(normalise).transpose()? {
            plan.delete_first = before.is_none_or(|before| before.object.identity == path);
            if plan.delete_first {
                plan.update_in_place(&["path"]);
            }
            plan.foretell("id", path.as_str());
            plan.writes.push(Write::File(path));
        }
        let sha256 = match cx.inputs.field(&["content"]) {
            Field::Asset(asset) => Some(asset.sha256.clone()),
            content => content.as_str().map(|text| disk::sha256(&Content::Text(text.into()))),
        };
        if let Some(sha256) = &sha256 {
            plan.foretell("content_sha256", sha256.as_str());
        }
        if let Some(State { object, .. }) = before {
            if object.notes == UNFINISHED {
                plan.update(&["content"]);
            } else if sha256.as_ref() == Some(&object.outputs.content_sha256) {
                plan.satisfied(&["content"]);
            }
            if !plan.changes(&["content"]) {
                plan.keep("content_sha256");
            }
        }
        plan.secret_if(cx.is_secret(&["path"]), "id");
        plan.secret_if(cx.is_secret(&["content"]), "content_sha256");
        Ok(())
    }

    fn foresee_delete(_: &Context<Local>, before: &State<Self>) -> Vec<Write> {
        vec![Write::File(before.object.identity.clone())]
    }

    fn read(cx: &Context<Local>, recorded: State<Self>) -> Result<Option<Found<Self>>> {
        observe(cx, recorded.inputs.path, Some(recorded.inputs.content))
    }

    fn find(cx: &Context<Local>, inputs: Inputs) -> Result<Presence<Self>> {
        Ok(observe(cx, inputs.path, Some(inputs.content))?.into())
    }

    fn import(cx: &Context<Local>, id: &str) -> Result<Option<Found<Self>>> {
        observe(cx, id.into(), None)
    }

    fn reconcile(
        cx: &Context<Local>,
        before: Option<State<Self>>,
        inputs: Inputs,
    ) -> Result<Object<Outputs>> {
        let path = granted(cx.host, &inputs.path, true)?;
        let sha256 = disk::sha256(&inputs.content);
        match before.filter(|before| before.object.identity == path) {
            // Under `ignore_changes` the content is what `read` gave, which may only describe the file.
            Some(State { inputs: old, object: Object { outputs, .. } })
                if (old.content == inputs.content || outputs.content_sha256 == sha256)
                    && Path::new(&path).is_file() =>
            {
                disk::remove(&disk::draft(cx, &path))?;
                Ok(object(cx, path, outputs.content_sha256))
            }
            before => {
                disk::write(cx, &path, &inputs.content, before.is_some())?;
                Ok(object(cx, path, sha256))
            }
        }
    }

    fn delete(cx: &Context<Local>, before: State<Self>) -> Result<()> {
        let path = granted(cx.host, &before.inputs.path, true)?;
        disk::remove(&disk::draft(cx, &path))?;
        disk::remove(Path::new(&path))
    }
}

fn observe(cx: &Context<Local>, path: String, expected: Option<Content>) -> Result<Option<Found<LocalFile>>> {
    let normal = granted(cx.host, &path, true)?;
    // Only text that replaces text is shown. An asset stays out of state, and an import cannot know
    // whether the stack holds the content secret.
    let is_text = matches!(expected, Some(Content::Text(_)));
    let unfinished = disk::draft(cx, &normal).exists();
    let now = match (disk::read(&normal, if is_text { LONGEST_SHOWN } else { 0 })?, &expected) {
        (Some(now), _) => now,
        // A draft alone counts as the file, so that the next apply finishes it or a destroy removes it.
        (None, Some(content)) if unfinished => {
            disk::Reading { sha256: disk::sha256(content), size: 0, text: None }
        }
        (None, _) => return Ok(None),
    };
    let imported = expected.is_none();
    let expected = expected.filter(|content| disk::sha256(content) == now.sha256);
    let marker = (unfinished && expected.is_some()).then(|| cx.subject.marker.clone());
    let content = expected.unwrap_or_else(|| {
        Content::Text(now.text.unwrap_or_else(|| format!("({} bytes on disk)", now.size)))
    });
    let mut object = object(cx, normal, now.sha256).secret_if(imported, &["content_sha256"]);
    object.notes = unfinished.then_some(UNFINISHED).into();
    Ok(Some(Found { marker, ..Found::new(Inputs { path, content }, object) }))
}

/// A hash lets a short secret be guessed, so it is as secret as the content.
fn object(cx: &Context<Local>, path: String, content_sha256: String) -> Object<Outputs> {
    Object::new(path.clone(), Outputs { id: path, content_sha256 })
        .secret_if(cx.is_secret(&["path"]), &["id"])
        .secret_if(cx.is_secret(&["content"]), &["content_sha256"])
}

/// Reads a text file in a granted folder.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadInputs {
    /// The file, from the stack's folder.
    path: String,
}

#[derive(Serialize, JsonSchema)]
pub struct ReadOutputs {
    /// The path, normalised.
    id: String,
    /// The file's text, exactly.
    content: String,
}

pub struct ReadFile;

impl DataSource for ReadFile {
    type Provider = Local;
    type Inputs = ReadInputs;
    type Outputs = ReadOutputs;

    const NAME: &str = "local_file";

    fn read(cx: &Context<Local>, inputs: ReadInputs) -> Result<ReadOutputs> {
        let id = granted(cx.host, &inputs.path, false)?;
        let refuse = |problem: &str| Failure::rejected(format!("`{id}` {problem}")).at(&["path"]);
        if std::fs::metadata(&id).is_ok_and(|metadata| metadata.len() > LONGEST_READ) {
            return Err(refuse(&format!("is over {} MiB; use it as an asset instead", LONGEST_READ >> 20)));
        }
        let reading = disk::read(&id, LONGEST_READ)?.ok_or_else(|| refuse("does not exist"))?;
        let content = reading.text.ok_or_else(|| refuse("is not UTF-8 text; use it as an asset instead"))?;
        Ok(ReadOutputs { id, content })
    }
}
