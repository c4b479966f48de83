//! From text to hcl-edit's syntax tree.

mod scan;

use std::sync::Arc;

use cofferdam_model::{Diagnostic, Place, SourceFile};
use hcl_edit::expr::Expression;
use hcl_edit::parser;
use hcl_edit::structure::Body;
use hcl_edit::template::Template;

pub(crate) use scan::{is_name_char, lexeme_length};

/// Parses a file of HCL. Spans in the result are byte offsets into its text.
///
/// Input that is nested too deeply, or that would take too long to parse, is an error.
pub fn parse(file: &Arc<SourceFile>) -> Result<Body, Diagnostic> {
    parser::parse_body(&scan::prepare(file, true)?).map_err(|error| describe(file, &error))
}

/// Parses text that is one expression.
pub(crate) fn parse_expression(file: &Arc<SourceFile>) -> Result<Expression, Diagnostic> {
    parser::parse_expr(&scan::prepare(file, false)?).map_err(|error| describe(file, &error))
}

/// Parses text that is one template.
pub(crate) fn parse_template(file: &Arc<SourceFile>) -> Result<Template, Diagnostic> {
    parser::parse_template(&scan::prepare_template(file)?).map_err(|error| describe(file, &error))
}

fn describe(file: &Arc<SourceFile>, error: &parser::Error) -> Diagnostic {
    let offset = error.location().offset();
    let message = error.message().replace("`\n`", "a new line");
    Diagnostic::error(format!("syntax error: {message}")).at(Place::new(file, offset..offset + 1))
}
