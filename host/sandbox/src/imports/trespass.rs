//! Tells a refused file operation from one that merely failed, and reports it.

use std::io;

use cofferdam_gate::{Capability, Denial};
use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::filesystem::Descriptor;

use super::Host;

/// What an operation is about to do, kept in case it is not permitted.
pub(super) struct Attempt {
    pub verb: &'static str,
    pub changes: bool,
    /// Each a descriptor and a path from it, which is empty for the descriptor itself.
    pub places: Vec<(u32, String)>,
}

impl Attempt {
    pub fn look(verb: &'static str, fd: &Resource<Descriptor>, path: &str) -> Self {
        Attempt { verb, changes: false, places: vec![(fd.rep(), path.into())] }
    }

    pub fn change(verb: &'static str, fd: &Resource<Descriptor>, path: &str) -> Self {
        Attempt { changes: true, ..Self::look(verb, fd, path) }
    }

    pub fn and(mut self, fd: &Resource<Descriptor>, path: &str) -> Self {
        self.places.push((fd.rep(), path.into()));
        self
    }
}

impl Host {
    /// Wasmtime has one code for its own refusals and for the system's, which are not reported.
    #[cold]
    pub(super) fn explain(&mut self, attempt: Attempt) -> Result<()> {
        for (fd, path) in &attempt.places {
            let (perms, escapes) = match self.table.get(&Resource::<Descriptor>::new_borrow(*fd))? {
                Descriptor::File(file) => (file.perms, false),
                Descriptor::Dir(dir) => (dir.perms, leads_out(&dir.dir, path)),
            };
            let reason = match attempt.changes && perms.write_not_permitted() {
                _ if escapes => "it leads outside the granted folder",
                true if self.scope.capability == Capability::Write => {
                    "its folder is granted only for reading"
                }
                true => "this call may only read",
                false => continue,
            };
            return self.deny_file(attempt.verb, path, reason);
        }
        Ok(())
    }

    pub(super) fn deny_file(&mut self, verb: &str, path: &str, reason: &'static str) -> Result<()> {
        let tried = if path.is_empty() { format!("{verb} an open file") } else { format!("{verb} `{path}`") };
        self.deny(&tried, Denial { kind: "file", method: &verb.to_uppercase(), origin: None, path, reason })
    }
}

/// An escape is the one denial that comes from cap-std and not from the system.
fn leads_out(dir: &std::fs::File, path: &str) -> bool {
    (dir.try_clone().and_then(|dir| cap_std::fs::Dir::from_std_file(dir).metadata(path)))
        .is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none())
}
