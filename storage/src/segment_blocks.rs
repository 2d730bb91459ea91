//! A file of compressed blocks, each with a checksum, that are appended with `write` and read with `pread`: a full disk
//! or a cut file is then an error and not a signal, and no page stays with the reader.
//!
//! A block is two little-endian 32-bit lengths, compressed and plain, then a zstd frame with its content checksum.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use zstd::bulk::{Compressor, Decompressor};

use crate::OutOfMemory;

const HEADER_BYTES: usize = 8;
const LEVEL: i32 = 1;
/// A longer block is taken for damage, before any memory is set aside for it.
const BLOCK_LIMIT: usize = 1 << 26;

/// A file could not be written, or does not hold what was written.
#[derive(Debug)]
pub struct DiskError {
    pub path: PathBuf,
    pub cause: io::Error,
}

impl DiskError {
    pub fn damaged(path: &Path, how: &str) -> Self {
        Self { path: path.into(), cause: io::Error::new(ErrorKind::InvalidData, format!("it is damaged: {how}")) }
    }

    /// Ends the job from the middle of a superstep, with this error as the payload of a panic.
    pub fn raise<T>(self) -> T {
        std::panic::panic_any(self)
    }
}

impl std::fmt::Display for DiskError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.path.display(), self.cause)
    }
}

impl std::error::Error for DiskError {}

/// What this thread has spent on segments since it started.
#[derive(Clone, Copy, Debug, Default)]
pub struct DiskUse {
    pub written_bytes: u64,
    pub read_bytes: u64,
    /// With compressing and decompressing.
    pub time: Duration,
}

impl DiskUse {
    pub fn of_this_thread() -> Self {
        USED.get()
    }

    fn add(written: usize, read: usize, started: Instant) {
        USED.set(Self {
            written_bytes: USED.get().written_bytes + written as u64,
            read_bytes: USED.get().read_bytes + read as u64,
            time: USED.get().time + started.elapsed(),
        });
    }
}

struct Codec {
    compressor: Compressor<'static>,
    decompressor: Decompressor<'static>,
    frame: Vec<u8>,
}

impl Codec {
    fn new() -> io::Result<Self> {
        let mut compressor = Compressor::new(LEVEL)?;
        compressor.include_checksum(true)?;
        Ok(Self { compressor, decompressor: Decompressor::new()?, frame: Vec::new() })
    }
}

thread_local! {
    static USED: Cell<DiskUse> = Cell::default();
    static CODEC: RefCell<Codec> = RefCell::new(Codec::new().unwrap_or_else(|error| match error.kind() {
        ErrorKind::OutOfMemory => OutOfMemory::raise_for_library(),
        _ => panic!("zstd refuses a setting: {error}"),
    }));
}

pub(crate) struct BlockFile<F = File> {
    pub file: F,
    path: PathBuf,
    length: u64,
}

impl BlockFile {
    pub fn create(path: &Path) -> Result<Self, DiskError> {
        Self::new(path, File::options().read(true).write(true).create(true).truncate(true).open(path))
    }

    pub fn open(path: &Path) -> Result<Self, DiskError> {
        Self::new(path, File::open(path))
    }

    fn new(path: &Path, file: io::Result<File>) -> Result<Self, DiskError> {
        let opened = file.and_then(|file| Ok(Self { length: file.metadata()?.len(), file, path: path.into() }));
        opened.map_err(|cause| DiskError { path: path.into(), cause })
    }

    pub fn sync(&self) -> Result<(), DiskError> {
        let started = Instant::now();
        self.file.sync_all().map_err(|cause| self.failed(cause))?;
        DiskUse::add(0, 0, started);
        Ok(())
    }
}

impl<F: FileExt> BlockFile<F> {
    /// Errors will name `path`.
    pub fn empty(file: F, path: &Path) -> Self {
        Self { file, path: path.into(), length: 0 }
    }

    pub fn len(&self) -> u64 {
        self.length
    }

    pub fn damaged(&self, how: &str) -> DiskError {
        DiskError::damaged(&self.path, how)
    }

    fn failed(&self, cause: io::Error) -> DiskError {
        match cause.kind() {
            ErrorKind::UnexpectedEof => self.damaged("it is cut short"),
            ErrorKind::OutOfMemory => OutOfMemory::raise_for_library(),
            _ => DiskError { path: self.path.clone(), cause },
        }
    }

