use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::{AddressError, is_name};

/// A provider's name in the stack, which is also the label of its grant: `rest` or `rest.gitea`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderAddr {
    pub name: Arc<str>,
    pub alias: Option<Arc<str>>,
}

impl fmt::Display for ProviderAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.alias.as_ref().map_or(Ok(()), |alias| write!(f, ".{alias}"))
    }
}

impl FromStr for ProviderAddr {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let (name, alias) = text.split_once('.').map_or((text, None), |(name, alias)| (name, Some(alias)));
        if is_name(name) && alias.is_none_or(is_name) {
            Ok(Self { name: name.into(), alias: alias.map(Arc::from) })
        } else {
            Err(AddressError { text: text.into(), expected: "a provider name such as NAME or NAME.ALIAS" })
        }
    }
}

/// Where a provider's component comes from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ProviderSource {
    /// `builtin:NAME`, embedded in the binary.
    Builtin(Arc<str>),
    /// A `.wasm` file, relative to the stack's folder and without a leading `./`.
    File(Arc<str>),
}

impl fmt::Display for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Builtin(name) => write!(f, "builtin:{name}"),
            Self::File(path) => f.write_str(path),
        }
    }
}

impl FromStr for ProviderSource {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        match text.strip_prefix("builtin:") {
            Some(name) if is_name(name) => Ok(Self::Builtin(name.into())),
            None if text.ends_with(".wasm") && !text.contains("://") => {
                Ok(Self::File(text.trim_start_matches("./").into()))
            }
            _ => Err(AddressError {
                text: text.into(),
                expected: "a provider source such as builtin:NAME or the path of a .wasm file",
            }),
        }
    }
}
