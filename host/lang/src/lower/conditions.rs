//! `validation`, `precondition` and `postcondition` blocks.

use hcl_edit::structure::Block;

use super::Lowerer;
use crate::module::{Condition, Validation};

impl Lowerer<'_> {
    /// The position of a variable's validations among the module's, if it has any.
    pub(super) fn validation(&mut self, variable: &Block) -> Option<usize> {
        self.validating = true;
        let conditions = self.conditions(variable, "validation");
        self.validating = false;
        if conditions.is_empty() {
            return None;
        }
        self.module.validations.push(Validation { variable: self.module.variables.len(), conditions });
        Some(self.module.validations.len() - 1)
    }

    /// The preconditions and the postconditions of a `resource` or `data` block.
    pub(super) fn lifecycle_conditions(&mut self, block: &Block) -> (Vec<Condition>, Vec<Condition>) {
        let Some(lifecycle) = block.body.get_blocks("lifecycle").next() else { return Default::default() };
        let before = self.conditions(lifecycle, "precondition");
        self.bound.push("self".into());
        let after = self.conditions(lifecycle, "postcondition");
        self.bound.pop();
        (before, after)
    }

    pub(super) fn conditions(&mut self, parent: &Block, keyword: &str) -> Vec<Condition> {
        let condition = |block: &Block| {
            self.has_labels(block, &[]);
            self.allow_only(block, &["condition", "error_message"], &[]);
            let [test, message] = ["condition", "error_message"]
                .map(|name| self.required(block, name).map(|written| self.expression(written)));
            Some(Condition { test: test?, message: message? })
        };
        parent.body.get_blocks(keyword).filter_map(condition).collect()
    }
}
