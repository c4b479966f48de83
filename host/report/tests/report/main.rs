//! Snapshots of everything that is rendered, and the guards on secrets and hostile text.

mod fixture;
mod hostile;
mod messages;
mod plans;