    /// Gives the offset of the block.
    pub fn append(&mut self, plain: &[u8]) -> Result<u64, DiskError> {
        assert!(plain.len() <= BLOCK_LIMIT / 2);
        let (started, offset) = (Instant::now(), self.length);
        let written = CODEC.with_borrow_mut(|Codec { compressor, frame, .. }| {
            frame.resize(frame.len().max(HEADER_BYTES + zstd::zstd_safe::compress_bound(plain.len())), 0);
            let packed = compressor.compress_to_buffer(plain, &mut frame[HEADER_BYTES..])?;
            frame[..HEADER_BYTES].copy_from_slice(&(packed as u64 | (plain.len() as u64) << 32).to_le_bytes());
            self.file.write_all_at(&frame[..HEADER_BYTES + packed], offset).map(|()| HEADER_BYTES + packed)
        });
        let written = written.map_err(|cause| self.failed(cause))?;
        self.length += written as u64;
        DiskUse::add(written, 0, started);
        Ok(offset)
    }

    /// For a file whose blocks have a form of their own. So are the next three.
    pub fn append_bytes(&mut self, bytes: &[u8]) -> Result<(), DiskError> {
        let started = Instant::now();
        self.file.write_all_at(bytes, self.length).map_err(|cause| self.failed(cause))?;
        self.length += bytes.len() as u64;
        DiskUse::add(bytes.len(), 0, started);
        Ok(())
    }

    pub fn read_bytes(&self, offset: u64, bytes: &mut [u8]) -> Result<(), DiskError> {
        let started = Instant::now();
        self.file.read_exact_at(bytes, offset).map_err(|cause| self.failed(cause))?;
        DiskUse::add(0, bytes.len(), started);
        Ok(())
    }

    /// Adds a zstd frame to `frames`.
    pub fn compress(&self, plain: &[u8], frames: &mut Vec<u8>) -> Result<(), DiskError> {
        let (started, start) = (Instant::now(), frames.len());
        frames.resize(start + zstd::zstd_safe::compress_bound(plain.len()), 0);
        let packed = CODEC.with_borrow_mut(|codec| codec.compressor.compress_to_buffer(plain, &mut frames[start..]));
        frames.truncate(start + packed.map_err(|cause| self.failed(cause))?);
        DiskUse::add(0, 0, started);
        Ok(())
    }

    /// Fills `plain`.
    pub fn decompress(&self, frame: &[u8], plain: &mut [u8]) -> Result<(), DiskError> {
        let started = Instant::now();
        let found = CODEC.with_borrow_mut(|codec| codec.decompressor.decompress_to_buffer(frame, plain));
        DiskUse::add(0, 0, started);
        match found {
            Ok(found) if found == plain.len() => Ok(()),
            _ => Err(self.damaged("a block fails its checksum")),
        }
    }

    /// Reads the block at `offset` into `plain`, and gives the offset of the next.
    pub fn read(&self, offset: u64, plain: &mut Vec<u8>) -> Result<u64, DiskError> {
        let (started, mut header) = (Instant::now(), [0; HEADER_BYTES]);
        self.file.read_exact_at(&mut header, offset).map_err(|cause| self.failed(cause))?;
        let lengths = u64::from_le_bytes(header);
        let (packed, length) = (lengths as u32 as usize, (lengths >> 32) as usize);
        if packed.max(length) > BLOCK_LIMIT {
            return Err(self.damaged("a block has an impossible length"));
        }
        plain.resize(length, 0);
        CODEC.with_borrow_mut(|Codec { decompressor, frame, .. }| {
            frame.resize(frame.len().max(packed), 0);
            let frame = &mut frame[..packed];
            self.file.read_exact_at(frame, offset + HEADER_BYTES as u64).map_err(|cause| self.failed(cause))?;
            match decompressor.decompress_to_buffer(frame, &mut plain[..]) {
                Ok(found) if found == length && packed > 0 => Ok(()),
                _ => Err(self.damaged("a block fails its checksum")),
            }
        })?;
        DiskUse::add(0, HEADER_BYTES + packed, started);
        Ok(offset + (HEADER_BYTES + packed) as u64)
    }
}
