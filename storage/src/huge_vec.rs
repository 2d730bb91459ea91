//! A vector in its own anonymous mapping. It uses huge pages, so random access rarely misses the TLB, and grows by
//! remapping, so the old and the new copy never exist side by side. Elements past the length are always zero.
//!
//! Unlike a `Vec`, it grows without writing zeros, is never paged, and does not count against the share of arrays.
#![allow(unsafe_code, reason = "remaps its memory, and views it as elements without a check on every access")]

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::memory::{HUGE_PAGE, PAGE};

/// A page is about to be reached when growth by this part would do so.
const SHARE_AHEAD: usize = 12;

/// The payload of the panic that a refused mapping causes, so that the job can tell it from a fault of ours.
#[derive(Debug)]
pub struct OutOfMemory {
    pub bytes: usize,
}

impl OutOfMemory {
    /// For a library with an allocator of its own, which does not say how much it asked for.
    pub fn raise_for_library() -> ! {
        std::panic::panic_any(Self { bytes: 1 })
    }
}

#[derive(Debug)]
pub struct HugeVec<T> {
    map: MmapMut,
    length: usize,
    /// The start of the last page that was touched ahead.
    touched: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Default for HugeVec<T> {
    fn default() -> Self {
        Self::zeros(0)
    }
}

impl<T: Pod> HugeVec<T> {
    pub fn zeros(length: usize) -> Self {
        const { assert!(align_of::<T>() <= PAGE) };
        let bytes = Self::mapping_size(length);
        let map = granted(MmapMut::map_anon(bytes), bytes);
        advise_huge_pages(&map);
        Self { map, length, touched: 0, element: PhantomData }
    }

    /// Adds `count` zeros, and gives them to be filled in.
    #[inline]
    pub fn grow(&mut self, count: usize) -> &mut [T] {
        let start = self.length;
        let length = start.checked_add(count).expect("a length fits a word");
        if length > self.map.len() / size_of::<T>() {
            self.remap(Self::mapping_size(length.max(start + start / 2)));
        }
        self.length = length;
        &mut self[start..]
    }

    /// Touches the next huge page if the elements are about to reach it, and says whether it has.
    pub fn touch_ahead(&mut self) -> bool {
        let bytes = size_of_val(&self[..]);
        let page = bytes.next_multiple_of(HUGE_PAGE);
        let is_due = page > self.touched && page - bytes < bytes / SHARE_AHEAD;
        if is_due {
            if page >= self.map.len() {
                self.remap(Self::mapping_size(self.length + self.length / 2));
            }
            (self.map[page], self.touched) = (0, page);
        }
        is_due
    }

    /// Makes it empty. The memory is given back if there is more than `kept_bytes` of it.
    pub fn clear(&mut self, kept_bytes: usize) {
        if self.map.len() > kept_bytes.max(PAGE) {
            *self = Self::default();
        }
        bytemuck::fill_zeroes(self);
        self.length = 0;
    }

    /// The most memory that it takes until it grows past that.
    pub fn mapped_bytes(&self) -> usize {
        self.map.len()
    }

    fn mapping_size(length: usize) -> usize {
        let bytes = length.checked_mul(size_of::<T>()).expect("a size fits a word").max(1);
        bytes.next_multiple_of(if bytes > HUGE_PAGE / 2 { HUGE_PAGE } else { PAGE })
    }

    #[cold]
    #[cfg(target_os = "linux")]
    fn remap(&mut self, bytes: usize) {
        // SAFETY: the mapping is anonymous, so all of its new size is backed; `&mut self` rules out borrows of it.
        granted(unsafe { self.map.remap(bytes, memmap2::RemapOptions::new().may_move(true)) }, bytes);
        advise_huge_pages(&self.map);
    }

    #[cold]
    #[cfg(not(target_os = "linux"))]
    fn remap(&mut self, bytes: usize) {
        let mut larger = granted(MmapMut::map_anon(bytes), bytes);
        larger[..self.map.len()].copy_from_slice(&self.map);
        self.map = larger;
    }
}

fn granted<T>(result: std::io::Result<T>, bytes: usize) -> T {
    result.unwrap_or_else(|_| std::panic::panic_any(OutOfMemory { bytes }))
}

/// A kernel without huge pages refuses the advice, which costs only speed.
fn advise_huge_pages(map: &MmapMut) {
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    #[cfg(not(target_os = "linux"))]
    let _ = map;
}

impl<T: Pod> Deref for HugeVec<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is page-aligned, initialised and holds `length` elements, and any bytes are a `Pod`.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().cast(), self.length) }
    }
}

impl<T: Pod> DerefMut for HugeVec<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.map.as_mut_ptr().cast(), self.length) }
    }
}
