//! Bounds on evaluation, because a stack may be an attacker's.

use cofferdam_model::{Diagnostic, Limits, Place, Value};

use crate::functions::Templates;

/// Text and values that are walked or made cost one step for this many bytes.
const BYTES_PER_STEP: usize = 8;
/// A search for a near name is slow, and nobody reads this many errors.
pub(crate) const MOST_SUGGESTIONS: usize = 100;

/// What is left of the [`Limits`].
pub(crate) struct Budget {
    limits: Limits,
    steps: u64,
    instances: usize,
    /// Those whose parsing is paid for, and how deeply they are nested.
    pub templates: Templates,
}

/// A limit that was passed, with its size.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Excess {
    Instances(usize),
    Depth(usize),
    Weight(usize),
    Steps(u64),
    AssetBytes(u64),
    Templates(usize),
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Budget { limits, steps: 0, instances: 0, templates: Templates::default() }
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
            // Nothing more is evaluated, or each of a million module instances would report it again.
            self.steps = u64::MAX;
            return Err(Excess::Instances(self.limits.instances));
        }
        self.instances += count;
        Ok(())
    }

    /// Whether a value of this weight may be built.
    pub fn allow_weight(&self, weight: usize) -> Result<(), Excess> {
        if weight > self.limits.weight { Err(Excess::Weight(self.limits.weight)) } else { Ok(()) }
    }

    pub fn allow_depth(&self, depth: usize) -> Result<(), Excess> {
        if depth > self.limits.depth { Err(Excess::Depth(self.limits.depth)) } else { Ok(()) }
    }

    pub fn allow(&self, value: &Value) -> Result<(), Excess> {
        self.allow_depth(value.depth())?;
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
                "Check this expression, split the stack, or raise `stack_instances` in the grants' `limits`.",
            ),
            Excess::Depth(limit) => {
                (format!("this value is nested more than {limit} levels deep"), "Make it flatter.")
            }
            Excess::Templates(limit) => (
                format!("templates are nested more than {limit} levels deep"),
                "Look for a template that renders itself.",
            ),
            Excess::Weight(limit) => (
                format!("this value is larger than the limit of {limit} bytes"),
                "Make it smaller, or raise `value_mib` in the grants' `limits`.",
            ),
            Excess::AssetBytes(limit) => (
                format!("the stack's assets and archives take more than the limit of {} MiB", limit >> 20),
                "Use fewer or smaller files, or raise `asset_mib` in the grants' `limits`.",
            ),
            Excess::Steps(limit) => (
                format!("evaluating the stack takes more than the limit of {limit} steps"),
                "Look for loops inside loops, and for large values that every instance builds anew, or raise \
                 `evaluation_steps` in the grants' `limits`.",
            ),
        };
        Diagnostic::error(summary).at(place.clone()).with_help(help)
    }
}
