//! The program's allocator. A large block gets a mapping of its own, in huge pages: random access then rarely misses
//! the TLB, growing it copies nothing, and freeing it gives the memory back at once.
#![allow(unsafe_code, reason = "an allocator hands out raw memory")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;

const LARGE: usize = 1 << 20;
const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;

pub struct Allocator;

fn is_large(size: usize, align: usize) -> bool {
    cfg!(target_os = "linux") && size >= LARGE && align <= PAGE
}

/// Linux aligns a mapping to huge pages if its length is a multiple of them.
fn mapping_size(size: usize) -> usize {
    size.next_multiple_of(if size >= HUGE_PAGE { HUGE_PAGE } else { PAGE })
}

// SAFETY: a block's size and alignment alone decide where it comes from, and so how it is resized and freed. A mapping
// is page-aligned, zeroed, and at least as long as asked for.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if is_large(layout.size(), layout.align()) {
            return map(mapping_size(layout.size()));
        }
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if is_large(layout.size(), layout.align()) {
            return map(mapping_size(layout.size()));
        }
        // SAFETY: as in `alloc`.
        unsafe { System.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from the same place, with this size.
        unsafe {
            if is_large(layout.size(), layout.align()) {
                libc::munmap(block.cast(), mapping_size(layout.size()));
            } else {
                System.dealloc(block, layout);
            }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: as in `dealloc`. A copy takes no more than either block holds.
        unsafe {
            match (is_large(layout.size(), layout.align()), is_large(new_size, layout.align())) {
                (false, false) => System.realloc(block, layout, new_size),
                #[cfg(target_os = "linux")]
                (true, true) => {
                    let (old, new) = (mapping_size(layout.size()), mapping_size(new_size));
                    advised(libc::mremap(block.cast(), old, new, libc::MREMAP_MAYMOVE), new)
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

fn map(bytes: usize) -> *mut u8 {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping overlaps nothing.
    advised(unsafe { libc::mmap(null_mut(), bytes, access, kind, -1, 0) }, bytes)
}

fn advised(mapping: *mut libc::c_void, bytes: usize) -> *mut u8 {
    if mapping == libc::MAP_FAILED {
        return null_mut();
    }
    // SAFETY: the advice changes no content. A kernel without huge pages refuses it, which costs only speed.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::madvise(mapping, bytes, libc::MADV_HUGEPAGE);
    }
    mapping.cast()
}
