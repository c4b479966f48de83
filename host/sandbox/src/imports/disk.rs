//! The parts of `wasi:filesystem` that need more care than staying inside a folder.
//!
//! What a guest leaves behind is later opened by the user's own tools, which follow links and obey
//! `.git`. Each function here checks, and then leaves the work to wasmtime's.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use cofferdam_gate::is_reserved;
use wasmtime::component::{Linker, Resource};
use wasmtime::{Result, StoreContextMut};
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, DescriptorType, DirectoryEntryStream, ErrorCode, HostDescriptor, NewTimestamp,
    OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{
    DynOutputStream, FsError, FsResult, OutputStream, Pollable, StreamError, StreamResult,
};

use super::trespass::Attempt;
use super::{Host, WASI_VERSION};
use crate::ledger::Ledger;

/// What a new name is taken to cost on disk, so that empty files run out too.
const ENTRY_BYTES: u64 = 4096;
/// The longest path that common systems open.
const LONGEST_PATH: usize = 4096;
/// A listing is held whole, and takes up to this many times the folder's own size.
const LISTING_FACTOR: u64 = 4;
/// The most that wasmtime's streams invite, though they would take and hold any amount.
const LARGEST_WRITE: usize = 64 << 10;
/// Deeper than real trees, and a bound on the descriptors that searching one takes.
const DEEPEST_FOLDER: usize = 100;

type Fd = Resource<Descriptor>;

/// Puts a method of `$receiver` in place of wasmtime's method of a descriptor, and reports its refusals.
macro_rules! replace {
    ($types:ident, $host:ident => $receiver:expr;
     $($name:literal => $method:ident($($argument:ident: $kind:ty),*), $attempt:expr;)*) => {$(
        $types.func_wrap_async(
            concat!("[method]descriptor.", $name),
            |mut store: StoreContextMut<'_, Host>, ($($argument,)*): ($($kind,)*)| Box::new(async move {
                let ($host, attempt): (_, Attempt) = (store.data_mut(), $attempt);
                if attempt.places.iter().any(|(_, path)| path.len() > LONGEST_PATH) {
                    return Ok((Err(ErrorCode::NameTooLong),));
                }
                let denials = $host.denials.count;
                let code = match $receiver.$method($($argument),*).await {
                    Ok(value) => return Ok((Ok(value),)),
                    Err(error) => error.downcast()?,
                };
                if code == ErrorCode::NotPermitted && $host.denials.count == denials {
                    $host.explain(attempt)?;
                }
                Ok((Err(code),))
            }),
        )?;
    )*};
}

pub(super) fn add_to_linker(linker: &mut Linker<Host>) -> Result<()> {
    let mut types = linker.instance(&format!("wasi:filesystem/types@{WASI_VERSION}"))?;
    replace! { types, host => host;
        "open-at" => open_at(fd: Fd, follow: PathFlags, path: String, open: OpenFlags, flags: DescriptorFlags),
            opening(&fd, &path, open, flags);
        "create-directory-at" => create_directory_at(fd: Fd, path: String), Attempt::change("make", &fd, &path);
        "rename-at" => rename_at(fd: Fd, path: String, new_fd: Fd, new_path: String),
            Attempt::change("move", &fd, &path).and(&new_fd, &new_path);
        "link-at" => link_at(fd: Fd, follow: PathFlags, path: String, new_fd: Fd, new_path: String),
            Attempt::change("link", &fd, &path).and(&new_fd, &new_path);
        "symlink-at" => symlink_at(fd: Fd, target: String, path: String), Attempt::change("make", &fd, &path);
        "read-directory" => read_directory(fd: Fd), Attempt::look("list", &fd, "");
        "set-size" => set_size(fd: Fd, size: u64), Attempt::change("write", &fd, "");
        "write" => write_at(fd: Fd, bytes: Vec<u8>, offset: u64), Attempt::change("write", &fd, "");
        "write-via-stream" => write_via_stream(fd: Fd, offset: u64), Attempt::change("write", &fd, "");
        "append-via-stream" => append_via_stream(fd: Fd), Attempt::change("write", &fd, "");
    }
    replace! { types, host => host.filesystem();
        "stat-at" => stat_at(fd: Fd, follow: PathFlags, path: String), Attempt::look("inspect", &fd, &path);
        "metadata-hash-at" => metadata_hash_at(fd: Fd, follow: PathFlags, path: String),
            Attempt::look("inspect", &fd, &path);
        "readlink-at" => readlink_at(fd: Fd, path: String), Attempt::look("inspect", &fd, &path);
        "set-times" => set_times(fd: Fd, read: NewTimestamp, changed: NewTimestamp),
            Attempt::change("touch", &fd, "");
        "set-times-at" =>
            set_times_at(fd: Fd, follow: PathFlags, path: String, read: NewTimestamp, changed: NewTimestamp),
            Attempt::change("touch", &fd, &path);
        "unlink-file-at" => unlink_file_at(fd: Fd, path: String), Attempt::change("remove", &fd, &path);
        "remove-directory-at" => remove_directory_at(fd: Fd, path: String), Attempt::change("remove", &fd, &path);
    }
    Ok(())
}

