//! Packs an archive a piece at a time, as it is read. The same entries always give the same bytes.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cofferdam_model::AssetContent;
use flate2::Compression;
use flate2::write::GzEncoder;
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use super::content::Content;

/// Compressors are fed whole pieces of this size, so that how a file reads cannot affect their output.
const PIECE: u64 = 64 << 10;
/// Named, because a library's default may move.
const LEVEL: u32 = 6;
/// 1980-01-01, the earliest time that zip can hold. Some programs take zero for a missing time.
const TAR_TIME: u64 = 315_532_800;
const TAR_BLOCK: u64 = 512;
/// Zip64 is chosen before compressing, which can make an entry larger, so this is well below 4 GiB.
const ZIP64_FROM: u64 = 3 << 30;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Format {
    Zip,
    Tar,
    TarGz,
}

/// Sorted by name.
pub(super) type Entries = Arc<[(Arc<str>, Arc<Content>)]>;

pub(super) struct Packing {
    entries: Entries,
    next: usize,
    /// The entry being packed.
    current: Option<Box<dyn Read + Send>>,
    /// Gone after the end, and after an error.
    packer: Option<Packer>,
    is_complete: bool,
    packed: Spool,
}

enum Packer {
    Zip(Box<ZipWriter<StreamWriter<Spool>>>),
    Tar(tar::Builder<Spool>),
    TarGz(Box<tar::Builder<GzEncoder<Spool>>>),
}

/// What has been packed and not yet read. It is shared because a zip writer never lends its sink.
#[derive(Clone, Default)]
struct Spool(Arc<Mutex<VecDeque<u8>>>);

impl Packing {
    pub fn new(format: Format, entries: Entries) -> Self {
        let packed = Spool::default();
        let sink = packed.clone();
        let packer = match format {
            Format::Zip => Packer::Zip(Box::new(ZipWriter::new_stream(sink))),
            Format::Tar => Packer::Tar(tar::Builder::new(sink)),
            Format::TarGz => {
                Packer::TarGz(Box::new(tar::Builder::new(GzEncoder::new(sink, Compression::new(LEVEL)))))
            }
        };
        Packing { entries, next: 0, current: None, packer: Some(packer), is_complete: false, packed }
    }

    fn advance(&mut self, mut packer: Packer) -> io::Result<()> {
        let Some((name, content)) = self.entries.get(self.next) else {
            packer.finish()?;
            self.is_complete = true;
            return Ok(());
        };
        let mut current = match self.current.take() {
            Some(current) => current,
            None => packer.start(name, content).and_then(|()| content.open())?,
        };
        let mut piece = Vec::with_capacity(PIECE.min(content.size) as usize);
        (&mut current).take(PIECE).read_to_end(&mut piece)?;
        packer.sink().write_all(&piece)?;
        if piece.len() as u64 == PIECE {
            self.current = Some(current);
        } else {
            packer.end(content.size)?;
            self.next += 1;
        }
        self.packer = Some(packer);
        Ok(())
    }
}

impl Read for Packing {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.is_complete {
            // A packer that is dropped writes its ending, which after an error nobody may read.
            let packer = self.packer.take().ok_or_else(|| io::Error::other("packing has failed"))?;
            if !self.packed.bytes().is_empty() {
                self.packer = Some(packer);
                break;
            }
            self.advance(packer)?;
        }
        self.packed.bytes().read(buffer)
    }
}

impl Packer {
    fn start(&mut self, name: &str, content: &Content) -> io::Result<()> {
        let mode = if content.is_executable() { 0o755 } else { 0o644 };
        // The header alone is appended, and its data follows through `sink`.
        let header = || {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(tar::EntryType::Regular);
            header.set_size(content.size);
            header.set_mode(mode);
            header.set_mtime(TAR_TIME);
            header.set_uid(0);
            header.set_gid(0);
            header
        };
        match self {
            Packer::Tar(tar) => tar.append_data(&mut header(), name, io::empty()),
            Packer::TarGz(tar) => tar.append_data(&mut header(), name, io::empty()),
            Packer::Zip(zip) => {
                let options = SimpleFileOptions::default()
                    .compression_method(CompressionMethod::Deflated)
                    .compression_level(Some(LEVEL.into()))
                    .last_modified_time(DateTime::default())
                    .system(System::Unix)
                    .unix_permissions(mode)
                    .large_file(content.size >= ZIP64_FROM);
                Ok(zip.start_file(name, options)?)
            }
        }
    }

    fn sink(&mut self) -> &mut dyn Write {
        match self {
            Packer::Zip(zip) => zip,
            Packer::Tar(tar) => tar.get_mut(),
            Packer::TarGz(tar) => tar.get_mut(),
        }
    }

    fn end(&mut self, size: u64) -> io::Result<()> {
        let padding = if let Packer::Zip(_) = self { 0 } else { size.next_multiple_of(TAR_BLOCK) - size };
        self.sink().write_all(&[0; TAR_BLOCK as usize][..padding as usize])
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Packer::Zip(zip) => Ok(zip.finish().map(drop)?),
            Packer::Tar(tar) => tar.into_inner().map(drop),
            Packer::TarGz(tar) => tar.into_inner()?.finish().map(drop),
        }
    }
}

impl Spool {
    fn bytes(&self) -> MutexGuard<'_, VecDeque<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
