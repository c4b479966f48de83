//! Takes typed settings out of one HCL body, and reports whatever is left over.

use std::cell::RefCell;
use std::sync::Arc;

use cofferdam_model::{Diagnostic, Diagnostics, Place, SourceFile, did_you_mean};
use hcl_edit::Span;
use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body, Structure};

/// Collects the errors of one file. Whatever returns `None` for a bad value has reported it here.
pub(super) struct Report<'a> {
    pub file: &'a Arc<SourceFile>,
    pub errors: RefCell<Diagnostics>,
}

impl Report<'_> {
    pub fn place(&self, at: &impl Span) -> Option<Place> {
        at.span().map(|span| Place::new(self.file, span))
    }

    pub fn error(&self, at: &impl Span, summary: impl Into<String>, help: impl Into<String>) {
        self.errors.borrow_mut().push(Diagnostic::error(summary).at(self.place(at)).with_help(help));
    }
}

/// Turns a string into a setting, or says what is wrong with it.
pub(super) trait Parse<T>: Fn(&str) -> Result<T, String> {}
impl<T, F: Fn(&str) -> Result<T, String>> Parse<T> for F {}

pub(super) struct Section<'a> {
    pub report: &'a Report<'a>,
    body: &'a Body,
    settings: Vec<&'static str>,
    blocks: Vec<&'static str>,
    /// Reported already.
    unsupported: Vec<&'static str>,
}

impl<'a> Section<'a> {
    /// Runs `read` on a body, then refuses every key that it did not ask for.
    pub fn read<T>(report: &'a Report<'a>, body: &'a Body, read: impl FnOnce(&mut Self) -> T) -> T {
        let mut section =
            Section { report, body, settings: Vec::new(), blocks: Vec::new(), unsupported: Vec::new() };
        let value = read(&mut section);
        body.iter().for_each(|structure| section.refuse_if_unknown(structure));
        value
    }

    fn refuse_if_unknown(&self, structure: &Structure) {
        let (key, kind, known) = match structure {
            Structure::Attribute(attribute) => (&attribute.key, "setting", &self.settings),
            Structure::Block(block) => (&block.ident, "block", &self.blocks),
        };
        let name = key.as_str();
        if known.contains(&name) || self.unsupported.contains(&name) {
            return;
        }
        let all = [&self.settings[..], &self.blocks].concat();
        let help = if self.settings.contains(&name) {
            format!("Write it as `{name} = ...`.")
        } else if self.blocks.contains(&name) {
            format!("Write it as a block, with braces and no `=`: `{name} {{ ... }}`.")
        } else {
            did_you_mean(name, all.iter().copied())
                .unwrap_or_else(|| format!("Expected here: `{}`.", all.join("`, `")))
        };
        self.report.error(key, format!("unknown {kind} `{name}` in the grants"), help);
    }

    /// Refuses keys that would promise a protection or a right that this version lacks. Tells whether any is there.
    pub fn unsupported(&mut self, keys: &[&'static str]) -> bool {
        for &key in keys {
            let setting = self.body.get_attribute(key).map(|attribute| &attribute.key);
            if let Some(found) = setting.or_else(|| Some(&self.body.get_blocks(key).next()?.ident)) {
                let help = "Remove it. Ignoring it would leave the grants saying what is not so.";
                self.report.error(
                    found,
                    format!("`{key}` is not supported by this version of Cofferdam"),
                    help,
                );
                self.unsupported.push(key);
            }
        }
        !self.unsupported.is_empty()
    }

    pub fn has(&self, key: &str) -> bool {
        self.body.has_attribute(key)
    }

    pub fn expression(&mut self, key: &'static str) -> Option<&'a Expression> {
        self.settings.push(key);
        self.body.get_attribute(key).map(|attribute| &attribute.value)
    }

    pub fn require(&self, block: &Block, key: &str, example: &str) {
        if !self.has(key) {
            let summary = format!("this `{}` block needs `{key}`", block.ident.as_str());
            self.report.error(&block.ident, summary, format!("For example: {key} = {example}"));
        }
    }

    pub fn flag(&mut self, key: &'static str) -> bool {
        let Some(expression) = self.expression(key) else { return false };
        expression.as_bool().unwrap_or_else(|| {
            self.report.error(
                expression,
                format!("`{key}` must be true or false"),
                "Write it without quotes.",
            );
            false
        })
    }

    pub fn string<T>(&mut self, key: &'static str, example: &str, parse: impl Parse<T>) -> Option<T> {
        let expression = self.expression(key)?;
        self.parsed(key, expression, &format!("For example: {key} = {example}"), &parse)
    }

    pub fn list<T>(&mut self, key: &'static str, example: &str, parse: impl Parse<T>) -> Option<Vec<T>> {
        let expression = self.expression(key)?;
        let help = format!("For example: {key} = {example}");
        let Some(items) = expression.as_array() else {
            self.report.error(expression, format!("`{key}` must be a list of strings"), help);
            return None;
        };
        Some(items.iter().filter_map(|item| self.parsed(key, item, &help, &parse)).collect())
    }

    fn parsed<T>(&self, key: &str, expression: &Expression, help: &str, parse: &impl Parse<T>) -> Option<T> {
        let text = expression.as_str().ok_or_else(|| "expected a plain string in quotes".to_owned());
        let report = |why| self.report.error(expression, format!("invalid `{key}`: {why}"), help);
        text.and_then(parse).map_err(report).ok()
    }

    /// The blocks of a kind that takes one label, each with its label if that is valid.
    pub fn labelled<T>(
        &mut self,
        key: &'static str,
        example: &str,
        parse: impl Parse<T>,
    ) -> Vec<(Option<T>, &'a Block)> {
        self.blocks.push(key);
        let help = format!("For example: {key} {example} {{ ... }}");
        let label = |block: &Block| {
            let [label] = &block.labels[..] else {
                self.report.error(&block.ident, format!("`{key}` takes one label"), &help);
                return None;
            };
            let report = |why| self.report.error(label, format!("invalid label of `{key}`: {why}"), &help);
            parse(label.as_str()).map_err(report).ok()
        };
        self.body.get_blocks(key).map(|block| (label(block), block)).collect()
    }

    /// A block that takes no label and appears at most once.
    pub fn block(&mut self, key: &'static str) -> Option<&'a Block> {
        self.blocks.push(key);
        let mut blocks = self.body.get_blocks(key);
        let first = blocks.next()?;
        if let Some(label) = first.labels.first() {
            self.report.error(label, format!("`{key}` takes no label"), "Remove the label.");
        }
        blocks.for_each(|extra| {
            self.report.error(&extra.ident, format!("`{key}` appears twice"), "Keep only one.")
        });
        Some(first)
    }
}
