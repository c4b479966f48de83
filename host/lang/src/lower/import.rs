//! `import` blocks.

use std::sync::Arc;

use cofferdam_model::{BlockAddr, Diagnostic, InstanceAddr, Key, Mode, ModulePath, Place, did_you_mean};
use hcl_edit::expr::{Expression, TraversalOperator};
use hcl_edit::structure::Block;

use super::block::argument;
use super::{Lowerer, declared_twice};
use crate::ir::Expr;
use crate::limits::MOST_SUGGESTIONS;
use crate::module::{Import, ImportTarget, Module, Named, Repeat, Undeclared};

/// One `module.NAME[KEY]` or `TYPE.NAME[KEY]` of an address.
struct Segment {
    name: String,
    key: Option<Expr>,
}

impl Lowerer<'_> {
    pub(super) fn import(&mut self, block: &Block) -> Option<()> {
        if !self.is_root() {
            let help = "Move it to the stack's own folder, and write `to = module.NAME.TYPE.NAME`.";
            self.refuse(self.header(block), "a module cannot hold an `import` block", help);
            return None;
        }
        self.allow_only(block, &["to", "id", "provider", "for_each"], &[]);
        let for_each = self.enter_repeat(block).map(|(_, each)| each);
        let id = self.required(block, "id").map(|id| self.expression(id));
        let segments = self.required(block, "to").and_then(|to| self.segments(to));
        self.bound.clear();
        let (id, segments, place) = (id?, segments?, self.place_of(block, "to"));
        if let ([Segment { name, key: None }], None) = (&segments[..], &for_each)
            && !self.module.names.contains_key(name)
        {
            return self.undeclared(block, name, id, place);
        }
        // Positions among the calls mean nothing if one of them failed to load.
        if self.module.calls.len() < self.called.len() {
            return None;
        }
        let found = follow(&self.module, &segments, self.errors.len() < MOST_SUGGESTIONS);
        let (route, provider) = found.map_err(|error| self.errors.push(error.at(place.clone()))).ok()?;
        if argument(block, "provider").is_some() && Some(self.provider_for(block, "")) != provider {
            let summary = "the resource has another provider";
            self.refuse(self.place_of(block, "provider"), summary, "Name the same one in both blocks.");
        }
        let targets = &mut self.module.import_targets;
        let position = *self.module.import_routes.entry(route.clone()).or_insert_with(|| {
            targets.push(ImportTarget { route, imports: Vec::new() });
            targets.len() - 1
        });
        let keys = segments.into_iter().map(|segment| segment.key).collect();
        targets[position].imports.push(Import { for_each, keys, id, place });
        Some(())
    }

    fn segments(&mut self, written: &Expression) -> Option<Vec<Segment>> {
        let segments = self.read_segments(written).filter(|segments| {
            let calls = segments.iter().take_while(|segment| segment.name.starts_with("module.")).count();
            let is_reserved = |word| super::reference::RESERVED.contains(&word);
            matches!(&segments[calls..], [last] if !last.name.split('.').next().is_some_and(is_reserved))
        });
        if segments.is_none() {
            let help = "Write TYPE.NAME, TYPE.NAME[KEY] or module.NAME.TYPE.NAME, without quotes around it.";
            self.refuse(self.place(written), "this is not the address of a resource", help);
        }
        segments
    }

    fn read_segments(&mut self, written: &Expression) -> Option<Vec<Segment>> {
        let traversal = written.as_traversal()?;
        let mut first_word = Some(traversal.expr.as_variable()?.as_str());
        let mut segments: Vec<Segment> = Vec::new();
        for operator in &traversal.operators {
            match (operator.value(), first_word.take()) {
                (TraversalOperator::GetAttr(word), None) => first_word = Some(word.as_str()),
                (TraversalOperator::GetAttr(word), Some(first)) => {
                    segments.push(Segment { name: format!("{first}.{}", word.as_str()), key: None });
                }
                (_, None) => {
                    segments.last_mut().filter(|last| last.key.is_none())?.key = Some(self.key(operator)?)
                }
                (_, Some(_)) => return None,
            }
        }
        first_word.is_none().then_some(segments)
    }

    fn undeclared(&mut self, block: &Block, name: &str, id: Expr, place: Place) -> Option<()> {
        if !self.setting.generating {
            let declared = self.module.names.keys().filter(|_| self.errors.len() < MOST_SUGGESTIONS);
            let near =
                did_you_mean(name, declared.map(String::as_str)).map_or(String::new(), |near| near + " ");
            let help = "Write its `resource` block, or have it written with \
                        `cofferdam plan --generate-config-out FILE`.";
            self.refuse(place, format!("`{name}` is not declared"), near + help);
            return None;
        }
        if let Some(first) = self.undeclared.insert(name.to_owned(), place.clone()) {
            let error = declared_twice(&format!("import {{ to = {name} }}"), place.clone(), &first);
            self.errors.push(error.with_help("Remove one of them."));
        }
        let (type_name, name) = name.split_once('.')?;
        let provider = self.provider_for(block, type_name);
        let (module, mode) = (ModulePath::root(), Mode::Managed);
        let block = Arc::new(BlockAddr { module, mode, type_name: type_name.into(), name: name.into() });
        let address = InstanceAddr { block, key: Key::Single };
        self.module.undeclared.push(Undeclared { address, provider, id, place });
        Some(())
    }
}

/// The route to a resource, and its provider's position in `module` unless a call fails to pass it.
fn follow(
    module: &Module,
    segments: &[Segment],
    suggest: bool,
) -> Result<(Vec<usize>, Option<usize>), Diagnostic> {
    let Segment { name, key } = &segments[0];
    let Some(&(Named::Block(position, repeat) | Named::Call(position, repeat), _)) = module.names.get(name)
    else {
        let declared = module.names.keys().map(String::as_str).take_while(|_| suggest);
        return Err(Diagnostic::error(format!("`{name}` is not declared")).suggesting(name, declared));
    };
    if repeat.is_some() != key.is_some() {
        let (problem, form) = match repeat {
            None => ("has neither `count` nor `for_each`", ""),
            Some(Repeat::Count) => ("has `count`, so it needs an index", "[0]"),
            Some(Repeat::ForEach) => ("has `for_each`, so it needs a key", "[\"key\"]"),
        };
        return Err(
            Diagnostic::error(format!("`{name}` {problem}")).with_help(format!("Write `{name}{form}`."))
        );
    }
    if segments.len() == 1 {
        return Ok((vec![position], Some(module.blocks[position].provider)));
    }
    let call = &module.calls[position];
    let (mut route, provider) = follow(&call.module, &segments[1..], suggest)?;
    route.insert(0, position);
    Ok((route, provider.and_then(|inner| call.providers.get(inner).copied())))
}
