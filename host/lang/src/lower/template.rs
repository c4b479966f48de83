//! Quoted templates and heredocs.
//!
//! hcl-edit leaves strip markers to its caller, and neither unescapes nor dedents the text inside
//! directives. So a template is laid flat, tidied as HCL prescribes, and nested again.

use cofferdam_model::Place;
use hcl_edit::expr::Expression;
use hcl_edit::template::{Directive, Element, ForTemplateExpr, Strip, Template};

use super::Lowerer;
use crate::ir::{Expr, Form, Loop};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    Quoted,
    Heredoc { indented: bool },
}

enum Piece<'a> {
    /// In a heredoc, at most one line.
    Text(String),
    Tag(Tag<'a>, Strip),
}

enum Tag<'a> {
    Value(&'a Expression),
    If(&'a Expression),
    For(&'a ForTemplateExpr),
    /// `else`, `endif` or `endfor`. Every `if` is given an `else`.
    End,
}

impl Lowerer<'_> {
    pub(super) fn template(&mut self, template: &Template, quoting: Quoting, place: &Place) -> Form {
        let mut pieces = Vec::new();
        self.flatten(template, quoting, &mut pieces);
        // A lone interpolation keeps its type.
        if let [Piece::Tag(Tag::Value(only), _)] = pieces[..] {
            return self.expression(only).form;
        }
        strip(&mut pieces);
        if quoting == (Quoting::Heredoc { indented: true }) {
            dedent(&mut pieces);
        }
        self.nest(&mut pieces.into_iter(), place).form
    }

    fn flatten<'t>(&mut self, template: &'t Template, quoting: Quoting, pieces: &mut Vec<Piece<'t>>) {
        for element in template.iter() {
            match element {
                Element::Literal(literal) => self.literal(self.place(literal), quoting, pieces),
                Element::Interpolation(value) => {
                    pieces.push(Piece::Tag(Tag::Value(&value.expr), value.strip))
                }
                Element::Directive(directive) => match &**directive {
                    Directive::If(choice) => {
                        pieces.push(Piece::Tag(Tag::If(&choice.if_expr.cond_expr), choice.if_expr.strip));
                        self.flatten(&choice.if_expr.template, quoting, pieces);
                        let end = choice.endif_expr.strip;
                        pieces.push(Piece::Tag(
                            Tag::End,
                            choice.else_expr.as_ref().map_or(end, |other| other.strip),
                        ));
                        if let Some(other) = &choice.else_expr {
                            self.flatten(&other.template, quoting, pieces);
                        }
                        pieces.push(Piece::Tag(Tag::End, end));
                    }
                    Directive::For(each) => {
                        pieces.push(Piece::Tag(Tag::For(&each.for_expr), each.for_expr.strip));
                        self.flatten(&each.for_expr.template, quoting, pieces);
                        pieces.push(Piece::Tag(Tag::End, each.endfor_expr.strip));
                    }
                },
            }
        }
    }

    fn literal(&mut self, place: Place, quoting: Quoting, pieces: &mut Vec<Piece>) {
        let raw = place.text();
        let unmarked = |text: &str| Piece::Text(text.replace("$${", "${").replace("%%{", "%{"));
        if quoting != Quoting::Quoted {
            pieces.extend(raw.split_inclusive('\n').map(unmarked));
        } else if !raw.contains('\\') {
            pieces.push(unmarked(raw));
        } else if let Ok(Expression::String(text)) = hcl_edit::parser::parse_expr(&format!("\"{raw}\"")) {
            pieces.push(Piece::Text(text.into_value()));
        } else {
            self.refuse(place, "this text has an invalid escape", r"Write `\\` for a backslash.");
        }
    }

    /// Lowers pieces up to the end of the directive that they are in.
    fn nest(&mut self, pieces: &mut std::vec::IntoIter<Piece>, place: &Place) -> Expr {
        let at = |form| Expr { form, place: place.clone() };
        let (mut parts, mut text) = (Vec::new(), String::new());
        loop {
            let part = match pieces.next() {
                Some(Piece::Text(more)) => {
                    text += &more;
                    continue;
                }
                None | Some(Piece::Tag(Tag::End, _)) => break,
                Some(Piece::Tag(Tag::Value(value), _)) => self.expression(value),
                Some(Piece::Tag(Tag::If(condition), _)) => {
                    let parts =
                        [self.expression(condition), self.nest(pieces, place), self.nest(pieces, place)];
                    at(Form::Conditional(Box::new(parts)))
                }
                Some(Piece::Tag(Tag::For(each), _)) => {
                    let collection = self.expression(&each.collection_expr);
                    let lines = self.in_loop(each.key_var.as_ref(), &each.value_var, |this| {
                        let value = this.nest(pieces, place);
                        Loop { collection, filter: None, key: None, value, grouping: false }
                    });
                    at(Form::Joined(Box::new(at(lines))))
                }
            };
            if !text.is_empty() {
                parts.push(at(Form::Literal(std::mem::take(&mut text).into())));
            }
            parts.push(part);
        }
        if parts.is_empty() {
            return at(Form::Literal(text.into()));
        }
        if !text.is_empty() {
            parts.push(at(Form::Literal(text.into())));
        }
        at(Form::Template(parts.into()))
    }
}

/// Applies `~`, which reaches only the piece beside it.
fn strip(pieces: &mut [Piece]) {
    for position in 1..pieces.len() {
        match &mut pieces[position - 1..=position] {
            [Piece::Text(text), Piece::Tag(_, strip)] if strip.strip_start() => {
                text.truncate(text.trim_end().len())
            }
            [Piece::Tag(_, strip), Piece::Text(text)] if strip.strip_end() => {
                *text = text.trim_start().to_owned()
            }
            _ => {}
        }
    }
}

/// Removes the indentation that all lines share, blank ones aside.
fn dedent(pieces: &mut [Piece]) {
    let (mut indent, mut lines, mut at_line_start) = (usize::MAX, Vec::new(), true);
    for piece in pieces {
        let ends_line = matches!(piece, Piece::Text(text) if text.ends_with('\n'));
        match piece {
            _ if !at_line_start => {}
            Piece::Tag(..) => indent = 0,
            Piece::Text(text) if ends_line && text.trim_start().is_empty() => {}
            Piece::Text(text) => {
                indent = indent.min(text.chars().take_while(|c| c.is_whitespace()).count());
                lines.push(text);
            }
        }
        at_line_start = ends_line;
    }
    for line in lines {
        *line = line.chars().skip(indent).collect();
    }
}
