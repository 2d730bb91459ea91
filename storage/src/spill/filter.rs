//! A Bloom filter with all bits of a hash in one cache line (Putze, Sanders and Singler). It only saves looking.

use crate::memory::HUGE_PAGE;
use crate::{HugeVec, hash_state, prefetch};

const LINE_WORDS: usize = 8;
/// The best number at six bits a state, where mistakes begin to cost.
const BITS_SET: u32 = 4;

pub(super) struct Filter {
    lines: HugeVec<[u64; LINE_WORDS]>,
}

impl Filter {
    /// Of at most so many bytes, though all but a small one takes whole huge pages.
    pub fn new(bytes: usize) -> Self {
        let bytes = (bytes / HUGE_PAGE * HUGE_PAGE).max(bytes.min(HUGE_PAGE / 2));
        Self { lines: HugeVec::zeros((bytes / size_of::<[u64; LINE_WORDS]>()).clamp(1, u32::MAX as usize)) }
    }

    /// The high bits of a hash picked the worker, so they are nearly the same for all its states.
    #[inline(always)]
    fn line(&self, hash: u64) -> usize {
        ((u64::from(hash as u32) * self.lines.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        prefetch(self.lines.as_ptr().wrapping_add(self.line(hash)));
    }

    /// Whether the hash may have been added before.
    #[inline(always)]
    pub fn add(&mut self, hash: u64) -> bool {
        let (line, mixed, mut was_set) = (self.line(hash), hash_state(&[hash]), true);
        for bit in (0..BITS_SET).map(|turn| (mixed >> (9 * turn)) as usize) {
            let word = &mut self.lines[line][bit / 64 % LINE_WORDS];
            was_set &= *word >> (bit % 64) & 1 == 1;
            *word |= 1 << (bit % 64);
        }
        was_set
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::PAGE;

    #[test]
    fn whole_huge_pages_never_take_it_past_its_share() {
        for bytes in (1..3 * HUGE_PAGE / PAGE).map(|pages| pages * PAGE) {
            let mapped = Filter::new(bytes).lines.mapped_bytes();
            assert!((bytes / 2..=bytes).contains(&mapped), "{mapped} of {bytes}");
        }
    }
}
