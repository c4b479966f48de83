//! A stack, from its files to an [`Evaluator`].

use std::sync::{Arc, Mutex};

use cofferdam_model::{
    BlockAddr, Diagnostic, Diagnostics, Evaluation, Evaluator, Limits, Loader, Move, Options, Purpose,
    Removal, SourceFile, Value,
};

use crate::Inputs;
use crate::assets::Assets;
use crate::folders::{Folders, ROOT};
use crate::graph::Unfolding;
use crate::inputs::Binder;
use crate::module::{Module, Named};

/// A stack that has been read and checked, and whose variables are not yet set.
pub struct Stack {
    pub(crate) root: Module,
    pub(crate) loader: Arc<dyn Loader>,
    pub(crate) assets: Mutex<Assets>,
    pub(crate) limits: Limits,
    /// `vars.hcl` and then the stage's own, where they exist.
    variable_files: Vec<Arc<SourceFile>>,
    /// Those of every module, once for each call of it.
    moves: Vec<Move>,
    removals: Vec<Removal>,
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

    fn read(
        loader: Arc<dyn Loader>,
        stage: &str,
        limits: Limits,
        generating: bool,
    ) -> Result<Stack, Diagnostics> {
        let mut folders = Folders::new(&*loader, stage, limits, generating);
        let names = folders.list(ROOT)?;
        let root = folders.lower(ROOT, &names);
        let own = ["vars.hcl".to_owned(), format!("{stage}.vars.hcl")];
        let variable_files =
            own.iter().filter(|name| names.contains(name)).filter_map(|name| folders.read(name)).collect();
        let Some(root) = root.filter(|_| folders.errors.is_empty()) else {
            return Err(folders.errors);
        };
        let (mut moves, mut removals) = (Vec::new(), Vec::new());
        root.visit(&mut Vec::new(), &mut |module, within| {
            moves.extend(module.moves.iter().map(|rule| Move { within: within.to_vec(), ..rule.clone() }));
            removals.extend(
                module.removals.iter().map(|rule| Removal { within: within.to_vec(), ..rule.clone() }),
            );
        });
        let assets = Mutex::new(Assets::new(loader.clone(), limits.asset_bytes));
        Ok(Stack { root, loader, assets, limits, variable_files, moves, removals })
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

    fn options(&self, block: &BlockAddr) -> Option<&Options> {
        let module = block.module.steps().iter().try_fold(&self.stack.root, |module, step| {
            let (Named::Call(call, _), _) = module.names.get(&format!("module.{}", step.name))? else {
                return None;
            };
            Some(&*module.calls[*call].module)
        })?;
        let (Named::Block(position, _), _) =
            module.names.get(&format!("{}.{}", block.type_name, block.name))?
        else {
            return None;
        };
        Some(&module.blocks[*position].options)
    }

    fn moves(&self) -> &[Move] {
        &self.stack.moves
    }

    fn removals(&self) -> &[Removal] {
        &self.stack.removals
    }
}
