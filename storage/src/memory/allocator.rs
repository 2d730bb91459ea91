//! The program's allocator. A large block gets a mapping of its own. In memory that is in huge pages, so random access
//! rarely misses the TLB; growing it copies nothing, and freeing it gives the memory back at once.
#![allow(unsafe_code, reason = "an allocator hands out raw memory")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;

use super::{GIVE_UP, HUGE_PAGE, IN_MEMORY, LARGE, PAGE, Shortage, exceeded_by, paging};

pub struct Allocator;

fn is_large(size: usize, align: usize) -> bool {
    size >= LARGE && align <= PAGE
}

/// Of any host. The byte past a paged block must have a page to itself.
const LARGEST_PAGE: usize = 64 << 10;

/// What is left past the last whole huge page is in small ones, so that many arrays do not each waste one.
fn mapping_size(size: usize) -> usize {
    size.next_multiple_of(LARGEST_PAGE)
}

/// Has `map` make an anonymous mapping of the length that it is given, and cuts that to `bytes`. Linux aligns a mapping
/// to huge pages only if its length is a multiple of them.
fn aligned(bytes: usize, map: impl FnOnce(usize) -> *mut libc::c_void) -> *mut libc::c_void {
    let padded = if bytes >= HUGE_PAGE { bytes.next_multiple_of(HUGE_PAGE) } else { bytes };
    let mapping = map(padded);
    if mapping != libc::MAP_FAILED && padded > bytes {
        // SAFETY: the padding is whole pages of the mapping, which nobody has been given.
        unsafe { libc::munmap(mapping.wrapping_byte_add(bytes), padded - bytes) };
    }
    mapping
}

// SAFETY: a block's size and alignment alone decide whether it is a mapping, and so how it is resized and freed. A
// mapping is page-aligned, zeroed, and at least as long as asked for.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if is_large(layout.size(), layout.align()) {
            return map(layout);
        }
        // SAFETY: the caller's promises are those that `System` needs.
        granted(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if is_large(layout.size(), layout.align()) {
            return map(layout);
        }
        // SAFETY: as in `alloc`.
        granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !is_large(layout.size(), layout.align()) {
            // SAFETY: the block came from there, with this layout.
            return unsafe { System.dealloc(block, layout) };
        }
        let bytes = mapping_size(layout.size());
        if paging::is_paged(block) {
            // SAFETY: it was paged with this length, and the caller no longer uses it.
            return unsafe { paging::unmap(block, bytes) };
        }
        IN_MEMORY.fetch_sub(bytes, Relaxed);
        // SAFETY: the block is a mapping of this length, which the caller no longer uses.
        unsafe { libc::munmap(block.cast(), bytes) };
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let (old, new) = (mapping_size(layout.size()), mapping_size(new_size));
        // SAFETY: as in `dealloc`. A copy takes no more than either block holds.
        unsafe {
            match (is_large(layout.size(), layout.align()), is_large(new_size, layout.align())) {
                (false, false) => granted(System.realloc(block, layout, new_size), new_size),
                (true, true) if old == new => block,
                (true, true) if !paging::is_paged(block) && (new < old || exceeded_by(new - old).is_none()) => {
                    let remap = |length| libc::mremap(block.cast(), old, length, libc::MREMAP_MAYMOVE);
                    in_memory(if new < old { remap(new) } else { aligned(new, remap) }, old, new)
                }
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}

/// Gives the system the pages of small blocks that were freed, which the C library would keep.
pub fn release_freed() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it touches only free memory, under the library's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}

fn map(layout: Layout) -> *mut u8 {
    let bytes = mapping_size(layout.size());
    if let Some(budget) = exceeded_by(bytes) {
        return paging::map(budget, bytes, layout.align() == 1).unwrap_or_else(|error| refused(bytes, Some(error)));
    }
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping overlaps nothing.
    in_memory(aligned(bytes, |length| unsafe { libc::mmap(null_mut(), length, access, kind, -1, 0) }), 0, bytes)
}

#[inline(always)]
fn granted(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() { refused(bytes, None) } else { block }
}

#[cold]
fn refused(bytes: usize, disk: Option<std::io::Error>) -> *mut u8 {
    GIVE_UP.get().map_or(null_mut(), |give_up| give_up(Shortage { bytes, disk }))
}

/// Takes over an anonymous mapping that has gone from `old` bytes to `new`.
fn in_memory(mapping: *mut libc::c_void, old: usize, new: usize) -> *mut u8 {
    if mapping == libc::MAP_FAILED {
        return refused(new, None);
    }
    IN_MEMORY.fetch_add(new.wrapping_sub(old), Relaxed);
    // SAFETY: the advice changes no content. A kernel without huge pages refuses it, which costs only speed.
    unsafe { libc::madvise(mapping, new, libc::MADV_HUGEPAGE) };
    mapping.cast()
}
