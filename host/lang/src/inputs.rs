//! Values for the root's variables.

use std::sync::Arc;

use cofferdam_model::{Diagnostic, Diagnostics, Kind, Limits, Place, Severity, SourceFile, Value};
use foldhash::HashMap;
use hcl_edit::structure::Structure;

use crate::limits::{Budget, MOST_SUGGESTIONS};
use crate::lower::{constant, place_in};
use crate::module::Variable;
use crate::types::Type;
use crate::{convert, syntax};

/// Values for variables from outside the stack's folder.
#[derive(Clone, Default)]
pub struct Inputs {
    /// The `COFFERDAM_VAR_` variables, without that prefix. Those that name no variable are ignored.
    pub environment: Vec<(String, String)>,
    /// Each `--var-file`: JSON if its name ends in `.json`, and otherwise HCL.
    pub files: Vec<Arc<SourceFile>>,
    /// Each `--var`, as a name and its text.
    pub assignments: Vec<(String, String)>,
}

/// The strongest value offered so far for one variable.
struct Offer {
    value: Result<Value, Diagnostic>,
    /// Where it came from, as a message says it.
    from: String,
    place: Option<Place>,
}

pub(crate) struct Binder<'a> {
    variables: &'a [Variable],
    positions: HashMap<&'a str, usize>,
    offers: Vec<Option<Offer>>,
    budget: Budget,
    diagnostics: Diagnostics,
}

impl<'a> Binder<'a> {
    pub fn new(variables: &'a [Variable], limits: Limits) -> Self {
        Binder {
            variables,
            positions: variables.iter().map(|variable| &*variable.name).zip(0..).collect(),
            offers: variables.iter().map(|_| None).collect(),
            budget: Budget::new(limits),
            diagnostics: Vec::new(),
        }
    }

    pub fn take_inputs(&mut self, inputs: &Inputs, own_files: &[Arc<SourceFile>]) {
        for (name, text) in &inputs.environment {
            if let Some(&position) = self.positions.get(&**name) {
                self.take_text(position, text, format!("COFFERDAM_VAR_{name}"));
            }
        }
        // A file given on the command line may serve several stacks. The stack's own cannot.
        own_files.iter().for_each(|file| self.take_file(file, Severity::Error));
        inputs.files.iter().for_each(|file| self.take_file(file, Severity::Warning));
        for (name, text) in &inputs.assignments {
            if let Some(position) = self.find(name, "--var", None, Severity::Error) {
                self.take_text(position, text, "--var".into());
            }
        }
    }

    pub fn take_saved(&mut self, values: &Value) {
        self.take_map(values, "the saved plan", Severity::Error);
    }

    fn take_map(&mut self, values: &Value, from: &str, stray: Severity) {
        for (name, value) in values.entries() {
            if let Some(position) = self.find(&name, from, None, stray) {
                self.offers[position] = Some(Offer { value: Ok(value), from: from.into(), place: None });
            }
        }
    }

    /// Text stands for itself, unless the variable's type calls for more than a primitive.
    fn take_text(&mut self, position: usize, text: &str, from: String) {
        let value = match self.variables[position].constraint {
            None | Some(Type::Primitive(_)) => Ok(text.into()),
            Some(_) => {
                let file = SourceFile::new(&from, text.trim());
                syntax::parse_expression(&file).and_then(|parsed| constant(&file, &parsed, &mut self.budget))
            }
        };
        self.offers[position] = Some(Offer { value, from, place: None });
    }

    fn take_file(&mut self, file: &Arc<SourceFile>, stray: Severity) {
        if file.name.to_ascii_lowercase().ends_with(".json") {
            let problem = match Value::from_written_json(&file.text) {
                Ok(values) if values.as_map().is_some() => return self.take_map(&values, &file.name, stray),
                Ok(other) => convert::mismatch("an object", &other),
                Err(error) => error.to_string(),
            };
            return self.report(Diagnostic::error(format!("cannot read {}: {problem}", file.name)));
        }
        let body = match syntax::parse(file) {
            Ok(body) => body,
            Err(error) => return self.report(error),
        };
        for structure in &body {
            let attribute = match structure {
                Structure::Attribute(attribute) => attribute,
                Structure::Block(block) => {
                    let error = Diagnostic::error("a file of variables cannot hold blocks");
                    self.report(error.at(place_in(file, &block.ident)).with_help("Write `NAME = VALUE`."));
                    continue;
                }
            };
            let name = Some(place_in(file, &attribute.key));
            if let Some(position) = self.find(&attribute.key, &file.name, name, stray) {
                let value = constant(file, &attribute.value, &mut self.budget);
                let place = Some(place_in(file, &attribute.value));
                self.offers[position] = Some(Offer { value, from: file.name.clone(), place });
            }
        }
    }

