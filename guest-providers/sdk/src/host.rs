use std::time::{Duration, SystemTime};

use crate::bindings::wire;
use crate::http::{NoAnswer, Request, Response};
use crate::{Level, Result};

/// Everything outside the provider but files: the sandbox in a component, and a fake in tests.
pub trait Host {
    /// Sends a request once. `Context::send` adds retries and classifies failures.
    fn send(&self, request: &Request) -> Result<Response, NoAnswer>;
    fn sleep(&self, time: Duration);
    fn now(&self) -> SystemTime;
    /// Bytes from a cryptographic source.
    fn random(&self, count: usize) -> Vec<u8>;
    /// The origins granted to this provider.
    fn origins(&self) -> Vec<String>;
    /// The folders granted to this provider, as they are mounted.
    fn directories(&self) -> Vec<String>;
    /// Gives an asset's bytes to `sink`, a piece at a time.
    fn read_asset(&self, sha256: &str, sink: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>;
    /// Called through `Context::checkpoint`.
    fn checkpoint(&self, object: wire::Object) -> Result<(), String>;
    fn log(&self, level: Level, message: &str);
}
