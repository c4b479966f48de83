mod cloud;
mod deployment;
mod provider;
mod store;

pub use cloud::{Cloud, Fault, Thing};
pub use deployment::{Deployment, Run};
