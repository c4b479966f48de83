//! `resource` and `data` blocks.

use std::sync::Arc;

use cofferdam_model::{Mode, Path, PathStep};
use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;

use super::Lowerer;
use super::block::argument;
use super::reference::RESERVED;
use crate::ir::{Expr, Form, Step};
use crate::module::{self, Dependency, Repeat, Target};

pub(super) fn repeat_of(block: &Block) -> Option<(Repeat, &Expression)> {
    let count = argument(block, "count").map(|count| (Repeat::Count, count));
    count.or_else(|| Some((Repeat::ForEach, argument(block, "for_each")?)))
}

impl Lowerer<'_> {
    pub(super) fn resource(&mut self, block: &Block, mode: Mode) {
        let type_name = block.labels[0].as_str();
        if RESERVED.contains(&type_name) {
            let summary = format!("`{type_name}` is a word of the language, and cannot be a type");
            self.refuse(self.place(&block.labels[0]), summary, "A type is written PROVIDER_KIND.");
        }
        if let Some(written) = argument(block, "lifecycle") {
            self.refuse(
                self.place(written),
                "`lifecycle` is a block",
                "Write `lifecycle { ... }`, without `=`.",
            );
        }
        let repeat = self.enter_repeat(block);
        let (options, triggers) = self.options(block, mode);
        let (preconditions, postconditions) = self.lifecycle_conditions(block);
        let own = ["count", "for_each", "depends_on", "provider", "lifecycle"];
        let lowered = module::Block {
            mode,
            type_name: type_name.into(),
            name: block.labels[1].as_str().into(),
            provider: self.provider_for(block, type_name),
            repeat,
            inputs: self.arguments(block, &own, &["lifecycle", "timeouts"]),
            depends_on: self.depends_on(block),
            triggers,
            preconditions,
            postconditions,
            options: Arc::new(options),
        };
        self.bound.clear();
        self.module.blocks.push(lowered);
    }

    /// Lowers `count` or `for_each`, and binds its names until `bound` is cleared.
    pub(super) fn enter_repeat(&mut self, block: &Block) -> Option<(Repeat, Expr)> {
        if argument(block, "count").is_some() && argument(block, "for_each").is_some() {
            let summary = "a block cannot have both `count` and `for_each`";
            self.refuse(self.place_of(block, "for_each"), summary, "Remove one of them.");
        }
        let repeat = repeat_of(block).map(|(how, written)| (how, self.expression(written)));
        // An instance binds a key and a value, as a loop does. No written name can hold a dot.
        self.bound = match repeat {
            Some((Repeat::Count, _)) => vec!["count.index".into(), String::new()],
            Some((Repeat::ForEach, _)) => vec!["each.key".into(), "each.value".into()],
            None => Vec::new(),
        };
        repeat
    }

    pub(super) fn depends_on(&mut self, block: &Block) -> Vec<Dependency> {
        let listed = self.listed(block, "depends_on");
        let dependency = |written: &Expression| {
            let lowered = self.expression(written);
            match lowered.form {
                Form::Module { call, key, output: None } => return Some(Dependency::Module(call, key)),
                Form::Variable(_) | Form::Local(_) | Form::Module { .. } => {
                    return Some(Dependency::Value(lowered));
                }
                _ => {}
            }
            let target = self.target(lowered)?;
            if target.attribute.is_some() {
                let summary = "`depends_on` takes whole resources, not their attributes";
                self.refuse(self.place(written), summary, "Remove the attribute.");
            }
            Some(Dependency::Target(target))
        };
        listed.into_iter().filter_map(dependency).collect()
    }

    /// Reads a reference to a block, with the key and attribute that follow it.
    pub(super) fn target(&mut self, lowered: Expr) -> Option<Target> {
        let (base, steps) = match lowered.form {
            Form::Access(base, steps) => (base.form, Some(steps)),
            other => (other, None),
        };
        let attribute = steps.map(|steps| steps.iter().map(literal_step).collect::<Option<_>>().map(Path));
        match (base, attribute) {
            (_, Some(None)) => {}
            (Form::Block(block), attribute) => {
                return Some(Target { block, key: None, attribute: attribute.flatten() });
            }
            (Form::Instance(block, key), attribute) => {
                return Some(Target { block, key: Some(*key), attribute: attribute.flatten() });
            }
            // Already reported.
            (Form::Literal(value), _) if value.is_unknown() => return None,
            _ => {}
        }
        self.refuse(
            lowered.place,
            "this is not a resource",
            "Write TYPE.NAME or TYPE.NAME[KEY], without quotes.",
        );
        None
    }
}

fn literal_step(step: &Step) -> Option<PathStep> {
    let Step::Key(Expr { form: Form::Literal(key), .. }) = step else {
        return None;
    };
    match key.as_str() {
        Some(name) => Some(PathStep::Key(name.into())),
        None => key.as_number()?.as_i128()?.try_into().ok().map(PathStep::Index),
    }
}
