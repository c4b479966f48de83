//! The only way by which a stack reaches files.

use std::io;
use std::path::Path;

/// Read access to the files that a stack may see. Paths start at the stack's folder.
///
/// A path that is out of bounds fails with [`io::ErrorKind::PermissionDenied`] and says why.
pub trait Loader: Send + Sync {
    /// Opens a regular file.
    fn open(&self, path: &Path) -> io::Result<Box<dyn io::Read + Send>>;

    fn info(&self, path: &Path) -> io::Result<FileInfo>;

    /// The files and folders directly in a folder, sorted by name, without those out of bounds.
    fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileInfo)>>;

    /// A whole file, or [`io::ErrorKind::FileTooLarge`] if it has more than `limit` bytes.
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        io::Read::read_to_end(&mut io::Read::take(self.open(path)?, limit + 1), &mut bytes)?;
        if bytes.len() as u64 > limit {
            let message = format!("it is larger than the limit of {} MiB", limit >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        Ok(bytes)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum FileInfo {
    File { size: u64, executable: bool },
    Folder,
}
