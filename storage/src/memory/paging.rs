//! Blocks that live in temporary files.
//!
//! A file has no name, so it goes when the process does, however that ends. Its space is reserved first, so that a full
//! disk is an error here and not a fault later. It has a last byte past the block, which any cut takes with its page.
#![allow(unsafe_code, reason = "maps files")]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::blocks::{Block, Blocks, pointer};
use super::seals::{self, Seals};
use super::{Budget, damage, note_on_disk, resident, signals};
use crate::refuge::flee;

static COUNT: AtomicUsize = AtomicUsize::new(0);

pub(super) fn is_in_use() -> bool {
    COUNT.load(Relaxed) > 0
}

/// A new block of zeros. One for bytes may be a buffer for reading, and is sealed only on request.
pub(super) fn map(budget: &'static Budget, bytes: usize, is_for_bytes: bool) -> io::Result<*mut u8> {
    static START: Once = Once::new();
    START.call_once(|| {
        damage::catch_faults();
        crate::threads::spawn(seals::keep_sealing);
    });
    let reserve = |directory: &Path| signals::without_ticks(|| reserved_file(directory, bytes + 1));
    let file = reserve(&budget.work_dir).or_else(|error| flee(&budget.work_dir, error, reserve))?;
    // SAFETY: the descriptor is open. The new mapping overlaps nothing, and nobody else can open its file.
    let block = unsafe {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        libc::mmap(std::ptr::null_mut(), bytes + 1, access, libc::MAP_SHARED, file.as_raw_fd(), 0)
    };
    if block == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    let start = block.expose_provenance();
    Blocks::add(Block { addresses: start..start + bytes, seals: Seals::open(bytes, !is_for_bytes) });
    COUNT.fetch_add(1, Relaxed);
    note_on_disk(0, bytes as u64);
    resident::watch_this_thread(budget.bytes)?;
    Ok(block.cast())
}

fn reserved_file(directory: &Path, bytes: usize) -> io::Result<File> {
    let file = tempfile::tempfile_in(directory)?;
    loop {
        // SAFETY: the descriptor is open.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, bytes as libc::off_t) } {
            0 => return Ok(file),
            libc::EINTR => {}
            code => return Err(io::Error::from_raw_os_error(code)),
        }
    }
}

/// Faults if the block's file has been cut short.
pub(super) fn touch_end(block: &Block) {
    let end = block.addresses.end;
    // SAFETY: this byte is mapped with the block, and never written.
    unsafe { pointer(end).cast::<u8>().read_volatile() };
    block.release(end..end + 1);
}

pub(super) fn is_paged(block: *mut u8) -> bool {
    is_in_use() && Blocks::hold().around(block.addr()).is_some()
}

/// Verifies a paged block, since results may rest on it, and frees it.
///
/// # Safety
/// It came from [`map`] with this length, and is no longer used.
pub(super) unsafe fn unmap(block: *mut u8, bytes: usize) {
    seals::verify_within(block.addr()..block.addr() + bytes);
    drop(Blocks::remove(block.addr()));
    COUNT.fetch_sub(1, Relaxed);
    note_on_disk(bytes as u64, 0);
    // SAFETY: the caller has promised it, and the block has left the list.
    unsafe { libc::munmap(block.cast(), bytes + 1) };
}
