//! The table of functions. Each family is a file, and `call` stands between them and the evaluator.

mod assets;
mod call;
mod charsets;
mod conversions;
mod csv;
mod dates;
mod encodings;
mod files;
mod format;
mod hashes;
mod lists;
mod maps;
mod networks;
mod numbers;
mod omitted;
mod paths;
mod patterns;
mod sets;
mod strings;
mod templates;
mod yaml_decode;
mod yaml_encode;

use cofferdam_model::{Kind, Value};

pub(crate) use call::call;
use call::{Call, Stop};
pub(crate) use omitted::advice;
pub(crate) use templates::Templates;

const FAMILIES: &[&[Function]] = &[
    assets::FUNCTIONS,
    charsets::FUNCTIONS,
    conversions::FUNCTIONS,
    csv::FUNCTIONS,
    dates::FUNCTIONS,
    encodings::FUNCTIONS,
    files::FUNCTIONS,
    format::FUNCTIONS,
    hashes::FUNCTIONS,
    lists::FUNCTIONS,
    maps::FUNCTIONS,
    networks::FUNCTIONS,
    numbers::FUNCTIONS,
    paths::FUNCTIONS,
    patterns::FUNCTIONS,
    sets::FUNCTIONS,
    strings::FUNCTIONS,
    templates::FUNCTIONS,
    yaml_decode::FUNCTIONS,
    yaml_encode::FUNCTIONS,
];

pub(crate) fn find(name: &str) -> Option<&'static Function> {
    FAMILIES.iter().copied().flatten().find(|function| function.name == name)
}

/// The name of every function.
pub fn names() -> impl Iterator<Item = &'static str> {
    FAMILIES.iter().copied().flatten().map(|function| function.name).chain(["try", "can"])
}

type Returned<T = Value> = Result<T, Stop>;
/// Gets arguments that have their parameters' types, and are known as far as it reads them.
type Body = fn(&mut Call, &[Value]) -> Returned;

pub(crate) struct Function {
    name: &'static str,
    parameters: &'static [Parameter],
    /// The fewest and most arguments. Those past the last parameter are like it.
    arity: (usize, usize),
    /// The type of the result, which an unknown result has too.
    pub returns: Kind,
    body: Body,
}

#[derive(Clone, Copy)]
struct Parameter(Takes, Reads);

#[derive(Clone, Copy)]
enum Takes {
    /// Null too.
    Anything,
    /// Converted to this string, number or bool.
    Primitive(Kind),
    /// A list or a set.
    Sequence,
    Map,
}

/// How far into an argument a function looks. If anything that far in is unknown, so is the result,
/// and the marks that far in go on the result. Anything deeper passes through with its own marks.
#[derive(Clone, Copy, PartialEq)]
enum Reads {
    Nothing,
    /// Its size, or one element.
    Shape,
    /// As `Shape`, but it goes through every element and pays for that.
    Elements,
    Everything,
}

const TEXT: Parameter = Parameter(Takes::Primitive(Kind::String), Reads::Everything);
const NUMBER: Parameter = Parameter(Takes::Primitive(Kind::Number), Reads::Everything);
const WHOLE_VALUE: Parameter = Parameter(Takes::Anything, Reads::Everything);
const WHOLE_LIST: Parameter = Parameter(Takes::Sequence, Reads::Everything);
const ELEMENTS: Parameter = Parameter(Takes::Sequence, Reads::Elements);
const UNREAD: Parameter = Parameter(Takes::Anything, Reads::Nothing);

const fn function(
    name: &'static str,
    parameters: &'static [Parameter],
    returns: Kind,
    body: Body,
) -> Function {
    Function { name, parameters, arity: (parameters.len(), parameters.len()), returns, body }
}

impl Function {
    const fn at_least(self, fewest: usize) -> Self {
        self.between(fewest, usize::MAX)
    }

    const fn between(mut self, fewest: usize, most: usize) -> Self {
        self.arity = (fewest, most);
        self
    }

    pub fn check_count(&self, given: usize) -> Result<(), String> {
        let wanted = match self.arity {
            (fewest, most) if (fewest..=most).contains(&given) => return Ok(()),
            (1, 1) => "1 argument".to_owned(),
            (1, usize::MAX) => "at least 1 argument".to_owned(),
            (fewest, usize::MAX) => format!("at least {fewest} arguments"),
            (fewest, most) if fewest == most => format!("{most} arguments"),
            (fewest, most) => format!("{fewest} to {most} arguments"),
        };
        Err(format!("`{}` takes {wanted}", self.name))
    }
}

/// The argument of a [`TEXT`] parameter.
fn text(argument: &Value) -> &str {
    argument.as_str().unwrap_or_default()
}

/// The argument of a [`Takes::Sequence`] parameter. Its own marks are already bound for the result.
fn items(argument: &Value) -> &[Value] {
    argument.as_items().unwrap_or_default()
}

fn integer(arguments: &[Value], position: usize) -> Returned<i128> {
    let whole = arguments[position].as_number().and_then(|number| number.as_i128());
    whole.ok_or_else(|| Stop::argument(position, "expected a whole number"))
}

/// The elements of a list argument, converted to strings, numbers or bools.
fn items_as(arguments: &[Value], position: usize, kind: Kind) -> Returned<Vec<Value>> {
    let refuse = |problem| Stop::argument(position, format!("in the list, {problem}"));
    items(&arguments[position])
        .iter()
        .map(|item| crate::convert::primitive(item, kind).map_err(refuse))
        .collect()
}
