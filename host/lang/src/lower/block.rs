//! Reading the labels, arguments and nested blocks of any block.

use std::sync::Arc;

use cofferdam_model::{Diagnostic, Kind, Place, Value};
use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;
use hcl_edit::{Ident, Span};

use super::{Lowerer, constant, omitted};
use crate::convert;
use crate::module::{Argument, Arguments};

pub(super) fn argument<'a>(block: &'a Block, name: &str) -> Option<&'a Expression> {
    block.body.get_attribute(name).map(|attribute| &attribute.value)
}

impl Lowerer<'_> {
    /// The block's type and labels.
    pub(super) fn header(&self, block: &Block) -> Place {
        let keyword = block.ident.span().unwrap_or_default();
        let end = block.labels.last().and_then(Span::span).map_or(keyword.end, |label| label.end);
        Place::new(&self.file, keyword.start..end)
    }

    pub(super) fn has_labels(&mut self, block: &Block, wanted: &[&str]) -> bool {
        let keyword = block.ident.as_str();
        if block.labels.len() != wanted.len() {
            let labels: String = wanted.iter().map(|label| format!(" \"{label}\"")).collect();
            let summary = format!("this `{keyword}` block has the wrong number of labels");
            self.refuse(self.header(block), summary, format!("Write `{keyword}{labels} {{`."));
            return false;
        }
        block.labels.iter().all(|label| self.is_name(label.as_str(), self.place(label)))
    }

    pub(super) fn is_name(&mut self, text: &str, place: Place) -> bool {
        let valid = Ident::try_new(text).is_ok();
        if !valid {
            let help = "A name starts with a letter or `_`, and holds only letters, digits, `_` and `-`.";
            self.refuse(place, format!("`{text}` is not a valid name"), help);
        }
        valid
    }

    /// Reports every argument and nested block but these.
    pub(super) fn allow_only(&mut self, block: &Block, arguments: &[&str], blocks: &[&str]) {
        for attribute in
            block.body.attributes().filter(|attribute| !arguments.contains(&attribute.key.as_str()))
        {
            let name = attribute.key.as_str();
            let error =
                Diagnostic::error(format!("`{name}` is not an argument of `{}`", block.ident.as_str()))
                    .at(self.place(&attribute.key))
                    .with_help(match arguments {
                        _ if blocks.contains(&name) => format!("Write it as a block: `{name} {{ ... }}`."),
                        [_, ..] if name == "ephemeral" => {
                            "Write `sensitive = true`. A secret is sealed in state and in saved plans."
                                .to_owned()
                        }
                        [] => "Remove it.".to_owned(),
                        _ => format!("Its arguments are {}.", arguments.join(", ")),
                    });
            self.errors.push(error.suggesting(name, arguments.iter().copied()));
        }
        for nested in block.body.blocks().filter(|nested| !blocks.contains(&nested.ident.as_str())) {
            self.unknown_block(nested, blocks);
        }
    }

    pub(super) fn unknown_block(&mut self, block: &Block, known: &[&str]) {
        let keyword = block.ident.as_str();
        let error = match omitted::advice(block) {
            Some(help) => Diagnostic::error(format!("`{keyword}` blocks are not supported")).with_help(help),
            None if known.is_empty() => {
                Diagnostic::error(format!("a `{keyword}` block does not belong here"))
            }
            None => Diagnostic::error(format!("a `{keyword}` block does not belong here"))
                .with_help(format!("The blocks allowed here are {}.", known.join(", ")))
                .suggesting(keyword, known.iter().copied()),
        };
        self.errors.push(error.at(self.header(block)));
    }

    /// Reports a block that stands where a value is wanted.
    pub(super) fn nested_input(&mut self, block: &Block) {
        let name = block.ident.as_str();
        match name {
            "provisioner" | "connection" | "dynamic" => return self.unknown_block(block, &[]),
            "precondition" | "postcondition" => {
                let help = "Put it inside the `lifecycle { ... }` of a resource or data source.";
                return self.refuse(
                    self.header(block),
                    format!("a `{name}` block does not belong here"),
                    help,
                );
            }
            _ => {}
        }
        let help = format!("Write `{name} = {{ ... }}`, or `{name} = [{{ ... }}, {{ ... }}]` for several.");
        self.refuse(self.header(block), format!("`{name}` is written as a block, not as a value"), help);
    }

    /// A nested block that may appear once.
    pub(super) fn nested<'b>(&mut self, block: &'b Block, keyword: &'b str) -> Option<&'b Block> {
        let mut found = block.body.get_blocks(keyword);
        let first = found.next()?;
        for repeat in found {
            self.refuse(
                self.header(repeat),
                format!("there is already a `{keyword}` block"),
                "Merge the two.",
            );
        }
        self.has_labels(first, &[]).then_some(first)
    }

    /// Every argument that is not the language's own.
    pub(super) fn arguments(
        &mut self,
        block: &Block,
        own_arguments: &[&str],
        own_blocks: &[&str],
    ) -> Arguments {
        for nested in block.body.blocks().filter(|nested| !own_blocks.contains(&nested.ident.as_str())) {
            self.nested_input(nested);
        }
        let entries = (block.body.attributes())
            .filter(|attribute| !own_arguments.contains(&attribute.key.as_str()))
            .map(|attribute| {
                let span = self.place(&attribute.key).span.start..self.place(&attribute.value).span.end;
                let place = Place::new(&self.file, span);
                Argument {
                    name: attribute.key.as_str().into(),
                    place,
                    value: self.expression(&attribute.value),
                }
            })
            .collect();
        Arguments { header: self.header(block), entries }
    }

    pub(super) fn required<'b>(&mut self, block: &'b Block, name: &str) -> Option<&'b Expression> {
        let found = argument(block, name);
        if found.is_none() {
            let summary = format!("this `{}` block has no `{name}`", block.ident.as_str());
            self.refuse(self.header(block), summary, format!("Add `{name} = ...`."));
        }
        found
    }

    /// The elements of an argument that must be written as a list.
    pub(super) fn listed<'b>(&mut self, block: &'b Block, name: &str) -> Vec<&'b Expression> {
        match argument(block, name) {
            None => {}
            Some(Expression::Array(items)) => return items.iter().collect(),
            Some(other) => {
                let summary = format!("`{name}` must be a list that is written out");
                self.refuse(self.place(other), summary, format!("Write `{name} = [...]`."));
            }
        }
        Vec::new()
    }

    pub(super) fn constant(&mut self, expression: &Expression) -> Option<Value> {
        constant(&self.file, expression, self.budget).map_err(|error| self.errors.push(error)).ok()
    }

    fn setting(&mut self, block: &Block, name: &str, kind: Kind) -> Option<Value> {
        let expression = argument(block, name)?;
        let value = self.constant(expression).filter(|value| !value.is_null())?;
        let error = |problem| Diagnostic::error(format!("`{name}` is not valid: {problem}"));
        convert::primitive(&value, kind)
            .map_err(|problem| self.errors.push(error(problem).at(self.place(expression))))
            .ok()
    }

    pub(super) fn flag(&mut self, block: &Block, name: &str) -> Option<bool> {
        self.setting(block, name, Kind::Bool)?.as_bool()
    }

    pub(super) fn text_setting(&mut self, block: &Block, name: &str) -> Option<Arc<str>> {
        self.setting(block, name, Kind::String)?.as_str().map(Arc::from)
    }

    /// The place of an argument's value, or else of the block's header.
    pub(super) fn place_of(&self, block: &Block, name: &str) -> Place {
        argument(block, name).map_or_else(|| self.header(block), |value| self.place(value))
    }
}