    fn find(&mut self, name: &str, from: &str, place: Option<Place>, stray: Severity) -> Option<usize> {
        let position = self.positions.get(name).copied();
        if position.is_none() {
            let summary = format!("{from} sets `{name}`, which is not a variable of this stack");
            let diagnostic = Diagnostic::new(stray, summary)
                .at(place)
                .with_help(format!("Remove it, or declare it with `variable \"{name}\" {{}}`."));
            let candidates = if self.diagnostics.len() < MOST_SUGGESTIONS { self.variables } else { &[] };
            self.report(diagnostic.suggesting(name, candidates.iter().map(|variable| &*variable.name)));
        }
        position
    }

    /// Reports on a line of unclear purpose, which is hidden if it could hold a secret.
    fn report(&mut self, mut diagnostic: Diagnostic) {
        if self.variables.iter().any(|variable| variable.sensitive) {
            let mask =
                |lines: &str| lines.bytes().map(|byte| if byte == b'\n' { '\n' } else { '*' }).collect();
            diagnostic.place = diagnostic.place.as_ref().map(|place| place.excerpt(mask));
        }
        self.diagnostics.push(diagnostic);
    }

    /// The values in the order of the variables, and any warnings.
    pub fn finish(self) -> Result<(Vec<Value>, Diagnostics), Diagnostics> {
        self.finish_with(|variable, given| given.or(variable.default.clone()))
    }

    pub fn finish_unknown(self) -> Result<(Vec<Value>, Diagnostics), Diagnostics> {
        let kind = |variable: &Variable| variable.constraint.as_ref().map_or(Kind::Any, Type::kind);
        self.finish_with(|variable, _| Some(convert::unknown(kind(variable))))
    }

    fn finish_with(
        mut self,
        choose: impl Fn(&Variable, Option<Value>) -> Option<Value>,
    ) -> Result<(Vec<Value>, Diagnostics), Diagnostics> {
        let mut values = Vec::new();
        for (variable, offer) in self.variables.iter().zip(self.offers) {
            let given = offer.map(|offer| accept(variable, offer, &mut self.budget)).transpose();
            match given.and_then(|given| choose(variable, given).ok_or_else(|| unset(variable))) {
                Ok(value) => values.push(value.secret_if(variable.sensitive)),
                Err(error) => self.diagnostics.push(error),
            }
        }
        if self.diagnostics.iter().any(Diagnostic::is_error) {
            return Err(self.diagnostics);
        }
        Ok((values, self.diagnostics))
    }
}

fn accept(variable: &Variable, offer: Offer, budget: &mut Budget) -> Result<Value, Diagnostic> {
    let Offer { value, from, place } = offer;
    let refuse = |problem: &str| {
        let summary = format!("the value of `var.{}` from {from} is not valid: {problem}", variable.name);
        let place = place.clone().filter(|_| !variable.sensitive);
        Diagnostic::error(summary).at(place.unwrap_or_else(|| variable.header.clone()))
    };
    let value = value.map_err(|error| match variable.sensitive {
        true => refuse("it is not a constant in HCL syntax").with_help("Put quotes around strings."),
        false => refuse(&error.summary).at(error.place.clone()),
    })?;
    variable.accept(&value, budget).map_err(|problem| refuse(&problem))
}

fn unset(variable: &Variable) -> Diagnostic {
    let name = &variable.name;
    let about = variable.description.as_ref().map_or(String::new(), |text| format!("{}\n", text.trim_end()));
    Diagnostic::error(format!("the variable `{name}` has no value")).at(variable.header.clone()).with_help(
        format!("{about}Set it with `--var {name}=VALUE`, in vars.hcl, or as COFFERDAM_VAR_{name}."),
    )
}
