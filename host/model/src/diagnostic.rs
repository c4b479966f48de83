//! Errors and warnings for users: what, where, and how to fix it.

use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::{InstanceAddr, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// One message. Its text is raw: whoever prints it escapes it. Boxed, so that results stay small.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<DiagnosticParts>);

#[derive(Clone, Debug)]
pub struct DiagnosticParts {
    pub severity: Severity,
    /// What is wrong, in lower case and without a full stop.
    pub summary: String,
    /// How to fix it, in sentences. May hold lines of configuration to copy.
    pub help: Option<String>,
    pub place: Option<Place>,
    /// Other places that bear on it, each with a label.
    pub related: Vec<(Place, String)>,
    pub address: Option<InstanceAddr>,
}

/// Everything that went wrong in one pass.
pub type Diagnostics = Vec<Diagnostic>;

impl Diagnostic {
    pub fn new(severity: Severity, summary: impl Into<String>) -> Self {
        let summary = summary.into();
        Self(Box::new(DiagnosticParts {
            severity,
            summary,
            help: None,
            place: None,
            related: Vec::new(),
            address: None,
        }))
    }

    pub fn error(summary: impl Into<String>) -> Self {
        Self::new(Severity::Error, summary)
    }

    pub fn warning(summary: impl Into<String>) -> Self {
        Self::new(Severity::Warning, summary)
    }

    pub fn note(summary: impl Into<String>) -> Self {
        Self::new(Severity::Note, summary)
    }

    pub fn at(mut self, place: impl Into<Option<Place>>) -> Self {
        self.place = place.into();
        self
    }

    pub fn about(mut self, address: &InstanceAddr) -> Self {
        self.address = Some(address.clone());
        self
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn with_related(mut self, place: Place, label: impl Into<String>) -> Self {
        self.related.push((place, label.into()));
        self
    }

    /// Adds [`did_you_mean`] as the help, if it has a suggestion.
    pub fn suggesting<'a>(mut self, written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        self.help = did_you_mean(written, candidates).or(self.help.take());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// A sentence that names the candidate nearest to a misspelt name, if one is near.
pub fn did_you_mean<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    // Both bounds keep the search quick when the names are an attacker's.
    const LONGEST_NAME: usize = 100;
    const MOST_CANDIDATES: usize = 1000;
    let allowed = written.len().div_ceil(3).min(3);
    let (_, nearest) = (candidates.into_iter().take(MOST_CANDIDATES))
        .filter(|candidate| {
            written.len() <= LONGEST_NAME && candidate.len().abs_diff(written.len()) <= allowed
        })
        .map(|candidate| (strsim::osa_distance(written, candidate), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min()?;
    Some(format!("Did you mean `{nearest}`?"))
}

impl Deref for Diagnostic {
    type Target = DiagnosticParts;

    fn deref(&self) -> &DiagnosticParts {
        &self.0
    }
}

impl DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut DiagnosticParts {
        &mut self.0
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        vec![diagnostic]
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        if let Some(address) = &self.address {
            write!(f, "{address}: ")?;
        }
        f.write_str(&self.summary)?;
        self.help.as_ref().map_or(Ok(()), |help| write!(f, "\n{help}"))
    }
}

impl std::error::Error for Diagnostic {}
