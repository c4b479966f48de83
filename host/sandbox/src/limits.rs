//! What a guest may use.

use std::time::Duration;

/// The limits that an operator may change. The defaults sit well above real use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes of memory for one instance, summed over its memories and tables.
    pub instance_memory: usize,
    /// Bytes of memory for all instances together.
    pub total_memory: usize,
    /// Time that one call may spend running, as opposed to waiting.
    pub cpu: Duration,
    /// Time that a call which cannot write may take.
    pub read_time: Duration,
    /// Time that `reconcile` or `delete` may take.
    pub write_time: Duration,
    /// Bytes of JSON in one document.
    pub document: usize,
    /// Bytes that one call may log and print.
    pub log: usize,
    /// Bytes in a component's file.
    pub component: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            instance_memory: 512 << 20,
            total_memory: 2 << 30,
            cpu: Duration::from_secs(30),
            read_time: Duration::from_secs(5 * 60),
            write_time: Duration::from_secs(20 * 60),
            document: 16 << 20,
            log: 1 << 20,
            component: 256 << 20,
        }
    }
}

/// A size as a message gives it.
pub(crate) fn size(bytes: usize) -> String {
    if bytes.is_multiple_of(1 << 20) { format!("{} MiB", bytes >> 20) } else { format!("{bytes} bytes") }
}
