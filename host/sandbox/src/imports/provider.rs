//! The contract's own `host` interface.

use std::io::Read;

use cofferdam_model::{Failure, LogLevel};
use wasmtime::component::Resource;
use wasmtime::{Result, bail};

use super::Host;
use super::upload::Tether;
use crate::bindings::{host, types};
use crate::convert::Decoder;
use crate::limits::Exceeded;
use crate::verdict::Fault;

/// An asset is read on the guest's thread, so one read must be short.
const LARGEST_READ: u32 = 1 << 20;

/// An asset that a guest has opened.
pub struct AssetReader {
    content: Box<dyn Read + Send>,
    _tether: Tether,
}

impl Host {
    /// Tells the guest, and keeps the host's words for the user in case the call fails.
    fn report(&mut self, problem: Failure) -> String {
        let message = problem.message.clone();
        self.scope.problem.get_or_insert(problem);
        message
    }
}

impl host::Host for Host {
    fn origins(&mut self) -> Result<Vec<String>> {
        Ok(self.permit.as_ref().map(|permit| permit.origins()).unwrap_or_default())
    }

    fn directories(&mut self) -> Result<Vec<String>> {
        Ok(self.permit.as_ref().map(|permit| permit.directories()).unwrap_or_default())
    }

    fn open_asset(&mut self, sha256: String) -> Result<Result<Resource<AssetReader>, String>> {
        self.make_room_for_handles();
        let Some(content) = self.scope.assets.get(&*sha256).and_then(|asset| asset.content.as_ref()) else {
            return Ok(Err("this call was not given the content of that asset".into()));
        };
        Ok(match content.open() {
            Ok(content) => Ok(self.table.push(AssetReader { content, _tether: self.tether.clone() })?),
            Err(error) => Err(self.report(Failure::rejected(format!("cannot open an asset: {error}")))),
        })
    }

    async fn checkpoint(&mut self, object: types::Object) -> Result<Result<(), String>> {
        let Some(checkpoint) = self.scope.checkpoint.clone() else {
            return Ok(Err("only `reconcile` can record a checkpoint".into()));
        };
        let limits = &self.runtime.limits;
        self.scope.checkpoints += 1;
        if self.scope.checkpoints > limits.checkpoints {
            let what = format!("it recorded more than the limit of {} checkpoints", limits.checkpoints);
            return Err(Exceeded::new("checkpoints", what).into());
        }
        let decoder = Decoder::new(limits.document, &self.scope.assets);
        let object = match decoder.object(object) {
            Ok(object) => object,
            Err(Fault::Exceeded(limit)) => return Err(limit.into()),
            Err(Fault::Broke(reason) | Fault::Reported(Failure { message: reason, .. })) => bail!("{reason}"),
        };
        // Each one reaches the state's journal.
        self.ledger.keep(decoder.cost())?;
        Ok(checkpoint.record(object).await.map_err(|problem| self.report(problem.into())))
    }

    fn log(&mut self, level: host::Level, message: String) -> Result<()> {
        let level = match level {
            host::Level::Debug => LogLevel::Debug,
            host::Level::Progress => LogLevel::Progress,
            host::Level::Warning => LogLevel::Warning,
        };
        self.log_line(level, message);
        Ok(())
    }
}

impl host::HostAssetReader for Host {
    fn read(&mut self, reader: Resource<AssetReader>, limit: u32) -> Result<Result<Vec<u8>, String>> {
        let content = &mut self.table.get_mut(&reader)?.content;
        let mut bytes = Vec::new();
        Ok(match content.take(limit.min(LARGEST_READ).into()).read_to_end(&mut bytes) {
            Ok(_) => Ok(bytes),
            Err(error) => Err(self.report(Failure::rejected(format!("cannot read an asset: {error}")))),
        })
    }

    fn drop(&mut self, reader: Resource<AssetReader>) -> Result<()> {
        self.table.delete(reader)?;
        Ok(())
    }
}
