//! The only way by which a stack reaches files.

use std::io;
use std::path::Path;

use sha2::{Digest, Sha256};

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

    /// The SHA-256 of a file of any size, in hex.
    fn sha256(&self, path: &Path) -> io::Result<String> {
        Ok(sha256_of(self.open(path)?)?.0)
    }
}

/// The SHA-256, in hex, and the size of all that a stream gives.
pub fn sha256_of(stream: impl io::Read) -> io::Result<(String, u64)> {
    /// Large enough that a read's own cost vanishes.
    const PIECE: usize = 64 << 10;
    let (mut stream, mut hasher, mut size) = (io::BufReader::with_capacity(PIECE, stream), Sha256::new(), 0);
    while let piece @ [_, ..] = io::BufRead::fill_buf(&mut stream)? {
        let count = piece.len();
        hasher.update(piece);
        io::BufRead::consume(&mut stream, count);
        size += count as u64;
    }
    Ok((hex::encode(hasher.finalize()), size))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum FileInfo {
    File { size: u64, executable: bool },
    Folder,
}
