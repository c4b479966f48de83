//! What a run may use, and the names under which the grants' `limits` block changes it.

use std::time::Duration;

use crate::{MAX_DEPTH, did_you_mean};

const MIB: u64 = 1 << 20;
/// A tebibyte, in MiB: more than any machine that runs a stack has to spare.
const MOST_MIB: u64 = 1 << 20;
/// A guest's memory has 32-bit addresses, so nothing larger can pass through it.
const MOST_GUEST_MIB: u64 = 4096;
/// A week, which is short enough to add to a clock without overflow.
const MOST_SECONDS: u64 = 7 * 24 * 3600;
/// Plans and records wrap a value in a few levels of their own.
const MOST_DEPTH: u64 = MAX_DEPTH as u64 - 10;

/// A type that holds a setting, in the setting's base unit: bytes, seconds or a count.
trait Amount {
    fn of(amount: u64) -> Self;
}

impl Amount for u64 {
    fn of(amount: u64) -> Self {
        amount
    }
}

impl Amount for usize {
    fn of(amount: u64) -> Self {
        amount.try_into().unwrap_or(usize::MAX)
    }
}

impl Amount for Duration {
    fn of(amount: u64) -> Self {
        Duration::from_secs(amount)
    }
}

struct Setting {
    name: &'static str,
    most: u64,
    assign: fn(&mut Limits, u64),
}

