//! A stack, from its files to an [`Evaluator`].

use std::path::Path;
use std::sync::Arc;

use cofferdam_model::{
    Diagnostic, Diagnostics, Evaluation, Evaluator, FileInfo, Limits, Loader, Move, Purpose, Removal,
    SourceFile, Value,
};

use crate::graph::Unfolding;
use crate::inputs::Binder;
use crate::module::Module;
use crate::{Inputs, lower};

const STACK_SUFFIX: &str = ".stack.hcl";
/// For all of a stack's files together: over 100,000 blocks, whose syntax tree takes about a gigabyte.
const MOST_SOURCE_BYTES: u64 = 32 << 20;

/// A stack that has been read and checked, and whose variables are not yet set.
pub struct Stack {
    pub(crate) root: Module,
    pub(crate) loader: Arc<dyn Loader>,
    pub(crate) limits: Limits,
    /// `vars.hcl` and then the stage's own, where they exist.
    variable_files: Vec<Arc<SourceFile>>,
}

/// A stack with its variables set.
pub struct BoundStack {
    pub(crate) stack: Stack,
    /// In the order of the root's variables.
    pub(crate) values: Vec<Value>,
    warnings: Diagnostics,
}

impl Stack {
    /// Reads `*.stack.hcl`, `vars.hcl` and `STAGE.vars.hcl`, and reports every mistake in the stack
    /// files that shows without evaluating them.
    pub fn load(loader: Arc<dyn Loader>, stage: &str) -> Result<Stack, Diagnostics> {
        Self::load_within(loader, stage, Limits::default())
    }

    /// As [`Stack::load`], with other limits for loading, binding and evaluation.
    pub fn load_within(loader: Arc<dyn Loader>, stage: &str, limits: Limits) -> Result<Stack, Diagnostics> {
        Self::read(loader, stage, limits, false)
    }

    /// As [`Stack::load_within`], but an `import` whose `to` is not declared is left out instead of
    /// refused. Its provider is still configured, and [`BoundStack::undeclared_imports`] lists it.
    pub fn load_for_generation(
        loader: Arc<dyn Loader>,
        stage: &str,
        limits: Limits,
    ) -> Result<Stack, Diagnostics> {
        Self::read(loader, stage, limits, true)
    }

    pub(crate) fn root(&self) -> &Module {
        &self.root
    }

    fn read(
        loader: Arc<dyn Loader>,
        stage: &str,
        limits: Limits,
        generating: bool,
    ) -> Result<Stack, Diagnostics> {
        let listing = (loader.list(Path::new(".")))
            .map_err(|error| Diagnostic::error(format!("cannot list the stack's folder: {error}")))?;
        let files = listing.iter().filter(|(_, info)| *info != FileInfo::Folder);
        // Editors keep locks and backups under names that start with a dot.
        let names: Vec<&str> = files.map(|(name, _)| &**name).filter(|name| !name.starts_with('.')).collect();
        if !names.iter().any(|name| name.ends_with(STACK_SUFFIX)) {
            let help = match names.iter().any(|name| name.ends_with(".tf")) {
                true => "Terraform's `.tf` files are not read. Write the stack in `main.stack.hcl`.",
                false => "Change to a stack's folder, or write one in `main.stack.hcl`.",
            };
            return Err(Diagnostic::error("this folder has no `*.stack.hcl` file").with_help(help).into());
        }

        let mut errors = Diagnostics::new();
        let mut bytes_left = MOST_SOURCE_BYTES;
        let mut read = |name: &&str| {
            read_source(&*loader, name, &mut bytes_left).map_err(|error| errors.push(error)).ok()
        };
        let sources: Vec<_> =
            names.iter().filter(|name| name.ends_with(STACK_SUFFIX)).filter_map(&mut read).collect();
        let own = ["vars.hcl", &format!("{stage}.vars.hcl")];
        let variable_files = own.iter().filter(|name| names.contains(name)).filter_map(read).collect();
        if !errors.is_empty() {
            return Err(errors);
        }
        Ok(Stack { root: lower::module(&sources, limits, generating)?, loader, limits, variable_files })
    }

    /// Sets the variables. From weakest to strongest: defaults, the environment, `vars.hcl`,
    /// `STAGE.vars.hcl`, the given files in order, and assignments in order.
    pub fn bind(self, inputs: &Inputs) -> Result<BoundStack, Diagnostics> {
        let mut binder = Binder::new(&self.root.variables, self.limits);
        binder.take_inputs(inputs, &self.variable_files);
        let (values, warnings) = binder.finish()?;
        Ok(BoundStack { stack: self, values, warnings })
    }

    /// Sets the variables to what [`Evaluator::variables`] gave, as kept in a saved plan.
    pub fn bind_values(self, values: &Value) -> Result<BoundStack, Diagnostics> {
        let mut binder = Binder::new(&self.root.variables, self.limits);
        binder.take_saved(values);
        let (values, warnings) = binder.finish()?;
        Ok(BoundStack { stack: self, values, warnings })
    }

    /// Sets every variable to an unknown of its type, to validate the stack for any values. The
    /// stack's own variable files are still checked.
    pub fn bind_unknown(self) -> Result<BoundStack, Diagnostics> {
        let mut binder = Binder::new(&self.root.variables, self.limits);
        binder.take_inputs(&Inputs::default(), &self.variable_files);
        let (values, warnings) = binder.finish_unknown()?;
        Ok(BoundStack { stack: self, values, warnings })
    }
}

fn read_source(loader: &dyn Loader, name: &str, bytes_left: &mut u64) -> Result<Arc<SourceFile>, Diagnostic> {
    let bytes = loader.read(Path::new(name), *bytes_left).map_err(|error| match error.kind() {
        std::io::ErrorKind::FileTooLarge => {
            *bytes_left = 0;
            let limit = MOST_SOURCE_BYTES >> 20;
            Diagnostic::error(format!("{name} takes the stack's files past the limit of {limit} MiB"))
        }
        _ => Diagnostic::error(format!("cannot read {name}: {error}")),
    })?;
    *bytes_left = bytes_left.saturating_sub(bytes.len() as u64);
    SourceFile::decode(name, &bytes)
}

impl BoundStack {
    /// Values in the given files that no variable takes.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }
}

impl Evaluator for BoundStack {
    fn start(&self, purpose: Purpose) -> Box<dyn Evaluation + '_> {
        Box::new(Unfolding::new(self, purpose))
    }

    fn variables(&self) -> Value {
        let names = self.stack.root.variables.iter().map(|variable| variable.name.clone());
        Value::map(names.zip(self.values.iter().cloned()))
    }

    fn moves(&self) -> &[Move] {
        &self.stack.root.moves
    }

    fn removals(&self) -> &[Removal] {
        &self.stack.root.removals
    }
}
