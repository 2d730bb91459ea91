//! One nameless file for all that a worker spills, so that nothing is left behind, however the process ends.
//!
//! It is handed out in extents, which are used again: a merge frees those of its inputs as it passes them.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::DiskError;
use crate::segment_blocks::BlockFile;

const EXTENT_BYTES: u64 = if cfg!(test) { 1 << 9 } else { 1 << 18 };

pub(super) struct Scratch {
    file: File,
    path: PathBuf,
    extents: Cell<u64>,
    free: RefCell<Vec<u64>>,
    /// The end of the last byte written.
    length: Cell<u64>,
}

impl Scratch {
    pub fn create(directory: &Path) -> Result<Rc<Self>, DiskError> {
        let named = tempfile::Builder::new().prefix("statemill-states-").tempfile_in(directory);
        let named = named.map_err(|cause| DiskError { path: directory.into(), cause: cause.kind().into() })?;
        let (path, file) = (named.path().into(), named.into_file());
        Ok(Rc::new(Self { file, path, extents: Cell::new(0), free: RefCell::default(), length: Cell::new(0) }))
    }

    pub fn new_file(self: &Rc<Self>) -> BlockFile<Extents> {
        BlockFile::empty(Extents { scratch: self.clone(), held: RefCell::default(), freed: 0 }, &self.path)
    }
}

/// A file within the scratch file.
pub(super) struct Extents {
    scratch: Rc<Scratch>,
    held: RefCell<Vec<u64>>,
    /// So many at the start of `held` have been given back.
    freed: usize,
}

impl Extents {
    /// The size of the whole scratch file, which never shrinks.
    pub fn peak_bytes(&self) -> u64 {
        self.scratch.length.get()
    }

    pub fn free_before(&mut self, offset: u64) {
        let held = self.held.get_mut();
        let end = held.len().min((offset / EXTENT_BYTES) as usize);
        self.scratch.free.borrow_mut().extend(&held[self.freed..end]);
        self.freed = end;
    }

    /// Where `offset` lies in the scratch file, and how many of `wanted` bytes follow it there.
    fn place(&self, offset: u64, wanted: usize) -> Option<(u64, usize)> {
        let (extent, within) = (*self.held.borrow().get((offset / EXTENT_BYTES) as usize)?, offset % EXTENT_BYTES);
        Some((extent * EXTENT_BYTES + within, wanted.min((EXTENT_BYTES - within) as usize)))
    }
}

impl FileExt for Extents {
    fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
        self.place(offset, bytes.len()).map_or(Ok(0), |(at, count)| self.scratch.file.read_at(&mut bytes[..count], at))
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<usize> {
        let Scratch { file, extents, free, length, .. } = &*self.scratch;
        loop {
            if let Some((at, count)) = self.place(offset, bytes.len()) {
                length.set(length.get().max(at + count as u64));
                return file.write_at(&bytes[..count], at);
            }
            self.held.borrow_mut().push(free.borrow_mut().pop().unwrap_or_else(|| extents.replace(extents.get() + 1)));
        }
    }
}

impl Drop for Extents {
    fn drop(&mut self) {
        self.free_before(u64::MAX);
    }
}
