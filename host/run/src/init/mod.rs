//! Starts a stack, and proposes grants for the providers that a stack uses.

mod proposal;

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use cofferdam_gate::Grants;
use cofferdam_model::{Diagnostic, Diagnostics, Loader};

use crate::grants::FILE_NAME;
use crate::project::or_empty;
use crate::{Job, Project};

const STARTER: &str = include_str!("starter.stack.hcl");
const STARTER_NAME: &str = "main.stack.hcl";
const HEADING: &str = "# What each provider may touch. Anything not listed here is refused.\n";

/// What `init` did. It never changes a file that exists.
pub struct Initialised {
    /// The names of the files that it wrote.
    pub written: Vec<&'static str>,
    /// Grants for the providers that ask for capabilities and have none.
    pub proposal: String,
}

impl Project {
    pub async fn init(&self, job: &Job) -> Result<Initialised, Diagnostics> {
        let unreadable = |error| Diagnostic::error(format!("cannot list {}: {error}", self.folder.display()));
        let names = self.checkout.files.list(Path::new(".")).map_err(unreadable)?;
        let is_new = !names.iter().any(|(name, _)| name.ends_with(".stack.hcl"));
        let mut written = Vec::new();
        if is_new {
            written.push(self.write_new(STARTER_NAME, STARTER)?);
        }
        let granted = self.grants_as_written()?;
        let proposal = self.propose(job, granted.as_ref()).await.map_err(|errors| self.discreetly(errors))?;
        if granted.is_none() && !proposal.is_empty() {
            written.push(self.write_new(FILE_NAME, &format!("{HEADING}\n{proposal}"))?);
            // The starter's grants are our own. Any others came from what providers asked for.
            if is_new {
                self.trust()?;
            }
        }
        Ok(Initialised { written, proposal })
    }

    async fn propose(&self, job: &Job, granted: Option<&Grants>) -> Result<String, Diagnostics> {
        let (stack, engine) = self.ungranted_session(job)?;
        let mut blocks = Vec::new();
        for needs in engine.needs(&stack, self.deployment(&or_empty(None))).await? {
            if !granted.is_some_and(|grants| grants.mentions(&needs.spec.address)) {
                blocks.extend(proposal::grant(&needs, &self.describe(&needs.spec.source).await?));
            }
        }
        Ok(blocks.join("\n"))
    }

    fn write_new(&self, name: &'static str, text: &str) -> Result<&'static str, Diagnostic> {
        let mut file =
            self.create(&self.folder.join(name), OpenOptions::new().write(true).create_new(true))?;
        file.write_all(text.as_bytes())
            .map_err(|error| Diagnostic::error(format!("cannot write {name}: {error}")))?;
        Ok(name)
    }
}