fn opening(fd: &Fd, path: &str, open: OpenFlags, flags: DescriptorFlags) -> Attempt {
    match flags.contains(DescriptorFlags::WRITE) || open.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE) {
        true => Attempt::change("write", fd, path),
        false => Attempt::look("read", fd, path),
    }
}

fn again(fd: &Fd) -> Fd {
    Resource::new_borrow(fd.rep())
}

impl Host {
    async fn open_at(
        &mut self,
        fd: Fd,
        mut follow: PathFlags,
        path: String,
        open: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        self.vet(&path)?;
        let changes = flags.contains(DescriptorFlags::WRITE) || open.contains(OpenFlags::TRUNCATE);
        if open.contains(OpenFlags::CREATE) {
            // A link that the checkout brought could lead to a name that may not be made.
            follow = PathFlags::empty();
        }
        match self.filesystem().stat_at(again(&fd), follow, path.clone()).await {
            Ok(found) => match found.type_ {
                DescriptorType::RegularFile if changes && found.link_count > 1 => {
                    return Err(self.refuse("change", &path, "it has another name, which may be elsewhere"));
                }
                DescriptorType::SymbolicLink
                    if open.contains(OpenFlags::CREATE) && !open.contains(OpenFlags::EXCLUSIVE) =>
                {
                    return Err(self.refuse("write", &path, "it is a symbolic link"));
                }
                DescriptorType::RegularFile | DescriptorType::Directory | DescriptorType::SymbolicLink => {}
                _ => return Err(self.refuse("open", &path, "it is neither a file nor a folder")),
            },
            Err(_) if open.contains(OpenFlags::CREATE) => self.charge(ENTRY_BYTES)?,
            Err(_) => {}
        }
        self.filesystem().open_at(fd, follow, path, open, flags).await
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.vet(&path)?;
        self.filesystem().create_directory_at(fd, path).await?;
        self.charge(ENTRY_BYTES)
    }

    async fn rename_at(&mut self, fd: Fd, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        self.vet_move(&fd, &path, &new_path).await?;
        self.filesystem().rename_at(fd, path, new_fd, new_path).await
    }

