//! The memory that a running program has used.

use std::collections::HashMap;
use std::fs;

/// The sum of the resident high-water marks of a process and its live descendants. Needs Linux's /proc.
pub fn tree_peak_bytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let fields: HashMap<_, _> = status.lines().filter_map(|line| line.split_once(':')).collect();
    let kibibytes: u64 = fields.get("VmHWM")?.split_whitespace().next()?.parse().ok()?;
    let mut bytes = kibibytes * 1024;
    for thread in fs::read_dir(format!("/proc/{process}/task")).ok()?.flatten() {
        let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        let children = children.split_whitespace().filter_map(|child| child.parse().ok());
        bytes += children
            .filter(|&child| has_own_program(child, process))
            .filter_map(tree_peak_bytes)
            .sum::<u64>();
    }
    Some(bytes)
}

/// Between fork and exec a child shows its parent's memory, which must not count twice.
fn has_own_program(child: u32, parent: u32) -> bool {
    let command_line = |process| fs::read(format!("/proc/{process}/cmdline")).ok();
    command_line(child) != command_line(parent)
}
