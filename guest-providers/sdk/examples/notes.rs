//! A whole provider, for an API that keeps notes at `/notes/ID`.

use cofferdam_sdk::http::{BaseUrl, Request, segment};
use cofferdam_sdk::schema::immutable;
use cofferdam_sdk::{Catalog, Context, Found, Object, Provider, Resource, Result, State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
pub struct Settings {
    url: String,
}

pub struct Notes(BaseUrl);

impl Provider for Notes {
    type Settings = Settings;
    const NAME: &str = "notes";
    const VERSION: &str = "0.1.0";
    const DESCRIPTION: &str = "Manages notes";

    fn catalog() -> Catalog<Self> {
        Catalog::default().resource::<Note>()
    }

    fn configure(settings: Settings) -> Result<Self> {
        BaseUrl::parse(&settings.url).map(Notes)
    }

    fn location(&self) -> Option<String> {
        Some(self.0.as_str().into())
    }
}

/// A note on a board.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    #[schemars(transform = immutable)]
    board: String,
    text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Outputs {
    id: String,
}

fn url(cx: &Context<Notes>, note: &Outputs) -> Result<String> {
    cx.provider.0.join(&format!("/notes/{}", segment(&note.id)?))
}

impl Resource for Note {
    type Provider = Notes;
    type Inputs = Note;
    type Outputs = Outputs;
    const NAME: &str = "notes_note";

    fn read(cx: &Context<Notes>, recorded: State<Self>) -> Result<Option<Found<Self>>> {
        let reply = cx.send(Request::new("GET", url(cx, &recorded.object.outputs)?))?.unless_gone()?;
        reply.map(|reply| Ok(Found::new(reply.json()?, recorded.object))).transpose()
    }

    fn reconcile(cx: &Context<Notes>, before: Option<State<Self>>, note: Note) -> Result<Object<Outputs>> {
        let request = match before {
            Some(before) => Request::new("PUT", url(cx, &before.object.outputs)?),
            None => Request::new("POST", cx.provider.0.join("/notes")?),
        };
        let outputs = cx.send(request.json(&note)?)?.success()?.json()?;
        Ok(Object::new(url(cx, &outputs).map_err(|failure| failure.after_write())?, outputs))
    }

    fn delete(cx: &Context<Notes>, before: State<Self>) -> Result<()> {
        cx.send(Request::new("DELETE", url(cx, &before.object.outputs)?))?.unless_gone().map(drop)
    }
}

cofferdam_sdk::export!(Notes);
