//! The vocabulary that Cofferdam's crates share, and the traits through which they meet.
//!
//! Nothing here does I/O. The four seams are [`Evaluator`], [`Provider`], [`Store`] and [`Loader`].

mod address;
mod description;
mod diagnostic;
mod duration;
mod evaluator;
mod event;
mod id;
mod limits;
mod loader;
mod origins;
mod outline;
mod plan;
mod provider;
mod record;
mod schema;
mod secrets;
mod source;
mod state;
mod value;

pub use address::*;
pub use description::*;
pub use diagnostic::*;
pub use duration::*;
pub use evaluator::*;
pub use event::*;
pub use id::*;
pub use limits::*;
pub use loader::*;
pub use origins::*;
pub use outline::*;
pub use plan::*;
pub use provider::*;
pub use record::*;
pub use schema::*;
pub use secrets::*;
pub use source::*;
pub use state::*;
pub use value::*;

/// Serialises a type as the text of its `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($($name:ty),*) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}
pub(crate) use serde_as_text;
