//! Assets and archives.

use std::sync::{MutexGuard, PoisonError};

use cofferdam_model::{Asset, Data, Kind, Value};

use super::{Call, Function, Parameter, Reads, Returned, Stop, TEXT, Takes, function, text};
use crate::assets::{Assets, Format, Refusal, of_text};
use crate::convert;

const ENTRIES: Parameter = Parameter(Takes::Map, Reads::Everything);

pub(super) const FUNCTIONS: &[Function] = &[
    function("asset", &[TEXT], Kind::Asset, |_, args| Ok(entry(&args[0])?.into())),
    function("fileasset", &[TEXT], Kind::Asset, fileasset),
    function("archive", &[ENTRIES, TEXT], Kind::Asset, archive).between(1, 2),
    function("filearchive", &[TEXT, TEXT], Kind::Asset, filearchive).between(1, 2),
];

fn fileasset(call: &mut Call, args: &[Value]) -> Returned {
    Ok(hashed(call)?.file(text(&args[0]), call.budget)?.into())
}

fn archive(call: &mut Call, args: &[Value]) -> Returned {
    let entries =
        args[0].entries().map(|(name, value)| Ok((name, entry(&value)?))).collect::<Returned<_>>()?;
    Ok(hashed(call)?.archive(entries, format(args)?, call.budget)?.into())
}

fn filearchive(call: &mut Call, args: &[Value]) -> Returned {
    Ok(hashed(call)?.folder(text(&args[0]), format(args)?, call.budget)?.into())
}

fn hashed<'a>(call: &Call<'a>) -> Returned<MutexGuard<'a, Assets>> {
    let assets = call.assets.ok_or_else(|| Stop::because("assets cannot be made here"))?;
    Ok(assets.lock().unwrap_or_else(PoisonError::into_inner))
}

fn entry(value: &Value) -> Returned<Asset> {
    match value.data() {
        Data::Asset(asset) => Ok(Asset::clone(asset)),
        Data::String(text) => Ok(of_text(text.clone())),
        _ => Err(Stop::argument(0, convert::mismatch("an asset or a string for each path", value))),
    }
}

fn format(args: &[Value]) -> Returned<Format> {
    match args.get(1).map(text) {
        None | Some("zip") => Ok(Format::Zip),
        Some("tar") => Ok(Format::Tar),
        Some("tar.gz") => Ok(Format::TarGz),
        Some(_) => Err(Stop::argument(1, r#"the format must be "zip", "tar" or "tar.gz""#)),
    }
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Excess(excess) => excess.into(),
            Refusal::Invalid(problem, detail) => Stop::quoting(0, problem, detail),
        }
    }
}
