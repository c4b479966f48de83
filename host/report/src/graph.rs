//! An outline as a drawing. An arrow leads from what is needed to what needs it, and is dashed where
//! that is only an order.

use std::collections::BTreeMap;

use cofferdam_model::{Link, Outline};

use crate::escape;

pub fn mermaid(outline: &Outline) -> String {
    let arrow =
        |from, to, link| format!("  n{from} {} n{to}\n", if link == Link::Value { "-->" } else { "-.->" });
    format!("flowchart LR\n{}", lines(outline, |number, label| format!("  n{number}[\"{label}\"]\n"), arrow))
}

pub fn dot(outline: &Outline) -> String {
    let arrow = |from, to, link| {
        format!("  n{from} -> n{to}{};\n", if link == Link::Value { "" } else { " [style=dashed]" })
    };
    let lines = lines(outline, |number, label| format!("  n{number} [label=\"{label}\"];\n"), arrow);
    format!("digraph stack {{\n  rankdir=LR;\n  node [shape=box];\n{lines}}}\n")
}

/// Addresses without keys are made of names alone, so a label holds no quote.
fn lines(
    outline: &Outline,
    node: impl Fn(usize, &str) -> String,
    arrow: impl Fn(usize, usize, Link) -> String,
) -> String {
    let numbers: BTreeMap<_, _> = outline.nodes.iter().zip(0..).collect();
    let nodes = numbers.iter().map(|(scope, number)| node(*number, &escape(&scope.to_string())));
    nodes
        .chain(outline.edges.iter().map(|((from, to), link)| arrow(numbers[from], numbers[to], *link)))
        .collect()
}
