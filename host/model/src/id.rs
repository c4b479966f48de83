//! Random identifiers, and the ownership marker made from them.

use std::fmt;
use std::str::FromStr;

macro_rules! random_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u128);

        impl $name {
            pub fn random() -> Self {
                let mut bytes = [0; 16];
                getrandom::fill(&mut bytes).expect("the operating system has a random source");
                Self(u128::from_le_bytes(bytes))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:032x}", self.0)
            }
        }

        impl FromStr for $name {
            type Err = std::num::ParseIntError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                u128::from_str_radix(text, 16).map(Self)
            }
        }

        crate::serde_as_text!($name);
    };
}

random_id! {
    /// Names one state for life, so that two stacks with the same name are never confused.
    StateId
}

random_id! {
    /// Names one generation of an instance. A replacement gets a new one; a move keeps it.
    InstanceId
}

impl StateId {
    /// The marker that providers store on the object: 52 label-safe characters.
    pub fn marker(self, instance: InstanceId) -> String {
        format!("{}{instance}", self.marker_prefix())
    }

    /// The generation that `marker` names, if this state made it.
    pub fn owner_of(self, marker: &str) -> Option<InstanceId> {
        marker.strip_prefix(&self.marker_prefix())?.parse().ok()
    }

    fn marker_prefix(self) -> String {
        format!("cd-{:016x}-", self.0 as u64)
    }
}
