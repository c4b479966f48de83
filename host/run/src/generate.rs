//! Writes resource blocks for the `import` blocks that have none.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use cofferdam_lang::Stack;
use cofferdam_model::{Diagnostic, Diagnostics, Imported};

use crate::{Job, Project};

impl Project {
    /// Reads each such object, and writes `render` of them all to a new file in the stack's folder.
    /// Gives how many there were; with none, no file is made.
    pub async fn generate(
        &self,
        job: &Job,
        name: &Path,
        render: impl Fn(&[Imported]) -> String,
    ) -> Result<usize, Diagnostics> {
        let path = self.folder.join(name.file_name().unwrap_or_default());
        let is_here = name.parent().is_some_and(|parent| {
            parent == Path::new("") || parent.canonicalize().is_ok_and(|real| real == self.folder)
        });
        if !is_here || !name.to_string_lossy().ends_with(".stack.hcl") {
            let error = Diagnostic::error(format!("{} would not be part of the stack", name.display()));
            return Err(error
                .with_help("Name a new file in the stack's folder, such as imported.stack.hcl.")
                .into());
        }
        let (grants, files) = self.granted(job)?;
        let stack = Stack::load_for_generation(files.clone(), &self.options.stage, grants.limits())?
            .bind(&self.inputs(job)?)?;
        let wanted = stack.undeclared_imports()?;
        if wanted.is_empty() {
            return Ok(0);
        }
        let (engine, state) = (self.engine(grants, files.clone(), files, job)?, self.state(true)?);
        let wanted = wanted.into_iter().map(|import| (import.address, import.provider, import.id)).collect();
        let imported = engine.read_imports(&stack, &state, self.deployment(&state), wanted).await;
        let imported = imported.map_err(|errors| self.discreetly(errors))?;
        let mut file = self.create(&path, OpenOptions::new().write(true).create_new(true))?;
        let written = file.write_all(render(&imported).as_bytes());
        written.map_err(|error| Diagnostic::error(format!("cannot write {}: {error}", path.display())))?;
        Ok(imported.len())
    }
}
