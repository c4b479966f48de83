//! State as versioned JSON, which `docs/state.md` describes.

mod document;
mod origins;

use cofferdam_model::{Diagnostic, SourceFile, State};
use serde::Deserialize;

use crate::data_key::WrappedKey;
use crate::format::{Replay, Unreadable};
use crate::{Run, Unseal};
use document::{Document, PastRun};

/// Raised whenever an older program could misread an export. Every earlier one must still import.
const FORMAT: u64 = 1;

/// Everything that a store holds for one stage. Sealed values stay sealed.
pub struct Export {
    pub state: State,
    pub(crate) stage: String,
    pub(crate) data_key: Option<WrappedKey>,
    pub(crate) history: Vec<Run>,
}

impl Export {
    pub(crate) fn of(replay: &Replay, stage: &str) -> Result<Export, Unreadable> {
        Ok(Export {
            state: replay.state(&Unseal::Never)?,
            stage: stage.into(),
            data_key: replay.ledger.wrapped_key.clone(),
            history: replay.history()?,
        })
    }

    /// The same state always gives the same text.
    pub fn to_json(&self) -> String {
        pretty(&Document::of(self))
    }

    /// Checks the form of everything, and that what one part refers to is there.
    pub fn parse(file: &SourceFile) -> Result<Export, Diagnostic> {
        #[derive(Deserialize)]
        struct Version {
            format: u64,
        }
        let invalid = |why: String| {
            Diagnostic::error(format!("{} is not a valid state export: {why}", file.name))
                .with_help("`cofferdam state export` writes one. Nothing was imported.")
        };
        let Version { format } =
            serde_json::from_str(&file.text).map_err(|error| invalid(error.to_string()))?;
        if format > FORMAT {
            return Err(Diagnostic::error(format!(
                "{} was written by a newer Cofferdam (format {format}; this one reads {FORMAT})",
                file.name
            ))
            .with_help("Upgrade Cofferdam."));
        }
        let document: Document =
            serde_json::from_str(&file.text).map_err(|error| invalid(error.to_string()))?;
        document.into_export().map_err(invalid)
    }
}

/// A list of runs, in the form that they have in an export.
pub fn history_json(runs: &[Run]) -> String {
    pretty(&runs.iter().map(PastRun::of).collect::<Vec<_>>())
}

fn pretty(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("keys are strings and numbers are finite") + "\n"
}

/// The records, intents and outputs that are not open.
pub(crate) fn sealed_count(state: &State) -> usize {
    state.records.values().filter(|record| record.contents.open().is_none()).count()
        + state.intents.values().filter(|intent| intent.contents.open().is_none()).count()
        + state.outputs.values().filter(|output| output.open().is_none()).count()
}
