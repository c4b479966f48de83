mod cloud;
mod deployment;
mod provider;
mod store;

pub use cloud::{Cloud, Fault};
pub use deployment::{Deployment, Run};
