//! A guest's log, standard output and standard error, which share one allowance for each call.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use bytes::Bytes;
use cofferdam_model::{Event, LogLevel};
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::cli::{stderr, stdout};
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamResult};

use super::{Host, Scope};
use crate::lock;

/// What a log line costs beside its text, so that empty ones run out too.
const LINE_COST: usize = 64;
/// What a guest is invited to write at once.
const WRITE_SIZE: usize = 64 << 10;
const OVERFLOW_NOTE: &str = "the rest of this call's output was dropped, as it passed `log_mib`";
const RUN_OVERFLOW_NOTE: &str = "the rest of this provider's output is dropped, as it passed `run_log_mib`";

#[derive(Clone)]
pub(crate) struct Output {
    limit: usize,
    call: Arc<Mutex<Spent>>,
}

#[derive(Default)]
struct Spent {
    bytes: usize,
    printed: Vec<u8>,
}

impl Output {
    pub fn new(limit: usize) -> Self {
        Output { limit, call: Arc::default() }
    }

    /// Text is kept or dropped whole, since half of a secret could not be recognised and hidden.
    fn spend(&self, bytes: usize) -> bool {
        let mut spent = lock(&self.call);
        spent.bytes = spent.bytes.saturating_add(bytes);
        spent.bytes <= self.limit
    }

    /// What the call printed. The next one starts with a full allowance.
    pub fn take(&self) -> String {
        let Spent { bytes, printed } = std::mem::take(&mut *lock(&self.call));
        let printed = String::from_utf8_lossy(&printed);
        if bytes > self.limit { format!("{printed}\n{OVERFLOW_NOTE}") } else { printed.into_owned() }
    }
}

impl Host {
    pub(super) fn log_line(&self, level: LogLevel, message: String) {
        if self.output.spend(message.len() + LINE_COST) {
            self.emit(level, message, &self.scope);
        }
    }

    /// Emits what a finished call printed, in one piece.
    pub fn pass_on(&self, printed: String, scope: &Scope) {
        if !printed.is_empty() {
            self.emit(LogLevel::Debug, printed.trim_matches('\n').to_owned(), scope);
        }
    }

    fn emit(&self, level: LogLevel, message: String, scope: &Scope) {
        let (level, message) = match self.ledger.log(message.len() + LINE_COST) {
            true => (level, message),
            false if self.ledger.cut_log() => (LogLevel::Warning, RUN_OVERFLOW_NOTE.to_owned()),
            false => return,
        };
        let (provider, address) = (self.provider.clone(), scope.address.clone());
        self.runtime.events.emit(Event::Log { provider, address, level, message });
    }
}

#[async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {}
}

#[async_trait]
impl OutputStream for Output {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        if self.spend(bytes.len()) {
            lock(&self.call).printed.extend_from_slice(&bytes);
        }
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_SIZE)
    }
}

impl stdout::Host for Host {
    fn get_stdout(&mut self) -> wasmtime::Result<Resource<DynOutputStream>> {
        self.make_room_for_handles();
        Ok(self.table.push::<DynOutputStream>(Box::new(self.output.clone()))?)
    }
}

impl stderr::Host for Host {
    fn get_stderr(&mut self) -> wasmtime::Result<Resource<DynOutputStream>> {
        stdout::Host::get_stdout(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_past_the_limit_is_dropped_until_the_next_call() {
        let mut output = Output::new(5);
        for text in ["abc", "def", "g"] {
            output.write(text.into()).unwrap();
        }
        assert_eq!(output.take(), format!("abc\n{OVERFLOW_NOTE}"));
        output.write("hijkl".into()).unwrap();
        assert_eq!(output.take(), "hijkl");
    }
}
