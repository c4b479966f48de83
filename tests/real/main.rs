//! Drives the real binary against real servers on loopback. `make test-real` runs it.
//!
//! A server is installed from conda-forge on first use. One that cannot be installed fails its tests.

mod conftest;
#[allow(dead_code, reason = "the language's own tests use the rest")]
#[path = "../../host/lang/tests/lang/driver.rs"]
mod driver;
mod expressions;
mod formatting;
#[allow(dead_code, unused_imports, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/harness/mod.rs"]
mod harness;
#[path = "../../host/lang/tests/lang/samples.rs"]
mod samples;
mod server;
mod vault;
