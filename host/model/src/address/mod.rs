//! A type for each kind of address, written as in Terraform.

mod parse;
mod provider;
mod scope;

use std::fmt;
use std::sync::Arc;

pub use parse::AddressError;
pub(crate) use parse::is_name;
pub use provider::*;
pub use scope::*;

/// What tells the instances of one block, or of one module call, apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    /// The block has neither `count` nor `for_each`.
    #[default]
    Single,
    Index(u64),
    Name(Arc<str>),
}

/// One instance of a module call: `module.NAME[KEY]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleStep {
    pub name: Arc<str>,
    pub key: Key,
}

/// The way from the root to a module instance. Empty for the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModulePath(Arc<[ModuleStep]>);

impl ModulePath {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn steps(&self) -> &[ModuleStep] {
        &self.0
    }

    pub fn child(&self, name: Arc<str>, key: Key) -> Self {
        self.0.iter().cloned().chain([ModuleStep { name, key }]).collect()
    }
}

impl FromIterator<ModuleStep> for ModulePath {
    fn from_iter<I: IntoIterator<Item = ModuleStep>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

/// Whether a block is a `resource` or a `data` source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    Managed,
    Data,
}

/// A `resource` or `data` block in one module instance.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockAddr {
    pub module: ModulePath,
    pub mode: Mode,
    pub type_name: Arc<str>,
    pub name: Arc<str>,
}

/// One instance of a block. Instances of a block share its address, so clones are cheap.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstanceAddr {
    pub block: Arc<BlockAddr>,
    pub key: Key,
}

impl InstanceAddr {
    /// The address that the one instance has once `count` is added or removed.
    pub fn twin(&self) -> Option<InstanceAddr> {
        let key = match self.key {
            Key::Single => Key::Index(0),
            Key::Index(0) => Key::Single,
            _ => return None,
        };
        Some(InstanceAddr { block: self.block.clone(), key })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Key::Single => Ok(()),
            Key::Index(index) => write!(f, "[{index}]"),
            Key::Name(name) => write!(f, "[{}]", Quoted(name)),
        }
    }
}

/// Text as a JSON string literal.
pub(crate) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self.0).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            let dot = if position == 0 { "" } else { "." };
            write!(f, "{dot}module.{}{}", step.name, step.key)?;
        }
        Ok(())
    }
}

impl fmt::Display for BlockAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.module.is_root() {
            write!(f, "{}.", self.module)?;
        }
        if self.mode == Mode::Data {
            f.write_str("data.")?;
        }
        write!(f, "{}.{}", self.type_name, self.name)
    }
}

impl fmt::Display for InstanceAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.block, self.key)
    }
}

crate::serde_as_text!(InstanceAddr, Scope, ProviderAddr, ProviderSource);
