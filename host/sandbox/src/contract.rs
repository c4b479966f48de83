//! Whether a file is a provider, and what its imports lead to.

use cofferdam_model::Reach;
use wasmtime::{Result, bail};

use crate::limits::quoted;

const PACKAGE: &str = "cofferdam:provider/";
/// Versions that differ only after this are compatible.
const VERSION: &str = "0.1.";

/// Looks at the first bytes, so that the commonest mistakes need no compiler.
pub(crate) fn check_header(file: &[u8]) -> Result<()> {
    match file {
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => Ok(()),
        [0, b'a', b's', b'm', _, _, 0, 0, ..] => bail!("it is a core WebAssembly module"),
        _ => bail!("it is not WebAssembly"),
    }
}

pub(crate) fn check_interfaces(imports: &[String], exports: &[String]) -> Result<()> {
    let mut versions = (imports.iter().chain(exports))
        .filter_map(|name| Some(name.strip_prefix(PACKAGE)?.split_once('@')?.1));
    if let Some(other) = versions.find(|version| !version.starts_with(VERSION)) {
        bail!("it is built for version {} of the contract, and this Cofferdam has {VERSION}x", quoted(other));
    }
    if let Some(unknown) = imports.iter().find(|name| reach(name).is_none()) {
        bail!("it imports `{}`, which Cofferdam does not offer", quoted(unknown));
    }
    if !exports
        .iter()
        .any(|name| name.strip_prefix(PACKAGE).is_some_and(|name| name.starts_with("lifecycle@")))
    {
        bail!("it does not export `{PACKAGE}lifecycle`");
    }
    Ok(())
}

/// None if the import is not on offer.
pub(crate) fn reach(import: &str) -> Option<Reach> {
    let (package, interface) = import.split('@').next()?.split_once('/')?;
    Some(match (package, interface) {
        ("wasi:http", _) => Reach::Http,
        ("wasi:filesystem", _) => Reach::Files,
        ("wasi:cli", "stdout" | "stderr" | "exit") => Reach::Basic,
        ("wasi:cli" | "wasi:sockets", _) => Reach::Inert,
        ("wasi:io" | "wasi:clocks" | "wasi:random" | "cofferdam:provider", _) => Reach::Basic,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_stranger_gets_its_own_reason() {
        let header = |file: &[u8]| check_header(file).unwrap_err().to_string();
        assert!(header(b"\0asm\x01\0\0\0").contains("core") && header(b"\0as").contains("not WebAssembly"));
        let lifecycle = "cofferdam:provider/lifecycle@0.1.0";
        let check = |import: &str, export: &str| check_interfaces(&[import.into()], &[export.into()]);
        check("wasi:io/poll@0.2.6", lifecycle).unwrap();
        for (import, export, reason) in [
            ("wasi:io/poll@0.2.6", "cofferdam:provider/lifecycle@0.10.0", "version 0.10.0"),
            ("acme:shell/run", lifecycle, "imports `acme:shell/run`"),
            ("wasi:io/poll@0.2.6", "wasi:cli/run@0.2.6", "does not export"),
        ] {
            assert!(check(import, export).unwrap_err().to_string().contains(reason), "{reason}");
        }
    }
}
