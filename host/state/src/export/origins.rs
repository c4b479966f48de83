//! The graph of origins as a list, in which each node appears once and after its members.

use cofferdam_model::{Fate, OriginKind, Origins};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::format;

/// A position in the list, or `None` for no instance at all.
pub(super) type Link = Option<usize>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Node {
    Scope(String),
    Union(Vec<usize>),
    OrderOnly(usize),
}

#[derive(Default)]
pub(super) struct Listing {
    pub nodes: Vec<Node>,
    positions: HashMap<u128, usize>,
    entered: HashSet<u128>,
}

impl Listing {
    pub fn link(&mut self, origins: &Origins) -> Link {
        for node in origins.walk(|node| self.entered.insert(node.id())) {
            let position = |member: &Origins| self.positions[&member.id()];
            self.nodes.push(match node.kind() {
                OriginKind::Scope(scope) => Node::Scope(scope.to_string()),
                OriginKind::Union(members) => Node::Union(members.iter().map(position).collect()),
                OriginKind::OrderOnly(inner) => Node::OrderOnly(position(inner)),
            });
            self.positions.insert(node.id(), self.nodes.len() - 1);
        }
        self.positions.get(&origins.id()).copied()
    }
}

pub(super) struct Graph(Vec<Origins>);

impl Graph {
    pub fn of(nodes: Vec<Node>) -> Result<Graph, String> {
        let mut graph = Graph(Vec::with_capacity(nodes.len()));
        for node in nodes {
            let member = |position| graph.follow(Some(position));
            let origins = match node {
                Node::Scope(text) => {
                    let scope = format::scope(&text).map_err(|_| format!("`{text}` is not an address"))?;
                    Origins::scope(scope, Fate::SETTLED)
                }
                Node::Union(members) => {
                    Origins::union(members.into_iter().map(member).collect::<Result<Vec<_>, _>>()?)
                }
                Node::OrderOnly(inner) => member(inner)?.order_only(),
            };
            graph.0.push(origins);
        }
        Ok(graph)
    }

    pub fn follow(&self, link: Link) -> Result<Origins, String> {
        let Some(position) = link else { return Ok(Origins::NONE) };
        self.0.get(position).cloned().ok_or_else(|| format!("origin {position} is used before it is listed"))
    }
}
