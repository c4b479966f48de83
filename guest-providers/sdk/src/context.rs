use std::time::Duration;

use serde::Serialize;

use crate::http::{self, Request, Response};
use crate::{Backoff, Content, Document, Failure, Host, Level, Object, Result, Subject, path};

/// 48 bits: a clash among a million names with one prefix has odds of 1 in 500.
const NAME_SUFFIX_DIGITS: usize = 12;

/// One call's view of the provider, the resource and the host.
pub struct Context<'a, P> {
    pub provider: &'a P,
    /// Which resource this is. For a data source or `enumerate`, only `resource_type` is set.
    pub subject: &'a Subject,
    pub host: &'a dyn Host,
    /// The call's inputs with their marks: the recorded ones in `read` and `delete`, none in `check`.
    pub inputs: &'a Document,
}

impl<P> Context<'_, P> {
    /// Sends a request, and tries again while the server asks for patience. Any status that remains
    /// is a `Response`: see [`Response::success`] and [`Response::unless_gone`].
    pub fn send(&self, request: Request) -> Result<Response> {
        http::send(self.host, request)
    }

    /// Asks `ready` with growing pauses until it gives a value. `None` once `budget` is spent.
    pub fn wait<T>(
        &self,
        budget: Duration,
        mut ready: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let mut backoff = Backoff::within(budget);
        loop {
            if let Some(value) = ready()? {
                return Ok(Some(value));
            }
            let Some(pause) = backoff.pause(Duration::ZERO) else { return Ok(None) };
            self.host.sleep(pause);
        }
    }

    /// Records a half-made object durably. Call it once the server has picked an id, if more
    /// requests must follow.
    pub fn checkpoint<O: Serialize>(&self, object: &Object<O>) -> Result<()> {
        let saved = self.host.checkpoint(object.to_wire(&[]).map_err(Failure::after_write)?);
        saved.map_err(|error| Failure::uncertain(format!("the new object could not be recorded: {error}")))
    }

    /// Gives text or an asset to `sink`, a piece at a time.
    pub fn stream(&self, content: &Content, mut sink: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        match content {
            Content::Text(text) => sink(text.as_bytes()),
            Content::Asset { sha256, .. } => self.host.read_asset(sha256, &mut sink),
        }
    }

    /// Whether any part of this input is secret, so that what is derived from it should be too.
    pub fn is_secret(&self, keys: &[&str]) -> bool {
        self.inputs.has_secret(&path(keys))
    }

    /// `prefix-` and a suffix that is the same on every retry, and new for each generation. The
    /// prefix is cut so that the name has at most `longest` bytes.
    pub fn generated_name(&self, prefix: &str, longest: usize) -> String {
        let id = &self.subject.instance_id;
        let suffix = &id[..id.floor_char_boundary(NAME_SUFFIX_DIGITS.min(longest))];
        match &prefix[..prefix.floor_char_boundary(longest.saturating_sub(suffix.len() + 1))] {
            "" => suffix.into(),
            prefix => format!("{prefix}-{suffix}"),
        }
    }

    /// Tells the user something. The host hides secrets in it.
    pub fn log(&self, level: Level, message: &str) {
        self.host.log(level, message);
    }
}