/// Each row is `field: type = name, default, greatest value, size of the name's unit`.
macro_rules! limits {
    ($($(#[$doc:meta])* $field:ident: $kind:ty = $name:literal, $default:expr, $most:expr, $unit:expr;)*) => {
        /// The limits that an operator may change. The defaults sit well above real use.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Limits {
            $($(#[$doc])* pub $field: $kind,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Limits { $($field: Amount::of($default * $unit),)* }
            }
        }

        const SETTINGS: &[Setting] = &[$(Setting {
            name: $name,
            most: $most,
            assign: |limits, value| limits.$field = Amount::of(value * $unit),
        },)*];
    };
}

limits! {
    /// Bytes of memory for one instance, summed over its memories and tables.
    instance_memory: usize = "guest_memory_mib", 512, MOST_MIB, MIB;
    /// Bytes of memory for all instances together.
    total_memory: usize = "total_memory_mib", 2048, MOST_MIB, MIB;
    /// Time that one call may spend running, as opposed to waiting.
    cpu: Duration = "guest_cpu_seconds", 30, MOST_SECONDS, 1;
    /// Time that a call which cannot write may take.
    read_time: Duration = "read_seconds", 300, MOST_SECONDS, 1;
    /// Time that `reconcile` or `delete` may take.
    write_time: Duration = "write_seconds", 1200, MOST_SECONDS, 1;
    /// Handles that one instance may hold. Each can pin a buffer or a file descriptor in the host.
    handles: usize = "guest_handles", 512, 1 << 16, 1;
    /// Bytes in one set of headers: twice what common servers accept.
    headers: usize = "header_kib", 64, 1 << 14, 1 << 10;
    /// Bytes of JSON in one document.
    document: usize = "document_mib", 16, MOST_GUEST_MIB, MIB;
    /// Bytes that one call may log and print.
    log: usize = "log_mib", 1, MOST_GUEST_MIB, MIB;
    /// Checkpoints that one call may record. Each is a durable write.
    checkpoints: usize = "checkpoints", 100, 1 << 30, 1;
    /// Bytes that one provider's replies may take up in the host, over a run.
    kept: u64 = "run_replies_mib", 4096, MOST_MIB, MIB;
    /// Bytes that one provider may log and print, over a run.
    run_log: u64 = "run_log_mib", 64, MOST_MIB, MIB;
    /// Bytes that one provider may write in granted folders, over a run.
    disk: u64 = "run_disk_mib", 4096, MOST_MIB, MIB;
    /// Time for which any call that cannot write may be under way, over a run.
    plan_time: Duration = "plan_seconds", 3600, MOST_SECONDS, 1;
    /// How often one provider may run into a limit on time or memory before it is called no more.
    strikes: usize = "limit_strikes", 3, 1 << 30, 1;
    /// Bytes in a component's file.
    component: u64 = "component_mib", 256, MOST_GUEST_MIB, MIB;
    /// Time that compiling one component may take.
    compile_time: Duration = "compile_seconds", 120, MOST_SECONDS, 1;
    /// Bytes of memory that compiling one component may take.
    compile_memory: u64 = "compile_memory_mib", 2048, MOST_MIB, MIB;
    /// Instances made by `count` and `for_each`, over all blocks: a hundred times a very large stack.
    instances: usize = "stack_instances", 1_000_000, 1 << 31, 1;
    /// The greatest [`Value::depth`](crate::Value::depth) of a value that a stack builds.
    depth: usize = "value_depth", MOST_DEPTH, MOST_DEPTH, 1;
    /// The greatest [`Value::weight`](crate::Value::weight) of a value that a stack builds: room for
    /// all the attributes of 100,000 instances in one list.
    weight: usize = "value_mib", 256, MOST_MIB, MIB;
    /// Bytes that one run may hash and pack as assets and archives.
    asset_bytes: u64 = "asset_mib", 4096, MOST_MIB, MIB;
    /// The evaluator's work: a step for each expression, and for each few bytes walked or made.
    steps: u64 = "evaluation_steps", 100_000_000, 1 << 50, 1;
}

impl Limits {
    /// The names that [`Limits::set`] takes.
    pub fn names() -> impl Iterator<Item = &'static str> + Clone {
        SETTINGS.iter().map(|setting| setting.name)
    }

    /// Changes one limit. `value` is in the unit that `name` ends with.
    pub fn set(&mut self, name: &str, value: u64) -> Result<(), String> {
        let Some(setting) = SETTINGS.iter().find(|setting| setting.name == name) else {
            let hint = did_you_mean(name, Self::names()).unwrap_or_else(|| {
                format!("The limits are {}.", Self::names().collect::<Vec<_>>().join(", "))
            });
            return Err(format!("there is no limit `{name}`. {hint}"));
        };
        if !(1..=setting.most).contains(&value) {
            return Err(format!("`{name}` must be from 1 to {}", setting.most));
        }
        (setting.assign)(self, value);
        Ok(())
    }

    /// The help of a message about the limit `name`.
    pub fn how_to_raise(name: &str) -> String {
        debug_assert!(Self::names().any(|known| known == name), "{name}");
        format!("If this is expected, raise `{name}` in the `limits` block of the grants.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_limit_with_its_default() {
        let manual = include_str!("../../../docs/limits.md");
        for name in Limits::names() {
            let row = manual.split_once(&format!("\n| `{name}` | ")).expect(name).1;
            let listed = row.split(' ').next().unwrap().replace(',', "").parse().expect(name);
            let mut limits = Limits::default();
            limits.set(name, listed).unwrap();
            assert_eq!(limits, Limits::default(), "{name}");
            limits.set(name, if listed == 1 { 2 } else { 1 }).unwrap();
            assert_ne!(limits, Limits::default(), "{name}");
        }
    }

    #[test]
    fn a_value_is_in_the_unit_of_its_name() {
        let mut limits = Limits::default();
        for name in ["document_mib", "header_kib", "read_seconds"] {
            limits.set(name, 3).unwrap();
        }
        assert_eq!((limits.document, limits.headers, limits.read_time.as_secs()), (3 << 20, 3 << 10, 3));
    }

    #[test]
    fn zero_absurd_values_and_unknown_names_are_refused() {
        let mut limits = Limits::default();
        for name in Limits::names() {
            assert!(limits.set(name, 0).is_err() && limits.set(name, u64::MAX).is_err(), "{name}");
        }
        assert!(limits.set("read_second", 1).unwrap_err().contains("`read_seconds`"));
        assert_eq!(limits, Limits::default());
    }
}
