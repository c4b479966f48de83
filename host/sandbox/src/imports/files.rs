//! A guest's folders. They come already open from the gate, because wasmtime's own way of opening
//! them follows symbolic links.

use wasmtime::component::Resource;
use wasmtime_wasi::filesystem::{Descriptor, Dir};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::{FsPerms, OpenMode};

use super::Host;

pub(crate) struct Mount {
    guest_path: String,
    dir: Dir,
}

impl Mount {
    pub fn is_writable(&self) -> bool {
        self.dir.perms == FsPerms::ReadWrite
    }
}

impl From<cofferdam_gate::Mount> for Mount {
    fn from(mount: cofferdam_gate::Mount) -> Self {
        let (perms, mode) = match mount.writable {
            true => (FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE),
            false => (FsPerms::ReadOnly, OpenMode::READ),
        };
        // Never on the calling thread: opening a named pipe would block it past any time limit.
        let block_calling_thread = false;
        let dir = Dir::new(mount.dir.into_std_file(), perms, mode, block_calling_thread);
        Mount { guest_path: mount.guest_path, dir }
    }
}

impl preopens::Host for Host {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Resource<Descriptor>, String)>> {
        let mounts = 0..self.scope.mounts.len();
        let open = |index: usize| {
            self.make_room_for_handles();
            let mount = &self.scope.mounts[index];
            Ok((self.table.push(Descriptor::Dir(mount.dir.clone()))?, mount.guest_path.clone()))
        };
        mounts.map(open).collect()
    }
}
