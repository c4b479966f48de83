//! From a path in a value to the place where it was written.

use cofferdam_model::{Path, PathStep, Place};

use super::{Graph, Node, Owner, Task};
use crate::ir::{Expr, Form};
use crate::module::{Arguments, Module};

pub(super) fn in_node<'a>(graph: &Graph<'a>, node: Node, path: &Path) -> Option<&'a Place> {
    let here = &graph.modules[node.module];
    let (module, call) =
        (here.module, here.caller.map(|caller| &graph.modules[caller.module].module.calls[caller.call]));
    let in_value = |header, value| if path.0.is_empty() { header } else { in_expr(module, value, &path.0) };
    Some(match node.task {
        Task::Provider(position) => in_arguments(module, &module.providers[position].settings, path),
        Task::Block(block)
        | Task::Instance(block, _)
        | Task::Unchecked(block, _)
        | Task::Group(Owner::Block(block)) => in_arguments(module, &module.blocks[block].inputs, path),
        Task::Local(position) => in_value(&module.locals[position].header, &module.locals[position].value),
        Task::Output(position) => in_value(&module.outputs[position].header, &module.outputs[position].value),
        Task::Validation(position) => &module.variables[module.validations[position].variable].header,
        Task::Shared(position) => &module.shared[position].place,
        Task::Variable(position) => {
            call?.argument(position).map_or(&module.variables[position].header, |argument| &argument.place)
        }
        Task::Call(call) | Task::Group(Owner::Call(call)) | Task::CallFinished(call) => {
            &module.calls[call].inputs.header
        }
        Task::Outputs | Task::Finished => &call?.inputs.header,
        Task::Imports(target) | Task::ImportCheck(target) => &module.import_targets[target].imports[0].place,
    })
}

fn in_arguments<'a>(module: &'a Module, arguments: &'a Arguments, path: &Path) -> &'a Place {
    let [PathStep::Key(name), rest @ ..] = path.0.as_slice() else {
        return &arguments.header;
    };
    match arguments.entries.iter().find(|argument| argument.name == *name) {
        None => &arguments.header,
        // The complaint may be about the name as much as the value.
        Some(argument) if rest.is_empty() => &argument.place,
        Some(argument) => in_expr(module, &argument.value, rest),
    }
}

fn in_expr<'a>(module: &'a Module, expr: &'a Expr, steps: &[PathStep]) -> &'a Place {
    let inner = match (&expr.form, steps.first()) {
        (Form::Shared(position), _) => return in_expr(module, &module.shared[*position], steps),
        (Form::Tuple(items), Some(PathStep::Index(index))) => items.get(*index as usize),
        (Form::Object(entries), Some(PathStep::Key(name))) => {
            let is_named = |key: &Expr| matches!(&key.form, Form::Literal(key) if key.as_str() == Some(name));
            entries.iter().rfind(|(key, _)| is_named(key)).map(|(_, value)| value)
        }
        _ => None,
    };
    inner.map_or(&expr.place, |inner| in_expr(module, inner, &steps[1..]))
}
