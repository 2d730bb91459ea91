//! States by number, in the order they were added.
//!
//! A short state is stored as it is. A long one is stored as the numbers of its two halves, each in a table of its
//! own, and so on down (tree compression): states share most of their parts, so one costs little more than a word.

use crate::{HugeVec, StateTable, Width, prefetch};

pub(crate) struct Records {
    pub words: usize,
    /// The words of each state or, with `halves`, one word that holds the two numbers.
    stored: HugeVec<u64>,
    halves: Option<Box<[StateTable; 2]>>,
}

impl Records {
    /// States of up to `plain_words` words are not split.
    pub fn new(words: usize, plain_words: usize) -> Self {
        // Parts are few, so splitting them finely would cost more time than it saves memory.
        let half = |half_words| StateTable::with_plain_words(half_words, plain_words.max(4).max(words / 64));
        let halves = (words > plain_words).then(|| Box::new([half(words / 2), half(words - words / 2)]));
        Self { words, stored: HugeVec::default(), halves }
    }

    /// The most memory that it takes with `more` states added.
    pub fn bytes_with(&self, more: usize) -> usize {
        match &self.halves {
            None => size_of::<u64>() * (self.stored.len() + more * self.words),
            Some(halves) => {
                let parts: usize = halves.iter().map(|half| half.bytes_with(more)).sum();
                size_of::<u64>() * (self.stored.len() + more) + parts
            }
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, width: impl Width, number: u32) {
        let stride = if self.halves.is_some() { 1 } else { width.words() };
        prefetch(self.stored.as_ptr().wrapping_add(number as usize * stride));
    }

    #[inline(always)]
    pub fn push(&mut self, state: &[u64]) {
        match &mut self.halves {
            None => self.stored.grow(state.len()).copy_from_slice(state),
            Some(halves) => {
                let (left, right) = state.split_at(state.len() / 2);
                self.stored.push(u64::from(halves[0].insert(left)) | u64::from(halves[1].insert(right)) << 32);
            }
        }
    }

    #[inline(always)]
    pub fn equals(&self, number: u32, state: &[u64]) -> bool {
        match &self.halves {
            None => self.equals_plain(number, state),
            Some(halves) => {
                let pair = self.stored[number as usize];
                let (left, right) = state.split_at(state.len() / 2);
                halves[0].records.part_equals(pair as u32, left)
                    & halves[1].records.part_equals((pair >> 32) as u32, right)
            }
        }
    }

    #[inline(always)]
    fn part_equals(&self, number: u32, part: &[u64]) -> bool {
        if self.halves.is_none() { self.equals_plain(number, part) } else { self.equals_deep(number, part) }
    }

    #[inline(never)]
    fn equals_deep(&self, number: u32, part: &[u64]) -> bool {
        self.equals(number, part)
    }

    #[inline(always)]
    fn equals_plain(&self, number: u32, state: &[u64]) -> bool {
        self.plain(number, state.len()).iter().zip(state).fold(0, |difference, (one, other)| difference | (one ^ other))
            == 0
    }

    #[inline(always)]
    pub fn read(&self, number: u32, state: &mut [u64]) {
        match &self.halves {
            None => state.copy_from_slice(self.plain(number, state.len())),
            Some(halves) => {
                let pair = self.stored[number as usize];
                let (left, right) = state.split_at_mut(state.len() / 2);
                halves[0].records.read_part(pair as u32, left);
                halves[1].records.read_part((pair >> 32) as u32, right);
            }
        }
    }

    #[inline(always)]
    fn read_part(&self, number: u32, part: &mut [u64]) {
        if self.halves.is_none() {
            part.copy_from_slice(self.plain(number, part.len()))
        } else {
            self.read_deep(number, part)
        }
    }

    #[inline(never)]
    fn read_deep(&self, number: u32, part: &mut [u64]) {
        self.read(number, part);
    }

    #[inline(always)]
    fn plain(&self, number: u32, words: usize) -> &[u64] {
        &self.stored[number as usize * words..][..words]
    }
}