    async fn link_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        new_fd: Fd,
        new_path: String,
    ) -> FsResult<()> {
        self.vet_move(&fd, &path, &new_path).await?;
        self.charge(ENTRY_BYTES)?;
        self.filesystem().link_at(fd, follow, path, new_fd, new_path).await
    }

    /// Even a link that stays inside can be made to lead out, by moving what it passes through.
    async fn symlink_at(&mut self, _: Fd, _: String, path: String) -> FsResult<()> {
        self.vet(&path)?;
        Err(self.refuse("make", &path, "providers cannot make symbolic links"))
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let held = self.filesystem().stat(again(&fd)).await?.size.saturating_mul(LISTING_FACTOR);
        self.meter.grow(held.try_into().unwrap_or(usize::MAX)).await.map_err(FsError::trap)?;
        self.filesystem().read_directory(fd).await
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        self.charge_gap(&fd, size).await?;
        self.filesystem().set_size(fd, size).await
    }

    async fn write_at(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.charge_gap(&fd, offset).await?;
        self.charge(bytes.len() as u64)?;
        self.filesystem().write(fd, bytes, offset).await
    }

    async fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.charge_gap(&fd, offset).await?;
        let stream = self.filesystem().write_via_stream(fd, offset)?;
        self.counted(stream)
    }

    async fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        let stream = self.filesystem().append_via_stream(fd)?;
        self.counted(stream)
    }

    fn counted(&mut self, stream: Resource<DynOutputStream>) -> FsResult<Resource<DynOutputStream>> {
        let counted = Counted { stream: self.table.delete(stream)?, ledger: self.ledger.clone() };
        Ok(self.table.push::<DynOutputStream>(Box::new(counted))?)
    }

    fn charge(&self, bytes: u64) -> FsResult<()> {
        self.ledger.write_to_disk(bytes).map_err(FsError::trap)
    }

    /// A hole is free on some file systems, but not for whoever reads or copies the file.
    async fn charge_gap(&mut self, fd: &Fd, end: u64) -> FsResult<()> {
        if end == 0 {
            return Ok(());
        }
        let size = self.filesystem().stat(again(fd)).await?.size;
        self.charge(end.saturating_sub(size))
    }

    fn vet(&mut self, path: &str) -> FsResult<()> {
        // A colon starts the name of a stream of the same file on Windows.
        if path.split(['/', '\\', ':']).any(|name| is_reserved(name.as_ref())) {
            return Err(self.refuse("use", path, ".git and .cofferdam are off limits"));
        }
        Ok(())
    }

    /// A relative link that is moved leads somewhere new.
    async fn vet_move(&mut self, fd: &Fd, path: &str, new_path: &str) -> FsResult<()> {
        self.vet(path)?;
        self.vet(new_path)?;
        let Descriptor::Dir(dir) = self.table.get(fd)? else { return Err(ErrorCode::NotDirectory.into()) };
        let dir = cap_std::fs::Dir::from_std_file(dir.dir.try_clone()?);
        // With a trailing slash, a link would be taken for its target.
        let owned = path.trim_end_matches('/').to_owned();
        let search = tokio::task::spawn_blocking(move || has_link(&dir, owned.as_ref(), 0));
        if search.await.map_err(FsError::trap)?? {
            return Err(self.refuse("move", path, "it is or holds a symbolic link"));
        }
        Ok(())
    }

    fn refuse(&mut self, verb: &str, path: &str, reason: &'static str) -> FsError {
        self.deny_file(verb, path, reason).map_or_else(FsError::trap, |()| ErrorCode::NotPermitted.into())
    }
}

fn has_link(dir: &cap_std::fs::Dir, path: &std::path::Path, depth: usize) -> io::Result<bool> {
    let kind = dir.symlink_metadata(path)?.file_type();
    if !kind.is_dir() {
        return Ok(kind.is_symlink());
    } else if depth > DEEPEST_FOLDER {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let dir = dir.open_dir(path)?;
    for entry in dir.entries()? {
        if has_link(&dir, entry?.file_name().as_ref(), depth + 1)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A file's stream, whose bytes count against the run's allowance.
struct Counted {
    stream: DynOutputStream,
    ledger: Arc<Ledger>,
}

impl Counted {
    fn charge(&self, bytes: &Bytes) -> StreamResult<()> {
        if bytes.len() > LARGEST_WRITE {
            return Err(StreamError::trap("it wrote more at once than `check-write` allows"));
        }
        self.ledger.write_to_disk(bytes.len() as u64).map_err(|limit| StreamError::Trap(limit.into()))
    }
}

#[async_trait]
impl Pollable for Counted {
    async fn ready(&mut self) {
        self.stream.ready().await;
    }
}

#[async_trait]
impl OutputStream for Counted {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.charge(&bytes)?;
        self.stream.write(bytes)
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.charge(&bytes)?;
        self.stream.blocking_write_and_flush(bytes).await
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.stream.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(self.stream.check_write()?.min(LARGEST_WRITE))
    }

    async fn cancel(&mut self) {
        self.stream.cancel().await;
    }
}
