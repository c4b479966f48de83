//! Stacks whose objects depend on each other, in the shapes that tempt an engine to quadratic work.

use std::time::Duration;

use super::Workload;

pub const CHAIN: Workload = Workload {
    name: "chain",
    latency: Duration::ZERO,
    stack: |size| (0..size).map(link).collect(),
    replacement: None,
    parent_of: |id| {
        let index: usize = id.strip_prefix("link-")?.parse().ok()?;
        Some(format!("link-{}", index.checked_sub(1)?))
    },
    translation: None,
};

pub const INDEXED: Workload = Workload {
    name: "indexed",
    stack: indexed,
    parent_of: |id| Some(format!("parent-{}", id.strip_prefix("child-")?)),
    ..CHAIN
};

pub const DEPENDS_ON: Workload =
    Workload { name: "depends-on", stack: ordered, parent_of: |_| None, ..CHAIN };

pub const REPLACEMENT: Workload = Workload {
    name: "replacement",
    stack: |size| pinned(size, "eu"),
    replacement: Some(|size| pinned(size, "us")),
    ..INDEXED
};

/// How many parents and how many children.
fn halves(size: usize) -> (usize, usize) {
    (size.div_ceil(2), size / 2)
}

fn link(index: usize) -> String {
    let parent = index.checked_sub(1).map(|previous| format!(", parent = rest_object.link_{previous}.id"));
    let parent = parent.unwrap_or_default();
    format!(
        r#"resource "rest_object" "link_{index}" {{
  path = "/items"
  body = {{ id = "link-{index}"{parent} }}
}}
"#
    )
}

/// One `for_each` that indexes another through a local.
fn indexed(size: usize) -> String {
    let keys = |count| serde_json::Value::from_iter((0..count).map(|index: usize| index.to_string()));
    let (parents, children) = halves(size);
    let (parents, children) = (keys(parents), keys(children));
    format!(
        r#"resource "rest_object" "parent" {{
  for_each = toset({parents})
  path     = "/items"
  body     = {{ id = "parent-${{each.key}}" }}
}}
locals {{
  parent_ids = {{ for key, parent in rest_object.parent : key => parent.id }}
}}
resource "rest_object" "child" {{
  for_each = toset({children})
  path     = "/items"
  body     = {{ id = "child-${{each.key}}", parent = local.parent_ids[each.key] }}
}}"#
    )
}

/// Every child waits for every parent.
fn ordered(size: usize) -> String {
    let (parents, children) = halves(size);
    format!(
        r#"resource "rest_object" "parent" {{
  count = {parents}
  path  = "/items"
  body  = {{ id = "parent-${{count.index}}" }}
}}
resource "rest_object" "child" {{
  count      = {children}
  path       = "/items"
  body       = {{ id = "child-${{count.index}}" }}
  depends_on = [rest_object.parent]
}}"#
    )
}

/// A parent keeps its id in another region, so it is deleted first, and takes its child with it.
fn pinned(size: usize, region: &str) -> String {
    let (parents, children) = halves(size);
    format!(
        r#"resource "rest_object" "parent" {{
  count     = {parents}
  path      = "/items"
  body      = {{ id = "parent-${{count.index}}", region = "{region}" }}
  immutable = ["region"]
}}
resource "rest_object" "child" {{
  count     = {children}
  path      = "/items"
  body      = {{ id = "child-${{count.index}}", parent = rest_object.parent[count.index].id }}
  immutable = ["parent"]
}}"#
    )
}
