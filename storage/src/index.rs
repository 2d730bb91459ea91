//! A hash index from states to their numbers, one cache line to a probe. It stores no state: eight bits of the hash
//! narrow the candidates, and the caller compares them whole.
//!
//! The low 32 bits of a hash pick the line and the next 8 are its tag.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use wide::u8x16;

use crate::memory::PAGE;
use crate::{HugeVec, prefetch};

const LEAST_LINES: usize = 64;
/// Below this many entries memory is no concern, and growing in larger steps saves rebuilding.
const SMALL: usize = if cfg!(debug_assertions) { 1 << 11 } else { 1 << 17 };
/// Numbers below this take three bytes. Tests take fewer, to reach the wide lines with few states.
const NARROW_NUMBERS: usize = if cfg!(debug_assertions) { 1 << 14 } else { 1 << 24 };

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line {
    /// A tag for each slot, 0 while it is free. The last byte counts the slots in use.
    head: [u8; 16],
    numbers: [u8; 48],
}

/// How the lines of an index are divided.
#[derive(Clone, Copy)]
struct Shape {
    slots: u8,
    /// Entries for each line when the index grows. Past this, too many probes run over into the next line.
    load: usize,
    number_bytes: usize,
    number_mask: u32,
}

impl Shape {
    const NARROW: Self = Self { slots: 15, load: 12, number_bytes: 3, number_mask: (1 << 24) - 1 };
    const WIDE: Self = Self { slots: 12, load: 9, number_bytes: 4, number_mask: u32::MAX };

    /// The shape and the number of lines for these numbers.
    fn fitting(numbers: &Range<usize>) -> (Self, usize) {
        let shape = if numbers.end <= NARROW_NUMBERS { Self::NARROW } else { Self::WIDE };
        (shape, numbers.len().div_ceil(shape.load))
    }

    /// Four bytes that begin with the slot's number. Those past it are the next slot's, which is filled later.
    #[inline(always)]
    fn place(self, slot: usize) -> Range<usize> {
        let start = (slot * self.number_bytes).min(44);
        start..start + 4
    }
}

impl Line {
    #[inline(always)]
    fn slots_tagged(&self, tag: u8) -> u32 {
        u8x16::from_array(self.head).simd_eq(u8x16::splat(tag)).to_bitmask() & 0x7FFF
    }

    /// The number in the first of these slots, or anything if there is none.
    #[inline(always)]
    fn number(&self, shape: Shape, slots: u32) -> u32 {
        let place = shape.place(slots.trailing_zeros() as usize);
        bytemuck::pod_read_unaligned::<u32>(&self.numbers[place]).to_le() & shape.number_mask
    }

    #[inline(always)]
    fn try_add(&mut self, shape: Shape, tag: u8, number: u32) -> bool {
        let used = self.head[15];
        if used < shape.slots {
            self.head[usize::from(used) % 16] = tag;
            self.numbers[shape.place(used.into())].copy_from_slice(&number.to_le_bytes());
            self.head[15] = used + 1;
        }
        used < shape.slots
    }
}

#[inline(always)]
fn tag(hash: u64) -> u8 {
    ((hash >> 32) as u8).max(1)
}

pub(crate) struct Index {
    lines: HugeVec<Line>,
    shape: Shape,
    /// The numbers that it has room for.
    room: Range<usize>,
    /// How much room it leaves when it grows, as a share of its entries.
    pub headroom: f32,
}

impl Index {
    pub fn new() -> Self {
        let room = 0..LEAST_LINES * Shape::NARROW.load;
        Self { lines: HugeVec::zeros(LEAST_LINES), shape: Shape::NARROW, room, headroom: 1.0 }
    }

    #[inline]
    pub fn room(&self) -> Range<usize> {
        self.room.clone()
    }

    /// Forgets every entry and makes room for these numbers. The memory is reused, as touching new pages is slow.
    pub fn reset(&mut self, numbers: Range<usize>) {
        self.room = numbers;
        let (shape, lines) = Shape::fitting(&self.room);
        bytemuck::fill_zeroes(&mut self.lines);
        // A page that is read first is mapped twice, and the second time interrupts every other thread.
        for page in self.lines.grow(lines.saturating_sub(self.lines.len())).chunks_mut(PAGE / size_of::<Line>()) {
            page[0] = Line::zeroed();
        }
        self.shape = shape;
    }

    /// The room that it is given when the numbers pass what it has room for, and reach `end`. The steps do not depend on
    /// the size of the batch at hand, so all workers' indices are alike and fill up together.
    pub fn grown_room(&self, end: usize) -> Range<usize> {
        let mut room = self.room();
        while room.end < end {
            let headroom = if room.len() < SMALL { 3.0 } else { f64::from(self.headroom) };
            let roomy = room.end + (room.len() as f64 * headroom) as usize;
            // Wide lines are put off if that leaves a good part of the headroom.
            room.end = if room.end + room.len() / 4 <= NARROW_NUMBERS { roomy.min(NARROW_NUMBERS) } else { roomy };
        }
        room
    }

    /// The most memory that it takes until the numbers reach `end`.
    pub fn bytes_until(&self, end: usize) -> usize {
        let grown = if end > self.room.end { Shape::fitting(&self.grown_room(end)).1 } else { 0 };
        self.lines.len().max(grown) * size_of::<Line>()
    }

    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        ((u64::from(hash as u32) * self.lines.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        prefetch(self.lines.as_ptr().wrapping_add(self.home(hash)));
    }

    /// The number most likely to be compared for this hash, or `otherwise`. It has no branch to mispredict.
    #[inline(always)]
    pub fn likely_number(&self, hash: u64, otherwise: u32) -> u32 {
        let home = self.home(hash);
        let line = &self.lines[home];
        let slots = line.slots_tagged(tag(hash));
        let runs_over = (slots == 0) & (line.head[15] == self.shape.slots);
        prefetch(self.lines.as_ptr().wrapping_add(home + usize::from(runs_over)));
        std::hint::select_unpredictable(slots == 0, otherwise, line.number(self.shape, slots))
    }

    /// The number that `is_it` accepts. If there is none, `fresh` is entered, for which there must be room.
    #[inline(always)]
    pub fn find_or_add(&mut self, hash: u64, fresh: u32, is_it: impl Fn(u32) -> bool) -> Option<u32> {
        let (mut at, tag, shape) = (self.home(hash), tag(hash), self.shape);
        loop {
            let line = &mut self.lines[at];
            let mut slots = line.slots_tagged(tag);
            while slots != 0 {
                let number = line.number(shape, slots);
                if is_it(number) {
                    return Some(number);
                }
                slots &= slots - 1;
            }
            if line.try_add(shape, tag, fresh) {
                return None;
            }
            at = if at + 1 == self.lines.len() { 0 } else { at + 1 };
        }
    }

    /// Enters a number that is known to be absent.
    #[inline(always)]
    pub fn add(&mut self, hash: u64, number: u32) {
        let mut at = self.home(hash);
        while !self.lines[at].try_add(self.shape, tag(hash), number) {
            at = if at + 1 == self.lines.len() { 0 } else { at + 1 };
        }
    }
}
