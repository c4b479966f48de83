//! Expressions with their references resolved.

use cofferdam_model::{Kind, Place, Value};
use hcl_edit::expr::{BinaryOperator, UnaryOperator};

use crate::functions::Function;

pub(crate) struct Expr {
    pub form: Form,
    pub place: Place,
}

/// Numbers are positions in the lists of the expression's [`Module`](crate::module::Module).
pub(crate) enum Form {
    Literal(Value),
    Variable(usize),
    /// A variable as a validation reads it, so that two can be checked against each other.
    Unvalidated(usize),
    Local(usize),
    /// A whole `resource` or `data` block.
    Block(usize),
    /// One instance of a block that has `count` or `for_each`.
    Instance(usize, Box<Expr>),
    /// A module call, narrowed to one instance by its key, and then to one output.
    Module {
        call: usize,
        key: Option<Box<Expr>>,
        output: Option<usize>,
    },
    /// A name bound by `for`, `count` or `for_each`, counted back from the latest.
    Bound(usize),
    /// A part that is the same at every turn of the loop or block around it, so is worked out once.
    Shared(usize),
    Tuple(Box<[Expr]>),
    Object(Box<[(Expr, Expr)]>),
    Template(Box<[Expr]>),
    /// The strings of a list, end to end: what `%{for}` gives.
    Joined(Box<Expr>),
    Access(Box<Expr>, Box<[Step]>),
    Unary(UnaryOperator, Box<Expr>),
    Binary(BinaryOperator, Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    For(Box<Loop>),
    Call {
        function: &'static Function,
        arguments: Box<[Expr]>,
        expand_last: bool,
    },
    Try(Box<[Expr]>),
    Can(Box<Expr>),
}

pub(crate) enum Step {
    /// `.name` or `[key]`.
    Key(Expr),
    /// Takes these steps from each element.
    Splat(Box<[Step]>, Place),
}

/// A `for` expression. It binds two names, the key and then the value, whether or not both are written.
pub(crate) struct Loop {
    pub collection: Expr,
    pub filter: Option<Expr>,
    pub key: Option<Expr>,
    pub value: Expr,
    pub grouping: bool,
}

impl Expr {
    /// Whether this is `[...]` or `[for ...]`.
    pub fn is_written_as_list(&self, shared: &[Expr]) -> bool {
        match &self.form {
            Form::Shared(index) => shared[*index].is_written_as_list(shared),
            Form::For(each) => each.key.is_none(),
            form => matches!(form, Form::Tuple(_)),
        }
    }

    /// Whether this is a resource or data source, or a part of one.
    pub fn reads_a_block(&self) -> bool {
        match &self.form {
            Form::Access(base, _) => base.reads_a_block(),
            form => matches!(form, Form::Block(_) | Form::Instance(..)),
        }
    }

    /// The type of the result, as far as it shows without evaluating.
    pub fn evident_kind(&self, shared: &[Expr]) -> Kind {
        match &self.form {
            Form::Literal(value) => value.kind(),
            Form::Shared(index) => shared[*index].evident_kind(shared),
            Form::Tuple(_) => Kind::List,
            Form::Object(_) => Kind::Map,
            Form::Template(_) | Form::Joined(_) => Kind::String,
            Form::Call { function, .. } => function.returns,
            _ => Kind::Any,
        }
    }
}
