//! Files in the stack's folder.

use std::io;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cofferdam_model::{FileInfo, Kind, Loader, Value};

use super::{Call, Function, Returned, Stop, TEXT, function, text};

/// Opening a file takes about as long as this many steps.
pub(super) const STEPS_TO_OPEN: usize = 200;

pub(super) const FUNCTIONS: &[Function] = &[
    function("file", &[TEXT], Kind::String, file),
    function("filebase64", &[TEXT], Kind::String, |call, args| Ok(STANDARD.encode(read(call, args)?).into())),
    function("fileexists", &[TEXT], Kind::Bool, fileexists),
];

pub(super) fn loader<'a>(call: &mut Call<'a>) -> Returned<&'a dyn Loader> {
    call.budget.spend(STEPS_TO_OPEN)?;
    call.loader.ok_or_else(|| Stop::because("files cannot be read here"))
}

pub(super) fn unreadable(path: &str, error: io::Error) -> Stop {
    Stop::quoting(0, "the file cannot be read", format!("{path}: {error}"))
}

pub(super) fn read(call: &mut Call, args: &[Value]) -> Returned<Vec<u8>> {
    let (loader, path) = (loader(call)?, text(&args[0]));
    if let Ok(FileInfo::File { size, .. }) = loader.info(Path::new(path)) {
        let size = size.try_into().unwrap_or(usize::MAX);
        call.reserve_text(size)?;
        call.budget.spend_bytes(size)?;
    }
    loader.read(Path::new(path), call.budget.weight_limit() as u64).map_err(|error| unreadable(path, error))
}

/// The exact bytes: content that is deployed must not have its line ends changed, as source has.
fn file(call: &mut Call, args: &[Value]) -> Returned {
    let content = String::from_utf8(read(call, args)?);
    content.map(Value::from).map_err(|_| Stop::argument(0, "the file is not UTF-8 text; use `filebase64`"))
}

fn fileexists(call: &mut Call, args: &[Value]) -> Returned {
    let path = text(&args[0]);
    match loader(call)?.info(Path::new(path)) {
        Ok(FileInfo::File { .. }) => Ok(true.into()),
        Ok(FileInfo::Folder) => Err(Stop::quoting(0, "the path is a folder", path)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false.into()),
        Err(error) => Err(unreadable(path, error)),
    }
}
