//! Snapshots of everything that is rendered, and the guards on secrets and hostile text.

mod fixture;
mod formats;
mod hostile;
mod markdown;
mod messages;
mod plans;
mod strings;
