//! Drives the real binary and its real components against a real HTTP server, and judges what the server saw.
//!
//! `COFFERDAM_BIN` names the binary. Without it, the tests build one.

mod approval;
#[cfg(unix)]
mod assets;
#[cfg(unix)]
mod checkout;
mod components;
mod concurrency;
mod conditions;
#[cfg(unix)]
mod crashes;
mod credentials;
mod deferral;
mod encodings;
mod errors;
mod first_stack;
mod formats;
mod harness;
mod hostile;
mod init;
mod inspection;
mod language;
mod lifecycle;
mod manual;
mod messages;
mod saved_plans;
mod selection;
mod state;
mod tooling;
mod trust;
mod values;
