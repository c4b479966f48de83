//! Bounds on evaluation, because a stack may be an attacker's.

use cofferdam_model::{Diagnostic, MAX_DEPTH, Place, Value};

/// Text and values that are walked or made cost one step for this many bytes.
const BYTES_PER_STEP: usize = 8;
/// A search for a near name is slow, and nobody reads this many errors.
pub(crate) const MOST_SUGGESTIONS: usize = 100;

/// How much one plan or apply may ask of the evaluator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Instances made by `count` and `for_each`, over all blocks.
    pub instances: usize,
    /// The greatest [`Value::depth`] of a value that a stack builds.
    pub depth: usize,
    /// The greatest [`Value::weight`] of a value that a stack builds.
    pub weight: usize,
    /// Work in all: a step for each expression evaluated, and for each few bytes walked or made.
    pub steps: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            // A hundred times a very large stack.
            instances: 1_000_000,
            // Plans and records wrap a value in a few levels of their own.
            depth: MAX_DEPTH - 10,
            // Room for all the attributes of 100,000 instances in one list.
            weight: 256 << 20,
            // Seconds of work, and a hundred steps for each of the most instances.
            steps: 100_000_000,
        }
    }
}

/// What is left of the [`Limits`].
pub(crate) struct Budget {
    limits: Limits,
    steps: u64,
    instances: usize,
}

/// A limit that was passed, with its size.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Excess {
    Instances(usize),
    Depth(usize),
    Weight(usize),
    Steps(u64),
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Budget { limits, steps: 0, instances: 0 }
    }

    pub fn is_spent(&self) -> bool {
        self.steps > self.limits.steps
    }

    pub fn spend(&mut self, steps: usize) -> Result<(), Excess> {
        self.steps = self.steps.saturating_add(steps as u64);
        if self.is_spent() { Err(Excess::Steps(self.limits.steps)) } else { Ok(()) }
    }

    pub fn spend_bytes(&mut self, bytes: usize) -> Result<(), Excess> {
        self.spend(bytes / BYTES_PER_STEP)
    }

    /// Pays for holding more values in memory.
    pub fn spend_values(&mut self, count: usize) -> Result<(), Excess> {
        self.spend_bytes(count.saturating_mul(size_of::<Value>()))
    }

    pub fn add_instances(&mut self, count: usize) -> Result<(), Excess> {
        if count > self.limits.instances - self.instances {
            return Err(Excess::Instances(self.limits.instances));
        }
        self.instances += count;
        Ok(())
    }

    /// Whether a value of this weight may be built.
    pub fn allow_weight(&self, weight: usize) -> Result<(), Excess> {
        if weight > self.limits.weight { Err(Excess::Weight(self.limits.weight)) } else { Ok(()) }
    }

    pub fn allow(&self, value: &Value) -> Result<(), Excess> {
        if value.depth() > self.limits.depth {
            return Err(Excess::Depth(self.limits.depth));
        }
        self.allow_weight(value.weight())
    }

    pub fn weight_limit(&self) -> usize {
        self.limits.weight
    }
}

impl Excess {
    pub fn at(self, place: &Place) -> Diagnostic {
        let (summary, help) = match self {
            Excess::Instances(limit) => (
                format!("the stack has more than the limit of {limit} instances"),
                "Check this expression, or split the stack.",
            ),
            Excess::Depth(limit) => {
                (format!("this value is nested more than {limit} levels deep"), "Make it flatter.")
            }
            Excess::Weight(limit) => {
                (format!("this value is larger than the limit of {limit} bytes"), "Make it smaller.")
            }
            Excess::Steps(limit) => (
                format!("evaluating the stack takes more than the limit of {limit} steps"),
                "Look for loops inside loops, and for large values that every instance builds anew.",
            ),
        };
        Diagnostic::error(summary).at(place.clone()).with_help(help)
    }
}
